import { LhaError } from "../platform/errors.ts";
import { statusOf } from "../project/state.ts";
import { worksAlone } from "../scheduler/next-job.ts";
import { isPlanning } from "../session/job.ts";
import { newSessionId } from "../trace/trace.ts";
import { holdsFixedPort } from "../workspace/pool.ts";
import { readRequest, withProject } from "./init.ts";
import { findInterrupted } from "./interrupted.ts";
import type { RunOptions, SessionsResult, WithEnv } from "./options.ts";
import { completeJob } from "./run-job.ts";
import type { Runtime } from "./runtime.ts";
import { readTip, schedule, warnOfUncommitted } from "./schedule.ts";
import { type Seat, Seats } from "./seats.ts";
import { describeOutlook, standingOf } from "./standing.ts";

/** `init` if there is no plan, then sessions until nothing is left or a limit is met. */
export async function run(options: WithEnv<RunOptions>): Promise<SessionsResult> {
  const { budget, parallel = 1 } = options;
  assertFlagsFit(options);
  const request = readRequest(options);
  const review = options.review || options.pr;
  return withProject({ ...options, review }, request, async (runtime) => {
    const showOutlook = async (): Promise<void> =>
      runtime.notify({ type: "phase", name: describeOutlook((await readTip(runtime)).project, budget, parallel) });
    if (request && runtime.outcomes.length === 0) {
      const message = "The project has a plan, so the prompt is not used. `lha add` extends it.";
      runtime.notify({ type: "warning", message });
    }
    const { project } = await readTip(runtime);
    if (parallel > 1 && holdsFixedPort(project.config, runtime.settings)) {
      throw new LhaError(
        "parallel sessions need a port each, but the config fixes app.url",
        "Make init.sh use $PORT and remove app.url, close the network (on Linux), or leave out --parallel.",
      );
    }
    runtime.notify({ type: "phase", name: describeOutlook(project, budget, parallel) });
    if (options.fleet) await (await import("./fleet/attach.ts")).runOnFleet(runtime, showOutlook);
    else await runSessions(runtime, options, showOutlook);
    return standingOf(statusOf((await readTip(runtime)).project), review);
  });
}

function assertFlagsFit({ fleet, remote, pr, agent }: RunOptions): void {
  if (remote !== undefined && !fleet) throw new LhaError("--remote is only for --fleet", "Give both, or neither.");
  if (fleet && pr)
    throw new LhaError("--pr does not work with --fleet", "Use --review, which leaves branches on the remote.");
  if (fleet && agent !== undefined)
    throw new LhaError(
      "--agent names a program on this machine, and workers run their own",
      "Set roles.coder.agent in the config, or LHA_AGENT on the workers.",
    );
}

/** What stops one session early is thrown once the others have ended too. */
async function runSessions(
  runtime: Runtime,
  { parallel = 1, maxSessions = Number.POSITIVE_INFINITY }: RunOptions,
  afterEach: () => Promise<void>,
): Promise<void> {
  const interrupted = await findInterrupted(runtime, (job) => !isPlanning(job));
  await warnOfUncommitted(runtime);
  const seats = new Seats(parallel);
  const faults: unknown[] = [];
  let started = 0;

  const mayStart = (): boolean =>
    faults.length === 0 && started < maxSessions && seats.hasRoom && !seats.jobs.some(worksAlone);

  const startNext = async (): Promise<boolean> => {
    runtime.stop.soon.throwIfAborted();
    const resumed = interrupted.shift();
    const job = resumed?.job ?? (await schedule(runtime, seats.jobs, {}, seats.preview));
    if (!job) return false;
    // The replay that it was to begin on has ended meanwhile.
    if (!resumed && "ahead" in job && job.ahead && !seats.preview) return true;
    const id = resumed?.id ?? newSessionId();
    started++;
    const work = (seat: Seat): Promise<unknown> =>
      completeJob(runtime, { job, id, seat })
        .then(afterEach)
        .catch((fault: unknown) => {
          faults.push(fault);
          throw fault;
        });
    seats.run(id, job, work).catch(() => {});
    return true;
  };

  for (;;) {
    // A session that ends while the next job is being sought may have freed more work.
    const [changed, wasBusy, startedBefore] = [seats.watch(), seats.jobs.length > 0, started];
    try {
      while (mayStart() && (await startNext()));
    } catch (fault) {
      faults.push(fault);
    }
    if (!wasBusy && started === startedBefore) break;
    await changed();
  }
  if (faults.length > 0) throw faults[0];
}
