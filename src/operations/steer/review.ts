import { landDecision } from "../../landing/decisions.ts";
import { Exit, type ExitCode, LhaError } from "../../platform/errors.ts";
import { readSettings, type Settings } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import type { Wait } from "../../project/ledger.ts";
import { findProject, type Project, readProject } from "../../project/project.ts";
import { findFeature, statusOf } from "../../project/state.ts";
import { findBranch } from "../../repo/refs.ts";
import { openRepository } from "../../repo/repository.ts";
import type { ProjectOptions, WithEnv } from "../options.ts";
import { checkedWords } from "./decisions.ts";

/**
 * Lands waiting work, through the gate and with no model. `seen` is the commit that the person has read. The approval is
 * committed first, so that a run which holds the project lands it in its turn.
 */
export async function approve(
  options: WithEnv<ProjectOptions>,
  name: string,
  seen?: string,
): Promise<{ exitCode: ExitCode; message: string }> {
  const dir = findProject(options.dir);
  const repository = await openRepository(dir, readSettings(options.env, dir).env);
  const { id, feature, branch = "", pull, approved } = findWait(readProject(dir), name);
  const subject = feature ?? branch;
  if (pull) throw new LhaError(`${subject} is reviewed in a pull request`, `Merge it there: ${pull.url}`);
  const commit = await findBranch(repository, branch);
  if (!commit)
    throw new LhaError(`the branch ${oneLine(branch)} is not in this clone`, "Fetch it, or reject the work.");
  if (seen !== undefined && seen !== commit) throw changedSince(subject);
  if (approved !== commit) {
    await landDecision(repository, (project) => {
      if (findWait(project, name).id !== id) throw changedSince(subject);
      return { outcome: "approved", feature, branch, commit, subject: `Approve ${subject}` };
    });
  }

  const { landWaiting } = await import("../code.ts");
  try {
    const outcome = await landWaiting(options, branch);
    const waits = `${subject} is approved, but would overwrite your edits. Commit or stash them, then run: lha code`;
    if (!outcome || outcome.kind === "waiting") return { exitCode: Exit.needsPerson, message: waits };
    return { exitCode: outcome.commit ? Exit.done : Exit.failed, message: outcome.message };
  } catch (error) {
    if (!(error instanceof LhaError) || error.exitCode !== Exit.locked) throw error;
    return { exitCode: Exit.done, message: `${subject} is approved. It lands before the next session begins.` };
  }
}

/** Turns waiting work down. Its feature is open again, and the reason goes into the next brief. `seen` is the id of its record. */
export async function reject(
  dir: string,
  settings: Settings,
  name: string,
  reason = "",
  seen?: string,
): Promise<string> {
  const summary = checkedWords(reason, settings);
  const repository = await openRepository(dir, settings.env);
  const { id, feature, branch = "" } = findWait(readProject(dir), name);
  const commit = await findBranch(repository, branch);
  await landDecision(repository, (project) => {
    if (findWait(project, name).id !== (seen ?? id)) throw changedSince(feature ?? branch);
    return {
      outcome: "rejected",
      feature,
      branch,
      commit,
      summary,
      subject: `Reject the work on ${feature ?? branch}`,
    };
  });
  const next = feature ? `${feature} is open again: a later session takes it up. ` : "";
  return `${next}The work stays on ${branch}, and lha will not land it.`;
}

/** By its feature, or by its branch, since a specialist's work has no feature. */
function findWait(project: Project, name: string): Wait {
  const status = statusOf(project);
  const onBranch = status.waiting.find(({ branch }) => branch === name);
  if (onBranch) return onBranch;
  const { id, state, wait } = findFeature(status, name);
  if (wait?.outcome === "waiting") return wait;
  throw new LhaError(`${id} is ${state}, and has no work that waits on a branch`, "`lha status` lists what waits.");
}

function changedSince(subject: string): LhaError {
  return new LhaError(`the work on ${subject} has changed since you saw it`, "Nothing was changed. Read it again.");
}
