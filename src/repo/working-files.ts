import { lstatSync, readdirSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { join } from "node:path";
import type { Change, Entry } from "../platform/git.ts";
import { git } from "../platform/git.ts";
import type { Repository } from "./repository.ts";
import { atRoot, isContentOf, MODES } from "./trees.ts";

/** Beyond this size git hashes a file, in constant memory. */
const READ_UP_TO = 20e6;

/** The paths at which the user's folder holds neither the version before nor the one after. */
export async function findEdited(repository: Repository, changes: Change[]): Promise<Set<string>> {
  const edited = new Set<string>();
  const doubtful: Change[] = [];
  for (const change of changes) {
    const versions = [change.before, change.after].filter(isFile);
    const stats = statWorking(repository.root, change.path);
    if (!stats || stats.isDirectory()) {
      if (versions.length === 2) edited.add(change.path);
    } else if (!holdsOneOf(versions, join(repository.root, change.path), stats)) {
      if (stats.isFile() && versions.length > 0) doubtful.push(change);
      else edited.add(change.path);
    }
  }
  const ids = await hashAsGitWould(repository, doubtful);
  for (const [at, { path, before, after }] of doubtful.entries()) {
    if (ids[at] !== before?.id && ids[at] !== after?.id) edited.add(path);
  }
  return edited;
}

/** What lies at `path`. As for git, nothing lies beyond a link. */
export function statWorking(root: string, path: string): Stats | undefined {
  const reachable = foldersOf(path).every((folder) => lstatOf(root, folder)?.isDirectory());
  return reachable ? lstatOf(root, path) : undefined;
}

/** Every file and link at or under `path`. */
export function filesUnder(root: string, path: string, skip?: string): string[] {
  const stats = path === skip ? undefined : statWorking(root, path);
  if (!stats?.isDirectory()) return stats ? [path] : [];
  return readdirSync(join(root, path), { withFileTypes: true }).flatMap((child) =>
    child.isDirectory() ? filesUnder(root, `${path}/${child.name}`, skip) : `${path}/${child.name}`,
  );
}

/** The folders that lead to `path`, outermost first. */
export function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** A submodule is only a line in the index: its folder belongs to the user. */
export function isFile(entry: Entry | undefined): entry is Entry {
  return entry !== undefined && entry.mode !== MODES.submodule;
}

function lstatOf(root: string, path: string): Stats | undefined {
  return lstatSync(join(root, path), { throwIfNoEntry: false });
}

function holdsOneOf(versions: Entry[], file: string, stats: Stats): boolean {
  if (!stats.isSymbolicLink() && !(stats.isFile() && stats.size <= READ_UP_TO)) return false;
  const bytes = stats.isFile() ? readFileSync(file) : readlinkSync(file, "buffer");
  return versions.some((version) => isContentOf(version, bytes));
}

/** A file's bytes may differ from its blob's only by line ends or a filter. */
async function hashAsGitWould(repository: Repository, files: Change[]): Promise<string[]> {
  if (files.length === 0) return [];
  const quoted = files.map(({ path }) => `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"\n`);
  return (await git(atRoot(repository), ["hash-object", "--stdin-paths"], { input: quoted.join("") })).split("\n");
}
