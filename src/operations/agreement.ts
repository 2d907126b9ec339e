import { readSuite } from "../checks/suite.ts";
import { LhaError } from "../platform/errors.ts";
import type { Project } from "../project/project.ts";
import { isCheckedOut } from "../repo/branch.ts";
import { findUnseenDifferences } from "../repo/unseen.ts";
import type { Bearings } from "../scheduler/bearings.ts";
import type { Runtime } from "./runtime.ts";

/** Nothing is demoted or repaired that works in a folder which git calls clean. That is tried only where it may differ. */
export async function assertFolderAgrees(
  { repository, settings, notify, stop }: Runtime,
  project: Project,
  { demoted, startFailure }: Bearings,
): Promise<void> {
  if ((demoted.length === 0 && !startFailure) || !isCheckedOut(repository)) return;
  const causes = await findUnseenDifferences(repository);
  if (!causes) return;
  const { canStart, replayWorkingTree } = await import("./verify.ts");
  if (project.checks.size === 0 || !canStart(project)) return;
  const results = await replayWorkingTree(project, readSuite(project.files), { settings, notify, signal: stop.now });
  const passing = [...results.values()].find(
    ({ id, result }) => result === "pass" && (startFailure || demoted.some(({ feature }) => feature === id)),
  );
  if (!passing) return;
  throw new LhaError(
    `${passing.id} passes in your folder and fails on its commit. Git may see no difference because of: ${causes}`,
    "No feature was demoted. Commit what the check needs: an edit, a run bit, or a rule for line ends in .gitattributes.",
  );
}
