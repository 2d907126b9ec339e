import { join } from "node:path";
import { LhaError } from "../platform/errors.ts";
import { git, type Repo, resolveCommit, tryGit } from "../platform/git.ts";
import { SESSION_TRAILER } from "../platform/git-log.ts";
import { worktreeOf } from "./branch.ts";
import { removeOwnRefLocks } from "./git-locks.ts";
import type { Repository } from "./repository.ts";

/** The only names that lha looks up or deletes, whatever a record says. */
const OWN_BRANCH = /^lha\/(attempt|waiting|review)\/\w[\w-]*$/;
/** In a branch's reflog, before the commit above which all is lha's own work. */
const KEPT_ON = "lha: kept work on ";
const MOST_NAMES = 20;

export interface KeptWork {
  kind: "attempt" | "waiting" | "review";
  label: string;
  /** The commit of the user's branch that the work sits on. */
  base: string;
  /** Makes the commit to keep, which may name its branch. */
  build(branch: string): Promise<string>;
}

/** Keeps work on a branch of lha's, and gives its name. One that a person has made their own is not written over. */
export async function keepBranch(repository: Repository, { kind, label, base, build }: KeptWork): Promise<string> {
  const wanted = `lha/${kind}/${(label.match(/\w+/g) ?? ["work"]).join("-").slice(0, 100)}`;
  let refusal = "";
  for (let number = 1; number <= MOST_NAMES; number++) {
    const name = number === 1 ? wanted : `${wanted}-${number}`;
    const ref = `refs/heads/${name}`;
    // A worker cannot tell who moved a branch last, so it writes over none.
    if (repository.origin && (await findBranch(repository, name))) continue;
    const present = await resolveCommit(repository, ref);
    if (present && !(await isDisposable(repository, name, present))) continue;
    await removeOwnRefLocks([join(repository.commonDir, `${ref}.lock`)]);
    const update = ["update-ref", "--create-reflog", "-m", KEPT_ON + base, ref, await build(name), present ?? ""];
    const { exitCode, stderr } = await tryGit(repository, update);
    if (exitCode === 0) return name;
    refusal = stderr;
    if ((await resolveCommit(repository, ref)) === present) break;
  }
  if (!refusal.includes("exists; cannot create")) throw new Error(`git could not make ${wanted}: ${refusal}`);
  throw new LhaError(
    `a branch called "lha" or "lha/${kind}" leaves no room for ${wanted}`,
    "Rename it with `git branch --move`, and run lha again.",
  );
}

/** The commit of one of lha's branches: the local one, else that of any remote, as in a fresh clone. */
export async function findBranch(repository: Repo, name: string): Promise<string | undefined> {
  if (!OWN_BRANCH.test(name)) return undefined;
  const patterns = [`refs/heads/${name}`, `refs/remotes/*/${name}`];
  return (await git(repository, ["for-each-ref", "--count=1", "--format=%(objectname)", ...patterns])) || undefined;
}

/** Deletes one of lha's local branches, if that takes nothing from a person. */
export async function dropBranch(repository: Repository, name: string): Promise<void> {
  const tip = OWN_BRANCH.test(name) && (await resolveCommit(repository, `refs/heads/${name}`));
  if (!tip || !(await isDisposable(repository, name, tip))) return;
  await tryGit(repository, ["update-ref", "-d", `refs/heads/${name}`, tip]);
}

/** Nobody has it checked out, and all that it holds besides lha's own work is on another branch too. */
async function isDisposable(repository: Repository, name: string, tip: string): Promise<boolean> {
  if (await worktreeOf(repository, `refs/heads/${name}`)) return false;
  const theirs = (await beneathOwnWork(repository, name, tip)) ?? tip;
  const elsewhere = [`--exclude=${name}`, "--branches", "--tags", ...(repository.branch === "HEAD" ? ["HEAD"] : [])];
  const { exitCode, stdout } = await tryGit(repository, ["rev-list", "--max-count=1", theirs, "--not", ...elsewhere]);
  return exitCode === 0 && stdout === "";
}

/** If lha was the last to move the branch: the commit that its work sits on. Messages can be copied; reflogs are not. */
async function beneathOwnWork(repository: Repository, name: string, tip: string): Promise<string | undefined> {
  const last = ["--walk-reflogs", "--max-count=1", "--no-show-signature", "--format=%H%n%gs%n%B", `refs/heads/${name}`];
  const [commit, move = "", ...message] = (await tryGit(repository, ["log", ...last, "--"])).stdout.split("\n");
  if (commit !== tip) return undefined;
  if (move.startsWith(KEPT_ON)) return move.slice(KEPT_ON.length);
  // Format 1 used `git branch`, so there the commit must look like lha's too.
  const looksOwn = message[0]?.startsWith("Unfinished: ") || message.some((line) => line.startsWith(SESSION_TRAILER));
  return looksOwn && move.startsWith("branch: ") && move.endsWith(tip) ? `${tip}^` : undefined;
}
