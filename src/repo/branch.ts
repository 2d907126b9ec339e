import { Exit, LhaError } from "../platform/errors.ts";
import { git, resolveCommit } from "../platform/git.ts";
import { headRef, type Repository } from "./repository.ts";

/** The branch that work began on was deleted, or was a detached HEAD that the user has left. */
export class BranchGone extends LhaError {
  constructor(branch: string) {
    super(
      branch === "HEAD" ? "the detached HEAD that lha worked on was left" : `the branch ${shortName(branch)} is gone`,
      "Check out the branch to work on, and run lha again.",
      Exit.needsPerson,
    );
  }
}

export function isCheckedOut(repository: Repository): boolean {
  return headRef(repository) === repository.branch;
}

export function shortName(ref: string): string {
  return ref.replace(/^refs\/heads\//, "");
}

/** The commit that the branch is at, if it has one yet. If the user has renamed it, `repository` follows. */
export async function findTip(repository: Repository): Promise<string | undefined> {
  for (const tried = new Set<string>(); !tried.has(repository.branch); ) {
    const { branch } = repository;
    tried.add(branch);
    const tip = await resolveCommit(repository, branch);
    if (isCheckedOut(repository) || (tip && branch !== "HEAD")) return tip;
    repository.branch = (await newNameOf(repository, branch)) ?? (repository.unborn ? headRef(repository) : branch);
  }
  throw new BranchGone(repository.branch);
}

/** The folder in which a local branch is checked out, if it is. */
export async function worktreeOf(repository: Repository, ref: string): Promise<string | undefined> {
  return (await git(repository, ["for-each-ref", "--count=1", "--format=%(worktreepath)", ref])) || undefined;
}

/** A branch's reflog goes with it, and notes each rename. */
async function newNameOf(repository: Repository, ref: string): Promise<string | undefined> {
  const search = ["--walk-reflogs", "--branches", "--fixed-strings", `--grep-reflog=Branch: renamed ${ref} to `];
  const found = await git(repository, ["log", ...search, "--no-show-signature", "--max-count=1", "--format=%gD"]);
  return found ? `refs/heads/${shortName(found.replace(/@\{.*/, ""))}` : undefined;
}
