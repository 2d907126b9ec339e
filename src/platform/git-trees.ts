import { gitList, type Repo } from "./git.ts";

/** One version of one path, as git stores it. */
export interface Entry {
  mode: string;
  id: string;
}

/** What happens to a path, which is relative to the repository's root. */
export interface Change {
  path: string;
  before?: Entry;
  after?: Entry;
}

/** Keeps a diff free of any program or setting that a repository's attributes could choose. */
export const PLAIN_DIFF = ["--no-ext-diff", "--no-textconv", "--no-color"];

/** What differs between two commits, or trees. */
export async function diffTrees(repo: Repo, from: string, to: string): Promise<Change[]> {
  const fields = await gitList(repo, ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to]);
  const entry = (mode = "", id = ""): Entry | undefined => (mode === "000000" ? undefined : { mode, id });
  const changes: Change[] = [];
  for (let at = 0; at < fields.length; at += 2) {
    const [oldMode, newMode, oldId, newId] = (fields[at] ?? "").slice(1).split(" ");
    changes.push({ path: fields[at + 1] ?? "", before: entry(oldMode, oldId), after: entry(newMode, newId) });
  }
  return changes;
}

/** The paths in `repo.dir`, relative to it, that differ between two commits. */
export function changedPaths(repo: Repo, from: string, to: string): Promise<string[]> {
  return gitList(repo, ["diff-tree", "-r", "-z", "--name-only", "--relative", from, to]);
}

/** The paths of the files that `commit` has in `repo.dir`, relative to it. */
export async function listPaths(repo: Repo, commit: string | undefined): Promise<string[]> {
  return commit ? gitList(repo, ["ls-tree", "-r", "-z", "--name-only", commit]) : [];
}
