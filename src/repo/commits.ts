import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Change, commitTree, git, type ProjectRepo, type Repo } from "../platform/git.ts";
import { FILES, type FileChanges, isSuitePath, STATE_PATHS } from "../project/layout.ts";
import { type Wording, writeCommit } from "./authorship.ts";
import type { Repository } from "./repository.ts";
import { withScratch } from "./repository.ts";
import { atRoot, listTree, MODES, terminated, updateIndex } from "./trees.ts";

export interface NewCommit extends Wording {
  parent: string | undefined;
  /** The commit to take all but the state files from. By default, `parent`. */
  code?: string;
  /** Takes the checks and flows that `code` has, too. */
  withSuite?: boolean;
  changes: FileChanges;
}

interface IndexCommit extends Wording {
  parents: string[];
  start: string | undefined;
}

/** Makes a commit of `code`'s files, `parent`'s state files and then `changes`. Nothing moves. */
export function buildCommit(repository: Repository, commit: NewCommit): Promise<string> {
  const { parent, code, withSuite = false, changes, ...wording } = commit;
  const parents = parent ? [parent] : [];
  return commitIndex(repository, { parents, start: code ?? parent, ...wording }, async (repo, scratch) => {
    if (code) await updateIndex(repo, await overrule(repository, code, parent, withSuite));
    await addTexts(repository, { ...repo, dir: join(scratch, "files") }, changes);
  });
}

/** Makes a commit of `start`'s files with `entries` from other commits, and then `texts`. Nothing moves. */
export function composeCommit(
  repository: Repository,
  { entries = [], texts = {}, ...commit }: IndexCommit & { entries?: Change[]; texts?: FileChanges },
): Promise<string> {
  return commitIndex(repository, commit, async (repo, scratch) => {
    await updateIndex(repo, entries);
    await addTexts(repository, { ...repo, dir: join(scratch, "files") }, texts);
  });
}

/** Makes a commit of `parent` with `paths` (from the root) as they are in the user's folder. Nothing moves. */
export function commitFiles(
  repository: Repository,
  parent: string | undefined,
  paths: string[],
  message: string,
): Promise<string> {
  const parents = parent ? [parent] : [];
  return commitIndex(repository, { parents, start: parent, message }, async (repo) => {
    await git(repo, ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { input: terminated(paths) });
  });
}

/** A commit in one of lha's own clones, like `commit` but for these files, by their paths from the root. */
export async function reviseCommit(
  clone: ProjectRepo,
  commit: string,
  files: readonly (Change | { path: string; text: string })[],
): Promise<string> {
  const index = join(clone.root, ".git", `index-${randomUUID()}`);
  const repo = atRoot(clone, index);
  const changeOf = async ({ path, text }: { path: string; text: string }): Promise<Change> => {
    const id = await git(repo, ["hash-object", "-w", "--stdin"], { input: text });
    return { path, after: { mode: MODES.file, id } };
  };
  try {
    await git(repo, ["read-tree", commit]);
    await updateIndex(repo, await Promise.all(files.map((file) => ("text" in file ? changeOf(file) : file))));
    const parents = (await git(repo, ["rev-parse", `${commit}^@`])).split("\n").filter(Boolean);
    return await commitTree(repo, await git(repo, ["write-tree"]), parents, "A revised candidate\n");
  } finally {
    rmSync(index, { force: true });
  }
}

/** Commits a private index, which starts as the commit `start` and is then changed by `edit`. */
function commitIndex(
  repository: Repository,
  { parents, start, ...wording }: IndexCommit,
  edit: (repo: Repo, scratch: string) => Promise<void>,
): Promise<string> {
  return withScratch(repository, async (scratch) => {
    const repo = atRoot(repository, join(scratch, "index"));
    if (start) await git(repo, ["read-tree", start]);
    await edit(repo, scratch);
    return writeCommit(repository, await git(repo, ["write-tree"]), parents, wording);
  });
}

/** Undoes what `code` did to the state files. */
async function overrule(
  repository: Repository,
  code: string,
  parent: string | undefined,
  withSuite: boolean,
): Promise<Change[]> {
  const state = STATE_PATHS.map((path) => repository.prefix + path);
  const [proposed, kept] = await Promise.all([listTree(repository, code, state), listTree(repository, parent, state)]);
  return [...new Set([...proposed.keys(), ...kept.keys()])]
    .map((path) => ({ path, before: proposed.get(path), after: kept.get(path) }))
    .filter(({ before, after }) => before?.id !== after?.id || before?.mode !== after?.mode)
    .filter(({ path, before }) => !(withSuite && before && isSuitePath(path.slice(repository.prefix.length))));
}

/** Adds the texts as files of a stand-in working tree, so that the repository's rules for line ends apply. */
async function addTexts({ gitDir, prefix }: Repository, repo: Repo, changes: FileChanges): Promise<void> {
  mkdirSync(repo.dir);
  for (const [path, text] of Object.entries(changes)) {
    if (text === null) continue;
    const file = join(repo.dir, prefix, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
  const input = terminated(Object.keys(changes).map((path) => prefix + path));
  const options = { env: { GIT_DIR: gitDir, GIT_WORK_TREE: repo.dir } };
  const add = ["update-index", "--add", "--remove", "--replace"];
  if (input) await git(repo, [...add, "-z", "--stdin"], { ...options, input });
  if (typeof changes[FILES.init] !== "string") return;
  await git(repo, [...add, "--chmod=+x", "--", prefix + FILES.init], options);
}
