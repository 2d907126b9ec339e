import { join } from "node:path";
import { LhaError } from "../platform/errors.ts";
import { git, tryGit } from "../platform/git.ts";
import { removeOwnRefLocks } from "./git-locks.ts";
import type { Repository } from "./repository.ts";

/** The only names that lha looks up or deletes, whatever a record says. */
const OWN_BRANCH = /^lha\/(attempt|waiting|review)\/\w[\w-]*$/;

/** Keeps `commit` on a branch of lha's, and gives the branch's name. */
export async function keepBranch(
  repository: Repository,
  kind: "attempt" | "waiting" | "review",
  label: string,
  commit: string,
): Promise<string> {
  const words = label.match(/\w+/g) ?? ["work"];
  const wanted = `lha/${kind}/${words.join("-").slice(0, 100)}`;
  let refusal = "";
  // git will not move a branch that the user has checked out.
  for (const name of [wanted, `${wanted}-${commit.slice(0, 8)}`]) {
    await removeOwnRefLocks([join(repository.commonDir, "refs/heads", `${name}.lock`)]);
    const { exitCode, stderr } = await tryGit(repository, ["branch", "--force", "--no-track", name, commit]);
    if (exitCode === 0) return name;
    refusal = stderr;
  }
  if (!refusal.includes("exists; cannot create")) throw new Error(`git could not make ${wanted}: ${refusal}`);
  throw new LhaError(
    `a branch called "lha" or "lha/${kind}" leaves no room for ${wanted}`,
    "Rename it with `git branch --move`, and run lha again.",
  );
}

/** The commit of one of lha's branches: the local one, else that of any remote, as in a fresh clone. */
export async function findBranch(repository: Repository, name: string): Promise<string | undefined> {
  if (!OWN_BRANCH.test(name)) return undefined;
  const patterns = [`refs/heads/${name}`, `refs/remotes/*/${name}`];
  return (await git(repository, ["for-each-ref", "--count=1", "--format=%(objectname)", ...patterns])) || undefined;
}

/** Deletes one of lha's local branches, unless the user has it checked out. */
export async function dropBranch(repository: Repository, name: string): Promise<void> {
  if (OWN_BRANCH.test(name)) await tryGit(repository, ["branch", "--delete", "--force", name]);
}
