import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { changedPaths, git, gitList, type ProjectRepo, type Repo, resolveCommit, tryGit } from "../platform/git.ts";
import { cloneAt, copyCommit, type ObjectFormat, restoreGitFolder } from "./clone.ts";
import { type CopiedFile, placeCopiedFiles } from "./copied.ts";
import { DEPENDENCY_FOLDERS, isManifest } from "./dependencies.ts";
import { Filters } from "./filters.ts";
import { emptyFolder, makeRealFolder, realPath, removeTree } from "./folders.ts";
import type { Sandbox } from "./sandbox.ts";
import { commitFilesAsTheyAre, type Snapshot } from "./snapshot.ts";
import { fillSubmodules } from "./submodules.ts";
import { isAmong, pathOf, type UserCheckout } from "./user-checkout.ts";
import { copyWorkingTree, type WorkingTree } from "./working-tree.ts";

const FULL_HASH = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

/** How a checkout's files differ from a commit's objects. */
interface Furnishing {
  user: UserCheckout;
  copied: readonly CopiedFile[];
  hidden: readonly string[];
}

/** A private clone. The model works in one of kind `work`; one of kind `gate` holds only what was committed. */
export class Checkout {
  /** `repo.dir` is the clone's root. */
  readonly repo: ProjectRepo;
  /** The project's folder in the clone. */
  readonly dir: string;
  readonly sandbox: Sandbox;
  /** Of a gate's, after a reset: the files that say what is installed. */
  manifests: string[] = [];
  readonly user: UserCheckout;
  readonly filters: Filters;
  /** What it leaves out, from the root. */
  readonly hidden: readonly string[];
  readonly #kind: "work" | "gate";
  readonly #copied: readonly CopiedFile[];
  #format: ObjectFormat = "sha1";
  /** What `#indexState` gave right after the last reset. */
  #indexAtReset: string | undefined;

  constructor(kind: "work" | "gate", sandbox: Sandbox, { user, copied, hidden }: Furnishing) {
    const root = sandbox.area.tree;
    const prefix = sandbox.dir === root ? "" : `${relative(root, sandbox.dir)}/`;
    this.repo = { ...cloneAt(root, sandbox.settings.env), root, prefix };
    this.dir = sandbox.dir;
    this.sandbox = sandbox;
    this.#kind = kind;
    this.#copied = copied;
    this.user = user;
    this.hidden = hidden;
    this.filters = new Filters(user, this.repo, hidden);
  }

  /**
   * Makes the files exactly those of `commit` as the user would see them, plus the copied files and less the hidden.
   * `work` keeps ignored files. `gate` keeps only dependency folders, and only while the manifests stay the same.
   */
  async reset(commit: string | undefined, from: Repo): Promise<void> {
    if (commit === undefined) {
      const { stdout } = await tryGit(from, ["rev-parse", "--show-object-format"]);
      this.#format = stdout === "sha256" ? "sha256" : "sha1";
      this.#wipe();
      rmSync(this.sandbox.area.manifests, { force: true });
    } else {
      const hash = FULL_HASH.test(commit) ? commit : await git(from, ["rev-parse", "--verify", `${commit}^{commit}`]);
      const entries = await this.#checkOut(hash, from).catch(async (error: unknown) => {
        if (!(await resolveCommit(from, hash))) throw error;
        this.#wipe();
        return this.#checkOut(hash, from);
      });
      this.#indexAtReset = this.#indexState(hash);
      await this.filters.fill(hash, entries);
      await fillSubmodules(this.repo, this.user.repo, entries, () => this.removeHidden());
    }
    this.#furnish();
  }

  /** Makes commits readable here. No file changes. */
  async fetch(commits: [string, ...string[]], from: Repo): Promise<void> {
    this.#restore(commits[0]);
    await this.#fetch(commits, from).catch(async (error: unknown) => {
      if (from.dir === this.repo.dir) throw error;
      this.#wipe();
      await this.#fetch(commits, from);
    });
  }

  /** Like `reset`, but to the files of a folder as they are now. */
  mirror(tree: WorkingTree): void {
    restoreGitFolder(this.repo, this.#format);
    copyWorkingTree(tree, this.repo.dir, (manifests) => this.#keepsDependencies(manifests));
    this.#furnish();
  }

  /** Applies the changes of `commit` to the files, and gives the paths that are left in conflict. */
  async apply(commit: string, from: Repo): Promise<string[]> {
    const head = await this.head();
    // Git merges into the index, so that must first hold the files as they are.
    const present = await this.snapshot(head, []);
    await this.#fetch(commit, from);
    const [ours, theirs] = await this.#unfiltered(present.commit, commit);
    await git(this.repo, ["read-tree", "--reset", ours]);
    await tryGit(this.repo, ["update-index", "-q", "--ignore-submodules", "--refresh"]);
    const picked = await tryGit(this.repo, ["cherry-pick", "--no-commit", "--mainline=1", "--end-of-options", theirs]);
    const unmerged = picked.exitCode === 0 ? [] : await gitList(this.repo, ["ls-files", "--unmerged", "-z"]);
    await git(this.repo, head ? ["read-tree", "--reset", head] : ["read-tree", "--empty"]);
    this.removeHidden();
    if (picked.exitCode !== 0 && unmerged.length === 0) throw new Error(`cannot apply ${commit}: ${picked.stderr}`);
    return [...new Set(unmerged.map(pathOf))];
  }

  /**
   * One commit on `base` that holds the files as they are. `frozen` paths (from `dir`) and copied files stay as in
   * `base`, but for the `texts` given for them; nested repositories and untracked dependency folders are left out.
   * Files, HEAD and the index stay.
   */
  snapshot(
    base: string | undefined,
    frozen: readonly string[],
    texts: Record<string, string | Buffer> = {},
  ): Promise<Snapshot> {
    this.#restore(base);
    const fromRoot = (path: string): string => relative(this.repo.dir, join(this.dir, path));
    return commitFilesAsTheyAre(this.repo, {
      base,
      frozen: [...frozen.map(fromRoot), ...this.#copied.map(({ path }) => path)],
      texts: new Map(Object.entries(texts).map(([path, text]) => [fromRoot(path), text])),
      program: fromRoot("init.sh"),
      filters: this.filters,
      hidden: this.hidden,
      indexIsBase: base !== undefined && this.#indexAtReset === this.#indexState(base),
    });
  }

  /** Never through a link. */
  removeHidden(): void {
    for (const path of this.hidden.map((name) => join(this.repo.dir, name)))
      if (realPath(dirname(path)) === dirname(path)) removeTree(path);
  }

  /** `undefined` also if the clone is missing. */
  async head(): Promise<string | undefined> {
    return existsSync(join(this.repo.dir, ".git/HEAD")) ? resolveCommit(this.repo, "HEAD") : undefined;
  }

  /** The two sides of a merge, with the filtered files that `theirs` changes in a form that can be merged. */
  async #unfiltered(ours: string, theirs: string): Promise<[ours: string, theirs: string]> {
    const parent = this.user.drivers.size > 0 ? await resolveCommit(this.repo, `${theirs}^`) : undefined;
    const paths = parent ? await this.filters.behindFilters(await changedPaths(this.repo, parent, theirs)) : [];
    if (!parent || paths.length === 0) return [ours, theirs];
    const fork = await this.filters.reveal(parent, paths);
    return [await this.filters.reveal(ours, paths), await this.filters.reveal(theirs, paths, fork)];
  }

  /** Gives the lines of `ls-files --stage`. */
  async #checkOut(hash: string, from: Repo): Promise<string[]> {
    this.#restore(hash);
    const reset = ["reset", "--hard", "--quiet", hash];
    if ((await tryGit(this.repo, reset)).exitCode !== 0) {
      await this.#fetch(hash, from);
      await git(this.repo, reset);
    }
    const entries = await gitList(this.repo, ["ls-files", "--stage", "-z"]);
    await git(this.repo, ["clean", "-ffdq", ...(this.#kind === "gate" ? this.#gateCleaning(entries) : [])]);
    return entries;
  }

  #gateCleaning(entries: string[]): string[] {
    const found = entries.filter((entry) => isManifest(pathOf(entry)));
    this.manifests = found.map(pathOf).filter((path) => !isAmong(this.hidden, path));
    // Without the mode: a run bit on init.sh is no reason to install anew.
    const manifests = found.map((entry) => entry.slice(entry.indexOf(" ") + 1)).join("\n");
    const kept = this.#keepsDependencies(manifests) ? DEPENDENCY_FOLDERS : [];
    return ["-x", ...kept.map((name) => `--exclude=${name}/`)];
  }

  /** Notes the manifests, and says whether the dependency folders were wholly installed from the same ones. */
  #keepsDependencies(manifests: string): boolean {
    const { manifests: noted, unsettled } = this.sandbox.area;
    const current = `${process.version}\n${manifests}`;
    if (!existsSync(unsettled) && existsSync(noted) && readFileSync(noted, "utf8") === current) return true;
    // If lha is killed before the old folders are gone, this mark has them removed next time.
    writeFileSync(unsettled, "");
    writeFileSync(noted, current);
    return false;
  }

  async #fetch(commit: string | string[], from: Repo): Promise<void> {
    // Reading the source may depend on the user's own settings, such as safe.directory.
    const to = { dir: this.repo.dir, env: from.env };
    // A partial clone lacks the files of older commits.
    await copyCommit(from, to, commit).catch(() => copyCommit(from, to, commit, { depth: 1 }));
  }

  #restore(hash: string | undefined): void {
    if (hash && FULL_HASH.test(hash)) this.#format = hash.length === 64 ? "sha256" : "sha1";
    restoreGitFolder(this.repo, this.#format);
  }

  #wipe(): void {
    removeTree(this.repo.dir);
    restoreGitFolder(this.repo, this.#format);
  }

  #furnish(): void {
    const { home, tmp, scratch, unsettled } = this.sandbox.area;
    // An earlier candidate has run in the gate, and may have left settings in its home folder.
    for (const folder of this.#kind === "gate" ? [home, tmp, scratch] : [tmp]) emptyFolder(folder);
    rmSync(unsettled, { force: true });
    makeRealFolder(this.repo.dir, this.dir);
    placeCopiedFiles(this.#copied, this.repo.dir);
    this.removeHidden();
  }

  #indexState(commit: string): string {
    const stats = statSync(join(this.repo.dir, ".git/index"), { throwIfNoEntry: false });
    return `${commit} ${stats?.ino} ${stats?.mtimeMs}`;
  }
}
