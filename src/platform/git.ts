import { spawn } from "node:child_process";
import { once } from "node:events";
import { statfsSync } from "node:fs";
import { messageOf } from "./errors.ts";
import type { Env } from "./settings.ts";

/** A folder to run git in, and the environment to run it with. */
export interface Repo {
  dir: string;
  env: Env;
  /** An index file to use in place of the repository's own. */
  index?: string;
}

/** A repository that holds a project. */
export interface ProjectRepo extends Repo {
  root: string;
  /** From the root to the project: "" or "sub/dir/". */
  prefix: string;
}

export interface GitOptions {
  input?: string | Uint8Array;
  /** `latin1` gives one character for each byte of the output. */
  encoding?: "utf8" | "latin1";
  env?: Env;
  /** After that long, git is killed with all that it has started. */
  timeoutMs?: number;
}

export interface GitResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** Settings under which git runs no program that a repository supplies, and leaves nothing running. */
export const SAFE_CONFIG = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.quotePath=false",
  "core.safecrlf=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "submodule.recurse=false",
];

/** Comes before a command that talks to a remote, and ends a transfer that has stalled for a minute. */
export const STALL = ["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60"];

// Inside a git hook these would point every call at the hook's repository.
const REDIRECTS = /^GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE)$/;

/** Runs git and gives its output without the last line feed. Any exit but 0 is an error. */
export async function git(repo: Repo, args: string[], options: GitOptions = {}): Promise<string> {
  const { exitCode, stdout, stderr } = await tryGit(repo, args, options);
  if (exitCode === 0) return stdout;
  // git often says only that it is "unable to write".
  const cause = hasRoom(repo.dir) ? "" : " (ENOSPC)";
  const command = args.find((arg) => /^[a-z][a-z-]*$/.test(arg));
  throw new Error(`git ${command} failed in ${repo.dir}: ${stderr || stdout}${cause}`);
}

/** Runs a git command that takes `-z`, and gives its entries. */
export async function gitList(repo: Repo, args: string[], options: GitOptions = {}): Promise<string[]> {
  return (await git(repo, args, options)).split("\0").filter(Boolean);
}

/** Runs git where the exit code is an answer. */
export async function tryGit(repo: Repo, args: string[], options: GitOptions = {}): Promise<GitResult> {
  const inherited = Object.entries(repo.env).filter(([name]) => !REDIRECTS.test(name));
  // Not through execa, whose own work costs as much as a small git command. A session runs dozens.
  const child = spawn("git", [...SAFE_CONFIG.flatMap((setting) => ["-c", setting]), ...args], {
    cwd: repo.dir,
    env: {
      ...Object.fromEntries(inherited),
      LC_ALL: "C",
      GIT_OPTIONAL_LOCKS: "0",
      GIT_TERMINAL_PROMPT: "0",
      GIT_INDEX_FILE: repo.index,
      ...options.env,
    },
    // In a process group of its own, git is not cut short by the Ctrl-C that is meant for lha.
    detached: true,
  });
  const [stdout, stderr]: [string[], string[]] = [[], []];
  child.stdout.setEncoding(options.encoding ?? "utf8").on("data", (text: string) => stdout.push(text));
  child.stderr.setEncoding("utf8").on("data", (text: string) => stderr.push(text));
  // git need not read its input.
  child.stdin.on("error", () => {}).end(options.input);
  let isLate = false;
  const expire = (): void => {
    isLate = child.exitCode === null;
    if (isLate) process.kill(-Number(child.pid), "SIGKILL");
  };
  const timer = options.timeoutMs && setTimeout(expire, options.timeoutMs);
  try {
    const [exitCode, signal] = (await once(child, "close")) as [number | null, string | null];
    const killed = isLate ? "git gave no answer in time" : `git was killed by ${signal}`;
    const complaint = signal ? killed : stderr.join("").trimEnd();
    return { exitCode: exitCode ?? -1, stdout: stdout.join("").replace(/\n$/, ""), stderr: complaint };
  } catch (error) {
    return { exitCode: -1, stdout: "", stderr: messageOf(error) };
  } finally {
    clearTimeout(timer);
  }
}

/** The commit that `name` stands for, if there is one. */
export async function resolveCommit(repo: Repo, name: string): Promise<string | undefined> {
  const { exitCode, stdout } = await tryGit(repo, [
    "rev-parse",
    "--verify",
    "--quiet",
    "--end-of-options",
    `${name}^{commit}`,
  ]);
  return exitCode === 0 ? stdout : undefined;
}

export async function isAncestor(repo: Repo, commit: string | undefined, of: string): Promise<boolean> {
  return (await tryGit(repo, ["merge-base", "--is-ancestor", commit ?? "", of])).exitCode === 0;
}

/** Makes an unsigned commit of `tree`, as the user if git knows one and else as lha. No branch moves. */
export async function commitTree(repo: Repo, tree: string, parents: string[], message: string): Promise<string> {
  const args = ["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])];
  const input = message.replaceAll("\0", "");
  const asUser = await tryGit(repo, ["-c", "user.useConfigOnly=true", ...args], { input });
  if (asUser.exitCode === 0) return asUser.stdout;
  const [name, email] = ["lha", "lha@localhost"];
  const env = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
  return git(repo, args, { input, env });
}

function hasRoom(dir: string): boolean {
  try {
    const { blocks, bavail, bsize } = statfsSync(dir);
    return blocks === 0 || bavail * bsize > 1e6;
  } catch {
    return true;
  }
}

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
