import { Exit, type ExitCode } from "../platform/errors.ts";
import { findProject, readProject } from "../project/project.ts";
import { statusOf } from "../project/state.ts";
import type { JobRequest } from "../scheduler/next-job.ts";
import { approvedCommitOf, featureOf, isPlanning, type Outcome, waitingBranchOf } from "../session/job.ts";
import { readSpecialist } from "../session/roles.ts";
import { withProject } from "./init.ts";
import { findInterrupted } from "./interrupted.ts";
import type { CodeOptions, ProjectOptions, SessionsResult, WithEnv } from "./options.ts";
import { completeJob, runJob } from "./run-job.ts";
import { type Runtime, withRuntime } from "./runtime.ts";
import { readTip, schedule, warnOfUncommitted } from "./schedule.ts";
import { standingOf } from "./standing.ts";
import { runUnattended } from "./unattended.ts";

/** One session: the interrupted one if there is one, else the next. */
export function code(options: WithEnv<CodeOptions>): Promise<SessionsResult> {
  const { feature, keepGoing } = options;
  const review = options.review || options.pr;
  return withProject({ ...options, review }, undefined, async (runtime) => {
    const outcome = await runOne(runtime, { feature });
    if (outcome) return { exitCode: keepGoing ? Exit.done : exitCodeOf(outcome) };
    const status = statusOf((await readTip(runtime)).project);
    if (status.features.some(({ id, state }) => id === feature && state === "passing")) {
      return { exitCode: Exit.nothingToDo, message: `${feature} passes already.` };
    }
    const { exitCode, message } = standingOf(status, review);
    return { exitCode: exitCode === Exit.done ? Exit.nothingToDo : Exit.needsPerson, message };
  });
}

/** One session of a specialist. */
export async function team(options: WithEnv<CodeOptions & { role: string }>): Promise<SessionsResult> {
  const { dir } = readProject(findProject(options.dir));
  const specialist = readSpecialist(dir, options.role).name;
  return runUnattended(options, { dir, role: specialist }, async (runtime) => {
    const outcome = await runOne(runtime, { specialist });
    const { outcomes } = runtime;
    if (outcome) return { exitCode: outcome.kind === "failed" ? Exit.failed : Exit.done, outcomes };
    return { ...standingOf(statusOf((await readTip(runtime)).project), options.review), outcomes };
  });
}

/** Lands the approved work on a branch, and does nothing else. Gives nothing if the user's edits stand in its way. */
export function landWaiting(options: WithEnv<ProjectOptions>, branch: string): Promise<Outcome | undefined> {
  return withRuntime(options, { dir: findProject(options.dir) }, async (runtime) => {
    const [begun] = await findInterrupted(runtime, (job) => waitingBranchOf(job) === branch);
    if (begun && approvedCommitOf(begun.job)) return runJob(runtime, begun);
    const job = await schedule(runtime, [], { landing: branch });
    return job && runJob(runtime, { job });
  });
}

async function runOne(runtime: Runtime, request: JobRequest): Promise<Outcome | undefined> {
  const open = await findInterrupted(runtime, (job) => !isPlanning(job));
  const resumed = open.find(
    ({ job }) => !request.specialist || (job.role === request.specialist && !waitingBranchOf(job)),
  );
  if (resumed) {
    if (request.feature && request.feature !== featureOf(resumed.job)?.id) {
      runtime.notify({ type: "warning", message: `An interrupted session comes before ${request.feature}.` });
    }
    return completeJob(runtime, resumed);
  }
  const job = await schedule(
    runtime,
    open.map(({ job }) => job),
    request,
  );
  if (!job) return undefined;
  await warnOfUncommitted(runtime);
  return completeJob(runtime, { job });
}

function exitCodeOf({ kind, edited = [] }: Outcome): ExitCode {
  if (edited.length > 0) return Exit.needsPerson;
  return kind === "passed" || kind === "done" || kind === "waiting" ? Exit.done : Exit.failed;
}
