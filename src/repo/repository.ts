import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { LhaError } from "../platform/errors.ts";
import { git, gitList, type ProjectRepo, type Repo, tryGit } from "../platform/git.ts";
import type { Env } from "../platform/settings.ts";
import { FILES, isStatePath } from "../project/layout.ts";

/** The user's repository. `dir` is the project's folder in it. */
export interface Repository extends ProjectRepo {
  /** The branch that lha works on, checked out or not: `refs/heads/NAME`, or `HEAD` for a detached one. */
  branch: string;
  /** The work began before the first commit. Renaming such a branch leaves no trace, so any other stands in for it. */
  unborn?: boolean;
  /** Holds this worktree's HEAD and index. */
  gitDir: string;
  /** Holds the refs. It differs from `gitDir` in a linked worktree. */
  commonDir: string;
  /** Set on a worker's clone, whose branch only mirrors the remote's. */
  origin?: Origin;
}

interface Origin {
  /** Makes the branch and the files those of the remote. */
  pull(): Promise<void>;
  /** Compares and swaps there. False if the branch is no longer at `from`. */
  advance(from: string | undefined, to: string): Promise<boolean>;
}

const ABANDONED_AFTER_MS = 3_600_000;

/** The files by which git remembers an unfinished command. */
const UNFINISHED = {
  "rebase-merge": "rebase",
  "rebase-apply/applying": "am",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
};

/** Finds the repository that `dir` lies in. With `create`, makes one if there is none that would track `dir`. */
export async function openRepository(dir: string, env: Env, options: { create?: boolean } = {}): Promise<Repository> {
  assertRealFolders(dir);
  let repository = await locate({ dir, env });
  if (options.create && (!repository || (await isIgnoredFolder(repository)))) {
    await git({ dir, env }, ["init", "--quiet", "--initial-branch=main"]);
    repository = await locate({ dir, env });
  }
  if (!repository) {
    throw new LhaError(`${dir} is not in a git repository`, "lha keeps its work in git. Make one with: git init");
  }
  assertSettled(repository);
  localFolder(repository);
  return repository;
}

/** Git commits nothing that lies beyond a link. */
export function assertRealFolders(dir: string): void {
  const folders = [".lha", FILES.checks, FILES.flows, FILES.records, FILES.images];
  const link = folders.find((path) => lstatSync(join(dir, path), { throwIfNoEntry: false })?.isSymbolicLink());
  if (!link) return;
  throw new LhaError(
    `${link} is a symbolic link, and git cannot commit what lha keeps there`,
    `Nothing was changed. Put the folder itself in the link's place. To share roles, link ${FILES.roles} alone.`,
  );
}

/** What is checked out: `refs/heads/NAME`, or `HEAD` while it is detached. */
export function headRef({ gitDir }: Pick<Repository, "gitDir">): string {
  return /^ref: (.+)/.exec(readFileSync(join(gitDir, "HEAD"), "utf8"))?.[1] ?? "HEAD";
}

/** Refuses a repository in which a commit would disturb what the user has begun. */
export function assertSettled({ gitDir, root }: Repository): void {
  const command = Object.entries(UNFINISHED).find(([marker]) => existsSync(join(gitDir, marker)))?.[1];
  if (!command) return;
  throw new LhaError(
    `a git ${command} is in progress in ${root}`,
    `Nothing was changed. Finish it with \`git ${command} --continue\`, or undo it with \`git ${command} --abort\`.`,
  );
}

/** The user's changes in the project's folder that a session does not see. */
export async function uncommittedPaths(repository: Repository): Promise<string[]> {
  const args = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--", "."];
  const paths = (await gitList(repository, args)).map((line) => line.slice(3 + repository.prefix.length) || ".");
  return [...new Set(paths)].filter((path) => !isStatePath(path) && path !== FILES.init);
}

/** Only looks: it changes nothing, and refuses no repository for what is under way in it. */
export async function locate(repo: Repo): Promise<Repository | undefined> {
  const args = ["rev-parse", "--show-toplevel", "--show-prefix", "--absolute-git-dir", "--git-common-dir"];
  const { exitCode, stdout, stderr } = await tryGit(repo, args);
  if (exitCode === -1) throw new LhaError(`git could not be run: ${stderr}`, "Install git, and put it on the PATH.");
  if (stderr.includes("not a git repository (or any")) return undefined;
  if (exitCode !== 0) throw new LhaError(`git cannot work in ${repo.dir}: ${stderr}`, "Mend that, and try again.");
  const [root = "", prefix = "", gitDir = "", commonDir = ""] = stdout.split("\n");
  return { ...repo, root, prefix, gitDir, branch: headRef({ gitDir }), commonDir: resolve(root, prefix, commonDir) };
}

/** Such as any new folder in a home that is itself a repository of dotfiles. */
async function isIgnoredFolder(repository: Repository): Promise<boolean> {
  if (repository.prefix === "") return false;
  const args = ["check-ignore", "--quiet", "--", `./${repository.prefix.slice(0, -1)}`];
  return (await tryGit({ ...repository, dir: repository.root }, args)).exitCode === 0;
}

/** The project's `.lha/local/`, made and hidden from git again if a clean-up removed it. */
export function localFolder({ dir }: Repository): string {
  const local = join(dir, FILES.local);
  mkdirSync(local, { recursive: true });
  const ignore = join(local, ".gitignore");
  if (!statSync(ignore, { throwIfNoEntry: false })?.size) writeFileSync(ignore, "*\n");
  return local;
}

/** Lends an empty folder. It is new each time, since a git that outlived a killed lha may still write to an old one. */
export async function withScratch<T>(repository: Repository, work: (folder: string) => Promise<T>): Promise<T> {
  const parent = scratchParent(repository);
  mkdirSync(parent, { recursive: true });
  const folder = mkdtempSync(join(parent, "git-"));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Deletes the folders that killed processes had borrowed. */
export function sweepScratch(repository: Repository): void {
  const parent = scratchParent(repository);
  for (const folder of existsSync(parent) ? readdirSync(parent).map((name) => join(parent, name)) : []) {
    const touched = statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - touched > ABANDONED_AFTER_MS) rmSync(folder, { recursive: true, force: true });
  }
}

function scratchParent(repository: Repository): string {
  return join(localFolder(repository), "staging");
}
