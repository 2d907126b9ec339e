import { readSuite, type Suite } from "../checks/suite.ts";
import { LhaError } from "../platform/errors.ts";
import type { ProjectRepo, Repo } from "../platform/git.ts";
import { SUITE_PATHS } from "../project/layout.ts";
import type { Wait } from "../project/ledger.ts";
import { findWaitingWork, type WaitingWork } from "../repo/history.ts";
import { locate, type Repository } from "../repo/repository.ts";
import { readFilesAt } from "../repo/state.ts";

/** Work on a branch, with the checks that it has there. */
export type WorkOnBranch = WaitingWork & { suite?: Suite };

/** The project's repository, if it has one that git can read. Views do without. */
export function findRepository(repo: Repo): Promise<Repository | undefined> {
  return locate(repo).catch(() => undefined);
}

/** Nothing if its branch is not in this clone. */
export async function readWaiting(repo: ProjectRepo | undefined, wait: Wait): Promise<WorkOnBranch | undefined> {
  if (!repo || wait.outcome !== "waiting") return undefined;
  const work =
    (await findWaitingWork(repo, wait, "HEAD", wait.approved)) ??
    (wait.pull && (await findWaitingWork(repo, { ...wait, branch: wait.pull.branch }, "HEAD")));
  if (!work) return undefined;
  try {
    return { ...work, suite: readSuite(await readFilesAt(repo, work.head, SUITE_PATHS)) };
  } catch (error) {
    // A person may have broken a check on the branch, and needs the diff to see that.
    if (error instanceof LhaError) return work;
    throw error;
  }
}
