import { randomUUID } from "node:crypto";
import { accessSync, constants, existsSync, linkSync, lstatSync, rmSync } from "node:fs";
import { join } from "node:path";
import { git, gitList, type Repo, tryGit } from "../platform/git.ts";
import { SNAPSHOT_EXCLUDES } from "./clone.ts";
import { dependencyFolderOf } from "./dependencies.ts";
import type { Filters } from "./filters.ts";
import { changesInSubmodules } from "./submodules.ts";
import { isAmong, type RefusedChange, submodulesIn } from "./user-checkout.ts";

export interface Snapshot {
  commit: string;
  /** Repositories inside the checkout, whose files git cannot hold. Paths are from the checkout's root. */
  nested: string[];
  /** Dependency folders that no `.gitignore` covers. */
  dependencies: string[];
  refused: RefusedChange[];
}

export interface SnapshotOptions {
  base: string | undefined;
  /** Paths from the clone's root that stay as in `base`. */
  frozen: readonly string[];
  /** Files to hold these texts, whatever is on disk. */
  texts: ReadonlyMap<string, string | Buffer>;
  /** A file that gets the run bit if it has changed. */
  program: string;
  /** The real index is known to hold `base`, which saves a process. */
  indexIsBase: boolean;
  filters: Filters;
  /** Paths that the checkout lacks on purpose. They stay as in `base`. */
  hidden: readonly string[];
}

interface SortedPaths {
  changed: string[];
  removed: string[];
  nested: string[];
  /** A path from inside each dependency folder. */
  samples: Map<string, string>;
}

const HIDDEN = "is hidden by the user, whose own files lie there. Delete what you have put in its place.";

/** Commits the files as they are, through a spare index. `git add` would run git inside submodules, with their config. */
export async function commitFilesAsTheyAre(
  clone: Repo,
  { base, frozen, texts, program, indexIsBase, filters, hidden }: SnapshotOptions,
): Promise<Snapshot> {
  const index = join(clone.dir, ".git/index");
  const spare = `${index}-${randomUUID()}`;
  const env = { GIT_INDEX_FILE: spare };
  const update = (flags: string[], paths: string[]): Promise<string> | undefined =>
    paths.length > 0
      ? git(clone, ["update-index", ...flags, "-z", "--stdin"], { env, input: paths.join("\0") })
      : undefined;
  try {
    // Git replaces an index and never edits it. A link keeps its time, by which git knows whose stat data to trust.
    if (base && existsSync(index)) linkSync(index, spare);
    if (base && !indexIsBase) await git(clone, ["read-tree", "--reset", base], { env });
    const [status, entries] = await Promise.all([
      readStatus(clone, env),
      gitList(clone, ["ls-files", "--stage", "-z"], { env }),
    ]);
    const submodules = submodulesIn(entries).flatMap(({ path }) => (isAmong(hidden, path) ? [] : path));
    const { nested, samples, ...found } = sortChanges(clone, status, [...frozen, ...hidden, ...submodules]);
    const settings = await filters.refuseSettings(spare, [...found.changed, ...found.removed]);
    const isAllowed = (path: string): boolean => !settings.some((setting) => setting.path === path);
    await update(["--force-remove"], found.removed.filter(isAllowed));
    const [changed, unfiltered] = await filters.store(spare, base, found.changed.filter(isAllowed));
    await update(["--add", "--remove", "--replace"], changed);
    if (changed.includes(program) && lstatSync(join(clone.dir, program)).isFile())
      await update(["--chmod=+x"], [program]);
    for (const [path, input] of texts) {
      const id = await git(clone, ["hash-object", "-w", "--stdin"], { input });
      await git(clone, ["update-index", "--add", "--replace", "--cacheinfo", "100644", id, path], { env });
    }
    const isSame = base && found.changed.length + found.removed.length + texts.size === 0;
    const tree = isSame ? `${base}^{tree}` : await git(clone, ["write-tree"], { env });
    const commit = await git(clone, ["commit-tree", tree, ...(base ? ["-p", base] : []), "-m", "Work in progress"]);
    const usurped = hidden
      .filter((path) => existsSync(join(clone.dir, path)))
      .map((path) => ({ path, problem: HIDDEN }));
    const refused = [...settings, ...unfiltered, ...usurped, ...(await changesInSubmodules(clone, submodules))];
    return { commit, nested, dependencies: await unignored(clone, samples), refused };
  } finally {
    rmSync(spare, { force: true });
  }
}

function readStatus(clone: Repo, env: { GIT_INDEX_FILE: string }): Promise<string[]> {
  const excludes = ["-c", `core.excludesFile=${join(clone.dir, ".git", SNAPSHOT_EXCLUDES)}`];
  const flags = ["--untracked-files=all", "--ignored=matching", "--ignore-submodules=all", "--no-renames"];
  return gitList(clone, [...excludes, "status", "--porcelain", "-z", ...flags], { env });
}

function sortChanges(clone: Repo, status: string[], frozen: readonly string[]): SortedPaths {
  const changes: SortedPaths = { changed: [], removed: [], nested: [], samples: new Map() };
  for (const entry of status) {
    const [state, path] = [entry[1], entry.slice(3).replace(/\/$/, "")];
    const folder = dependencyFolderOf(path);
    // A file in the place of a frozen path's folder would push that path out.
    const isFrozen = frozen.some(
      (kept) => `${path}/`.startsWith(`${kept}/`) || (kept.startsWith(`${path}/`) && !entry.endsWith("/")),
    );
    if (state === " " || isFrozen) continue;
    if (state === "!") {
      if (folder && folder !== path) changes.samples.set(folder, path);
    } else if (state === "?" && folder) changes.samples.set(folder, path);
    else if (state === "D") changes.removed.push(path);
    else if (isFolder(join(clone.dir, path))) {
      changes.nested.push(path);
      if (state !== "?") changes.removed.push(path);
    } else if (isReadable(join(clone.dir, path))) changes.changed.push(path);
  }
  return changes;
}

/** The status cannot tell the project's own `node_modules/*` rule from lha's. */
async function unignored(clone: Repo, samples: Map<string, string>): Promise<string[]> {
  if (samples.size === 0) return [];
  const input = [...samples.values()].map((path) => `./${path}`).join("\0");
  const { stdout } = await tryGit(clone, ["check-ignore", "--no-index", "-z", "--stdin"], { input });
  const ignored = new Set(stdout.split("\0"));
  return [...samples].filter(([, path]) => !ignored.has(`./${path}`)).map(([folder]) => folder);
}

function isFolder(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

function isReadable(path: string): boolean {
  try {
    if (!lstatSync(path).isSymbolicLink()) accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}
