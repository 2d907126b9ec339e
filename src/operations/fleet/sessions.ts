// `runJob` on a worker. A plain feature is worked on by one step and landed by another, each of which hands it over
// where it would wait for the other on one machine. Any other job lands from where it ran.
import { Checkpoints } from "../../fleet/checkpoints.ts";
import { NO_COST, type SessionState, type Step, type StepResult } from "../../fleet/protocol.ts";
import { MergeQueue } from "../../landing/queue.ts";
import { allEnded, withAbort } from "../../platform/tasks.ts";
import { readConfig } from "../../project/config.ts";
import type { Repository } from "../../repo/repository.ts";
import { isStackable } from "../../session/job.ts";
import { forgetWorkspace } from "../../session/workspace.ts";
import { closeIfLanded } from "../interrupted.ts";
import { runJob } from "../run-job.ts";
import { HandOver, type Seat } from "../seats.ts";
import { Escort } from "./escort.ts";
import { shareReplay } from "./shards.ts";
import { haltOf, type Site } from "./site.ts";

const NEXT = { landing: "ready", session: "due" } as const;

/** What the sessions of one step share. */
interface Company {
  repository: Repository;
  queue: MergeQueue;
  held: Set<Checkpoints>;
  result: StepResult;
  /** Says that a session has reached the merge queue, or never will. Settles once all have. */
  arrive(id: string): Promise<void>;
}

export async function runSessionsOnSite(
  site: Site,
  step: Step,
  ids: string[],
  signal: AbortSignal,
): Promise<StepResult> {
  const held = new Set<Checkpoints>();
  const awaited = new Set(ids);
  let allArrived = (): void => {};
  const arrived = new Promise<void>((resolve) => {
    allArrived = resolve;
  });
  const company: Company = {
    repository: await site.clone.repositoryFor(() => [...held]),
    queue: new MergeQueue(),
    held,
    result: { sessions: {} },
    arrive(id) {
      if (awaited.delete(id) && awaited.size === 0) allArrived();
      return arrived;
    },
  };
  const run = (id: string): Promise<void> =>
    withAbort(signal, (abort) =>
      site.withSlot(id, abort, (slot) => runSession(site, step, { id, slot, abort }, company)),
    );
  await allEnded(ids.map((id) => run(id).finally(() => void company.arrive(id))));
  return company.result;
}

async function runSession(
  site: Site,
  step: Step,
  { id, slot, abort }: { id: string; slot: number; abort: AbortController },
  company: Company,
): Promise<void> {
  const { repository, queue, held, result } = company;
  const checkpoints = await Checkpoints.take(site.clone.refs, repository, id, site.tracesDir);
  const end = (state: SessionState["state"], cost = NO_COST): void => {
    result.sessions[id] = { state, subject: "", cost };
  };
  if (!checkpoints) return end("ended");
  held.add(checkpoints);
  // A worker that is told to stop lets the step finish, as a person's Ctrl-C does.
  const stop = { now: abort.signal, soon: AbortSignal.any([abort.signal, site.host.stop.soon]) };
  const escort = new Escort(site.host, step, checkpoints, stop, abort);
  const runtime = site.runtime(step.run, {
    ...{ repository, queue, stop, spending: escort.spending, onEvent: escort.hear },
    fleet: {
      beforeRequest: escort.beforeRequest,
      shareReplay: (build, ids) => shareReplay(site, step.run, build, ids),
    },
  });
  const job = { ...checkpoints.job, slot };
  try {
    if (!(await closeIfLanded(runtime, job, id))) {
      await site.assertFit(step.run);
      // What this workspace holds of the session may be from before another worker had it.
      forgetWorkspace((await runtime.workspace(slot, readConfig(repository.dir))).work);
      const seat = isStackable({ ...job, review: job.review || step.run.review })
        ? seatOf(step, id, company)
        : undefined;
      runtime.report(await runJob(runtime, { job, id, seat }));
    }
    held.delete(checkpoints);
    await escort.finish("close");
    end("ended", escort.cost);
  } catch (error) {
    held.delete(checkpoints);
    await escort.finish("save");
    if (!(error instanceof HandOver)) result.halt ??= haltOf(error, site.host);
    end(error instanceof HandOver ? NEXT[error.to] : "ended", escort.cost);
  }
}

function seatOf({ task }: Step, id: string, company: Company): Seat {
  return {
    hasCompany: () => true,
    expectsMore: () => false,
    queueUp: () => (task.kind === "land" ? company.arrive(id) : Promise.reject(new HandOver("landing"))),
    leave: () => {},
    regain: () => Promise.reject(new HandOver("session")),
  };
}
