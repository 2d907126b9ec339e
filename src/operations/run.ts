import { LhaError } from "../platform/errors.ts";
import { statusOf } from "../project/state.ts";
import { worksAlone } from "../scheduler/next-job.ts";
import { isPlanning, type Job } from "../session/job.ts";
import { readRequest, withProject } from "./init.ts";
import { findInterrupted } from "./interrupted.ts";
import type { RunOptions, SessionsResult, WithEnv } from "./options.ts";
import { runJob } from "./run-job.ts";
import type { Runtime } from "./runtime.ts";
import { readTip, schedule, warnOfUncommitted } from "./schedule.ts";
import { describeOutlook, standingOf } from "./standing.ts";

/** `init` if there is no plan, then sessions until nothing is left or a limit is met. */
export async function run(options: WithEnv<RunOptions>): Promise<SessionsResult> {
  const { budget, parallel = 1 } = options;
  const request = readRequest(options);
  return withProject(options, request, async (runtime) => {
    const showOutlook = async (): Promise<void> =>
      runtime.notify({ type: "phase", name: describeOutlook((await readTip(runtime)).project, budget, parallel) });
    if (request && runtime.outcomes.length === 0) {
      const message = "The project has a plan, so the prompt is not used. `lha add` extends it.";
      runtime.notify({ type: "warning", message });
    }
    const { project } = await readTip(runtime);
    if (parallel > 1 && project.config.app !== false && project.config.app.url !== undefined) {
      throw new LhaError(
        "parallel sessions need a port each, but the config fixes app.url",
        "Make init.sh use $PORT and remove app.url, or leave out --parallel.",
      );
    }
    runtime.notify({ type: "phase", name: describeOutlook(project, budget, parallel) });
    await runSessions(runtime, options, showOutlook);
    return standingOf(statusOf((await readTip(runtime)).project), options.review);
  });
}

/** What stops one session early is thrown once the others have ended too. */
async function runSessions(
  runtime: Runtime,
  { parallel = 1, maxSessions = Number.POSITIVE_INFINITY }: RunOptions,
  afterEach: () => Promise<void>,
): Promise<void> {
  const interrupted = await findInterrupted(runtime, (job) => !isPlanning(job));
  await warnOfUncommitted(runtime);
  const running = new Map<Job, Promise<unknown>>();
  const faults: unknown[] = [];
  let started = 0;
  let ended = 0;

  const mayStart = (): boolean =>
    faults.length === 0 && started < maxSessions && running.size < parallel && ![...running.keys()].some(worksAlone);

  const startNext = async (): Promise<boolean> => {
    runtime.stop.soon.throwIfAborted();
    const resumed = interrupted.shift();
    const job = resumed?.job ?? (await schedule(runtime, [...running.keys()]));
    if (!job) return false;
    started++;
    const session = runJob(runtime, { job, id: resumed?.id })
      .then((outcome) => runtime.report(outcome))
      .then(afterEach)
      .catch((fault: unknown) => faults.push(fault))
      .finally(() => {
        running.delete(job);
        ended++;
      });
    running.set(job, session);
    return true;
  };

  for (;;) {
    const endedBefore = ended;
    try {
      while (mayStart() && (await startNext()));
    } catch (fault) {
      faults.push(fault);
    }
    // A session that ended while the next job was being sought may have freed more work.
    if (ended > endedBefore) continue;
    if (running.size === 0) break;
    await Promise.race(running.values());
  }
  if (faults.length > 0) throw faults[0];
}
