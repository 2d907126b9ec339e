// Commits hold files as git stores them, and a checkout's folder as the user sees them. The filters between the two run in
// the user's repository, under their settings and attributes. So no clone has a key, and no commit an unfiltered file.
import { randomUUID } from "node:crypto";
import { constants, copyFileSync, existsSync, lstatSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LhaError } from "../platform/errors.ts";
import { type GitOptions, git, gitList, type Repo, tryGit } from "../platform/git.ts";
import { withoutLogin } from "../platform/secrets.ts";
import { oneLine } from "../platform/text.ts";
import { removeTree } from "./folders.ts";
import { filtersOf, isAmong, pathOf, type RefusedChange, type UserCheckout } from "./user-checkout.ts";

/** Says how the filtered files were left by the last reset, so that a snapshot need not filter them all again. */
const STAMPS = ".git/lha-filtered-1";
const NAMES_A_FILTER = "[[:blank:]][-!]?filter([=[:space:]]|$)";
const USERS_OWN = "Put it back. If the task needs the change, ask the user.";

/** The user's filters, for one private clone. */
export class Filters {
  readonly #user: UserCheckout;
  readonly #clone: Repo;
  readonly #hidden: readonly string[];
  /** The user's repository, which also sees the clone's objects. */
  readonly #host: Repo;

  constructor(user: UserCheckout, clone: Repo, hidden: readonly string[]) {
    [this.#user, this.#clone, this.#hidden] = [user, clone, hidden];
    const objects = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(clone.dir, ".git/objects")) };
    this.#host = { dir: user.repo.dir, env: { ...user.repo.env, ...objects } };
  }

  /** After a reset to `commit`, whose `entries` are lines of `ls-files --stage`. */
  async fill(commit: string, entries: readonly string[]): Promise<void> {
    const { dir } = this.#clone;
    rmSync(join(dir, STAMPS), { force: true });
    if (this.#user.drivers.size === 0) return;
    const files = new Map(entries.filter((entry) => entry.startsWith("100")).map((entry) => [pathOf(entry), entry]));
    const index = join(dir, ".git/index");
    const filtered = await this.#filtersIn(index, [...files.keys()]);
    if (filtered.size === 0) return;
    // The user's own copy needs no download and no key, and is the very file that `lha verify` checks.
    const untouched = await this.#untouchedEntries();
    for (const path of filtered.keys()) if (untouched.has(files.get(path) ?? "")) this.#copyFromUser(path);
    const others = [...filtered].filter(([path]) => !untouched.has(files.get(path) ?? ""));
    await this.#smudge(index, new Map(others), dir);
    const stamps = [...filtered.keys()].map((path) => this.#stamp(commit, path));
    writeFileSync(join(dir, STAMPS), stamps.join("\0"));
  }

  /**
   * Stores those of the `changed` files that are behind a filter in `index`, which holds `base`.
   * Gives the others, and those that cannot be committed.
   */
  async store(index: string, base: string | undefined, changed: string[]): Promise<[string[], RefusedChange[]]> {
    const { dir } = this.#clone;
    const stamps = new Set(existsSync(join(dir, STAMPS)) ? readFileSync(join(dir, STAMPS), "utf8").split("\0") : []);
    const touched = changed.filter((path) => !stamps.has(this.#stamp(base, path)));
    const files = touched.filter((path) => lstatSync(join(dir, path), { throwIfNoEntry: false })?.isFile());
    const filtered = await this.#filtersIn(index, files, { evenUnknown: true });
    const refused: RefusedChange[] = [];
    const plain = new Set(touched);
    for (const [path, filter] of filtered) {
      const driver = this.#user.drivers.get(filter);
      if (driver && !driver.cleans) continue;
      plain.delete(path);
      if (!driver) {
        refused.push({ path, problem: `is behind the filter ${filter}, which the user has not set up. ${USERS_OWN}` });
        continue;
      }
      const mode = lstatSync(join(dir, path)).mode & 0o100 ? "100755" : "100644";
      const entry = ["--cacheinfo", mode, await this.#clean(path, filter), path];
      await git({ ...this.#clone, index }, ["update-index", "--add", "--replace", ...entry]);
    }
    return [[...plain], refused];
  }

  /** Those of the changed or removed `paths` that decide what the user's git runs or fetches. */
  async refuseSettings(index: string, paths: readonly string[]): Promise<RefusedChange[]> {
    const attributes = paths.filter((path) => /(^|\/)\.gitattributes$/i.test(path));
    const isSetting = (path: string): boolean =>
      /^\.(lfsconfig|gitmodules)$/i.test(path) || this.#user.programs.includes(path);
    const settings = [...paths.filter(isSetting), ...((await this.#namesFilter(index, attributes)) ? attributes : [])];
    return settings.map((path) => ({ path, problem: `decides what the user's git runs or fetches. ${USERS_OWN}` }));
  }

  /** A commit like this one, with those of `paths` that are filtered as the user would see them. It must stay in the clone. */
  async reveal(commit: string, paths: readonly string[], parent?: string): Promise<string> {
    const index = join(this.#clone.dir, ".git", `index-${randomUUID()}`);
    const [repo, folder] = [{ ...this.#clone, index }, `${index}-files`];
    try {
      await git(repo, ["read-tree", commit]);
      const files = new Set((await gitList(repo, ["ls-files", "--stage", "-z"])).map(pathOf));
      const present = paths.filter((path) => files.has(path));
      const shown = await this.#smudge(index, await this.#filtersIn(index, present), folder);
      const env = { GIT_DIR: join(repo.dir, ".git"), GIT_WORK_TREE: folder };
      if (shown.length > 0)
        await git({ ...repo, dir: folder }, ["update-index", "-z", "--stdin"], { env, input: shown.join("\0") });
      const tree = await git(repo, ["write-tree"]);
      return await git(repo, ["commit-tree", tree, ...(parent ? ["-p", parent] : []), "-m", "Unfiltered"]);
    } finally {
      for (const path of [index, folder]) removeTree(path);
    }
  }

  /** Those of `paths` that `reveal` would change. */
  async behindFilters(paths: readonly string[]): Promise<string[]> {
    if (this.#user.drivers.size === 0) return [];
    return [...(await filtersOf(this.#host, paths))].flatMap(([path, name]) =>
      this.#user.drivers.get(name)?.smudges ? path : [],
    );
  }

  /** The user's working tree decides. It must not have lost a rule of the commit in `index`, as on another branch. */
  async #filtersIn(index: string, paths: string[], { evenUnknown = false } = {}): Promise<Map<string, string>> {
    const shown = paths.filter((path) => !isAmong(this.#hidden, path));
    const [now, committed] = await Promise.all([filtersOf(this.#host, shown), filtersOf(this.#host, shown, index)]);
    const counts = ([, name]: [string, string]): boolean => evenUnknown || this.#user.drivers.has(name);
    const [path, name] = [...committed].filter(counts).find(([path, name]) => now.get(path) !== name) ?? [];
    if (!path || !name) return new Map([...now].filter(counts));
    throw new LhaError(
      `the branch has ${oneLine(path)} behind the filter ${oneLine(name)}, and the attributes in ${this.#host.dir} do not`,
      "Nothing is lost. Check that branch out, or commit or restore .gitattributes, and run lha again.",
    );
  }

  /** One process can serve all the files of a filter. Gives the paths that it has written. */
  async #smudge(index: string, filtered: Map<string, string>, folder: string): Promise<string[]> {
    const written: string[] = [];
    for (const filter of new Set(filtered.values())) {
      if (!this.#user.drivers.get(filter)?.smudges) continue;
      const paths = [...filtered.keys()].filter((path) => filtered.get(path) === filter);
      const args = ["checkout-index", "--force", `--prefix=${folder}/`, "-z", "--stdin"];
      await this.#run(filter, args, { input: paths.join("\0"), env: { GIT_INDEX_FILE: index } });
      written.push(...paths);
    }
    return written;
  }

  /** Gives the id of the filtered file, which is then among the clone's objects. */
  async #clean(path: string, filter: string): Promise<string> {
    const input = readFileSync(join(this.#clone.dir, path));
    if (filter !== "lfs") {
      const env = { GIT_OBJECT_DIRECTORY: join(this.#clone.dir, ".git/objects") };
      return this.#run(filter, ["hash-object", "-w", "--stdin", `--path=${path}`], { input, env });
    }
    // Given a path, Git LFS goes by the size of the user's file there, and cuts a larger one short.
    const pointer = await this.#run(filter, ["lfs", "clean"], { input });
    return git(this.#clone, ["hash-object", "-w", "--stdin"], { input: pointer && `${pointer}\n` });
  }

  /** Unless a filter is required, git takes its failure to mean that the file needs none. */
  async #run(filter: string, args: string[], options: GitOptions): Promise<string> {
    const { exitCode, stdout, stderr } = await tryGit(
      this.#host,
      ["-c", `filter.${filter}.required=true`, ...args],
      options,
    );
    if (exitCode === 0) return stdout;
    throw new LhaError(
      `git's filter ${oneLine(filter)} failed in ${this.#host.dir}: ${oneLine(withoutLogin(stderr), 600)}`,
      "Nothing is lost. Make it work with no prompt, and run lha again.",
    );
  }

  /** The lines of the user's `ls-files --stage` whose files are as committed. */
  async #untouchedEntries(): Promise<Set<string>> {
    const { stdout } = await tryGit(this.#user.repo, ["ls-files", "-z", "-v", "--stage", "--cached", "--modified"]);
    const tagged = (tag: string): string[] =>
      stdout.split("\0").flatMap((line) => (line.startsWith(tag) ? line.slice(2) : []));
    const edited = new Set(tagged("C"));
    return new Set(tagged("H").filter((entry) => !edited.has(entry)));
  }

  #copyFromUser(path: string): void {
    const target = join(this.#clone.dir, path);
    rmSync(target);
    copyFileSync(join(this.#host.dir, path), target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  }

  /** A rule about one attribute can undo another's, by way of a macro. So where any names a filter, all are the user's. */
  async #namesFilter(index: string, attributes: string[]): Promise<boolean> {
    if (attributes.length === 0) return false;
    const finds = async (...what: string[]): Promise<boolean> =>
      (await tryGit({ ...this.#clone, index }, ["grep", "-qE", ...what])).exitCode === 0;
    const written = attributes.map((path) => `:(literal)${path}`);
    return (
      this.#user.filters.length > 0 ||
      (await finds("--cached", "[[:blank:]]filter=", "--", "*.gitattributes")) ||
      (await finds("--no-index", NAMES_A_FILTER, "--", ...written))
    );
  }

  #stamp(commit: string | undefined, path: string): string {
    const stats = lstatSync(join(this.#clone.dir, path), { throwIfNoEntry: false });
    return `${commit} ${stats?.ino} ${stats?.size} ${stats?.ctimeMs} ${path}`;
  }
}
