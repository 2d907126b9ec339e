import { createHash } from "node:crypto";
import { posix } from "node:path";
import {
  type Change,
  diffTrees,
  type Entry,
  git,
  gitList,
  type ProjectRepo,
  type Repo,
  tryGit,
} from "../platform/git.ts";

export const MODES = { file: "100644", program: "100755", link: "120000", submodule: "160000" } as const;

/** A session asks about the same few commits twenty times, and a commit never changes. */
const listings = new Map<string, Promise<ReadonlyMap<string, Entry>>>();
const KEPT_LISTINGS = 3;

/** For git commands whose paths start at the root and are never patterns. With `index`, they use that index file. */
export function atRoot({ root, env }: ProjectRepo, index?: string): Repo {
  return { dir: root, env: { ...env, GIT_LITERAL_PATHSPECS: "1" }, index };
}

/** The files of the commit with this hash: all, or those at and under `paths`. */
export async function listTree(
  repository: ProjectRepo,
  commit: string | undefined,
  paths?: string[],
): Promise<ReadonlyMap<string, Entry>> {
  if (!commit) return new Map();
  const listing = listings.get(commit) ?? readListing(repository, commit);
  listings.delete(commit);
  listings.set(commit, listing);
  for (const old of [...listings.keys()].slice(0, -KEPT_LISTINGS)) listings.delete(old);
  listing.catch(() => listings.delete(commit));
  if (!paths) return listing;
  const folders = paths.map((path) => `${path}/`);
  return new Map([...(await listing)].filter(([path]) => folders.some((folder) => `${path}/`.startsWith(folder))));
}

async function readListing(repository: ProjectRepo, commit: string): Promise<ReadonlyMap<string, Entry>> {
  const lines = await gitList(atRoot(repository), ["ls-tree", "-r", "-z", commit]);
  return new Map(lines.map(splitListing).map(([[mode = "", , id = ""], path]) => [path, { mode, id }]));
}

export async function listChanges(repository: ProjectRepo, from: string | undefined, to: string): Promise<Change[]> {
  if (!from) return [...(await listTree(repository, to))].map(([path, after]) => ({ path, after }));
  return diffTrees(atRoot(repository), from, to);
}

/** Makes `changes` in the index of `repo`. Removals go first, so that a file and a folder can swap. */
export async function updateIndex(repo: Repo, changes: Change[]): Promise<void> {
  const removals = changes.flatMap(({ path, before, after }) => (before && !after ? `0 ${before.id}\t${path}` : []));
  const additions = changes.flatMap(({ path, after }) => (after ? `${after.mode} ${after.id}\t${path}` : []));
  if (changes.length === 0) return;
  await git(repo, ["update-index", "-z", "--index-info"], { input: terminated([...removals, ...additions]) });
}

/** Splits a line of `ls-tree` or `ls-files --stage` into its fields and its path. */
export function splitListing(line: string): [fields: string[], path: string] {
  const tab = line.indexOf("\t");
  return [line.slice(0, tab).split(" "), line.slice(tab + 1)];
}

/** The input of a git command that takes `-z`. */
export function terminated(lines: string[]): string {
  return lines.map((line) => `${line}\0`).join("");
}

/** Whether `bytes` are the content of `entry`, by git's own hash and with no process. */
export function isContentOf(entry: Entry, bytes: Uint8Array): boolean {
  const hash = createHash(entry.id.length === 64 ? "sha256" : "sha1");
  return hash.update(`blob ${bytes.length}\0`).update(bytes).digest("hex") === entry.id;
}

/** A path from the root, as seen from the project's folder. */
export function inProject({ prefix }: ProjectRepo, path: string): string {
  return posix.relative(`/${prefix}`, `/${path}`);
}

/** The newest commit that two have in common. */
export async function forkOf(repo: Repo, one: string, other: string): Promise<string | undefined> {
  return (await tryGit(repo, ["merge-base", one, other])).stdout || undefined;
}
