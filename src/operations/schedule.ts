import type { Runner } from "../gate/builds.ts";
import { completeMerges } from "../landing/merged.ts";
import type { Preview } from "../landing/stack.ts";
import { canLand } from "../landing/waiting.ts";
import { oneLine, plural } from "../platform/text.ts";
import type { Project } from "../project/project.ts";
import { assertBudget } from "../project/spending.ts";
import { statusOf } from "../project/state.ts";
import { uncommittedPaths } from "../repo/repository.ts";
import { readProjectAt } from "../repo/state.ts";
import { withBranch } from "../repo/transaction.ts";
import { ALL_WELL, type Bearings, getBearings } from "../scheduler/bearings.ts";
import { type JobRequest, nextJob, type Situation } from "../scheduler/next-job.ts";
import type { Job, WorkJob } from "../session/job.ts";
import { isClosed } from "../workspace/confinement.ts";
import { assertFolderAgrees } from "./agreement.ts";
import type { Runtime } from "./runtime.ts";

/** Asks the scheduler for a job on the branch as it is now, and makes sure that a session could begin it. */
export async function schedule(
  runtime: Runtime,
  busy: readonly Job[],
  request: JobRequest = {},
  preview?: Preview,
): Promise<WorkJob | undefined> {
  const { repository, browser, memory, spending, triedBranches } = runtime;
  const { tip, project } = await readTip(runtime);
  if (tip === undefined) return undefined;
  if (await completeMerges(repository, tip, project)) return schedule(runtime, busy, request, preview);
  const assertAffordable = (): void => assertBudget(spending.total(), runtime.limits(project.config));
  spending.countRecords(project.records);

  const situation: Situation = {
    project,
    branch: repository.branch,
    tip,
    busy,
    canLand: async (record) => !triedBranches.has(record.branch ?? "") && canLand(repository, record, tip),
    async getBearings(slot) {
      if (statusOf(project).queue.length > 0) assertAffordable();
      return (await Promise.all([bearingsOf(runtime, project, tip, slot), memory.syncBriefly()]))[0];
    },
  };
  const job =
    preview?.tip === tip
      ? await jobAhead(situation, preview, await readProjectAt(repository, preview.commit))
      : await nextJob(situation, { ...request, review: runtime.options.review });
  if (job?.waiting) triedBranches.add(job.waiting.branch);
  else if (job) assertAffordable();
  if (job && project.config.app !== false) await browser.ready(isClosed(project.config, runtime.settings));
  return job;
}

export async function bearingsOf(runtime: Runtime, project: Project, tip: string, slot: number): Promise<Bearings> {
  const { repository, verified } = runtime;
  const runnerFor = async (hide: string[]): Promise<Runner> =>
    runtime.runner(await runtime.workspace(slot, { ...project.config, hide }));
  const bearings = await getBearings({ repository, project, tip }, await runnerFor(project.config.hide), verified, () =>
    runnerFor([]),
  );
  await assertFolderAgrees(runtime, project, bearings);
  return bearings;
}

/** A feature to begin on work whose replay is still under way, and is taken to pass. Any other job waits for that. */
async function jobAhead(
  situation: Situation,
  { commit, ...ahead }: Preview,
  project: Project,
): Promise<WorkJob | undefined> {
  const hoped = { ...situation, project, tip: commit, canLand: async () => false, getBearings: async () => ALL_WELL };
  const job = await nextJob(hoped);
  return job?.kind === "feature" ? { ...job, ahead } : undefined;
}

/** The project on the command's branch, with the user's edits to its state files committed. */
export function readTip({
  repository,
}: Pick<Runtime, "repository">): Promise<{ tip: string | undefined; project: Project }> {
  return withBranch(repository, async (tip) => ({ tip, project: await readProjectAt(repository, tip) }));
}

export async function warnOfUncommitted({ repository, notify }: Pick<Runtime, "repository" | "notify">): Promise<void> {
  const paths = await uncommittedPaths(repository);
  if (paths.length === 0) return;
  const message = `Sessions do not see your ${plural(paths.length, "uncommitted change")}: ${oneLine(paths.join(", "))}`;
  notify({ type: "warning", message });
}
