import { commitFiles, opening, readJobs, unpackTrace } from "../../fleet/checkpoints.ts";
import { type Cost, type Run, type StepResult, type Task, totalOf } from "../../fleet/protocol.ts";
import type { Move } from "../../fleet/refs.ts";
import { withScratch } from "../../repo/repository.ts";
import { worksAlone } from "../../scheduler/next-job.ts";
import { featureOf, type Job } from "../../session/job.ts";
import { readTrace } from "../../trace/read.ts";
import { newSessionId } from "../../trace/trace.ts";
import type { Runtime } from "../runtime.ts";
import { readTip, schedule } from "../schedule.ts";
import { haltOf, type Site } from "./site.ts";

const KEPT_TRACES = 200;
/** So that the first sessions begin while the rest are being chosen. */
const MOST_AT_ONCE = 4;

/** Finds up to `room` sessions for the run: those that lie open on the remote, and then new ones. */
export async function scheduleOnSite(
  site: Site,
  run: Run,
  { known, room }: Extract<Task, { kind: "schedule" }>,
  signal: AbortSignal,
): Promise<StepResult> {
  const { refs } = site.clone;
  const runtime = site.runtime(run, { stop: { soon: signal, now: signal } });
  const { repository, spending } = runtime;
  // Read first: the push below fails if any other scheduler has opened a session since.
  const turn = (await refs.read("turn")).get("last");
  const open = await refs.read("open");
  const jobs = await readJobs(repository, [...open.values()]);
  const busy = new Map([...open.keys()].map((id, at) => [id, jobs[at] as Job]));
  const strays = [...open].filter(([id]) => !known.includes(id));
  for (const [id, commit] of strays) await countTrace(runtime, id, commit);
  spending.countRecords((await readTip(runtime)).project.records);

  const chosen = strays.slice(0, room).map(([id]) => id);
  const moves: Move[] = [];
  let halt: StepResult["halt"];
  try {
    await site.assertFit(run);
    while (chosen.length < room && moves.length < MOST_AT_ONCE && ![...busy.values()].some(worksAlone)) {
      const job = await schedule(runtime, [...busy.values()]);
      if (!job) break;
      const id = newSessionId();
      busy.set(id, job);
      chosen.push(id);
      moves.push(await opening(refs, id, job));
    }
  } catch (error) {
    signal.throwIfAborted();
    halt = haltOf(error, site.host);
  }
  if (moves.length > 0) {
    const next = { ref: refs.name("turn"), from: turn, to: await commitFiles(refs.repo, new Map(), []) };
    const old = [...(await refs.list("ended"))]
      .slice(0, -KEPT_TRACES)
      .map(([id, from]) => ({ ref: refs.name("ended", id), from }));
    if ((await refs.push([next, ...moves, ...old.slice(0, 100)])).length > 0)
      throw new Error("another scheduler was quicker");
  }

  const all = spending.sessions();
  const costOf = (wanted: (id: string) => boolean): Cost =>
    totalOf(all.filter(({ id }) => wanted(id)).map(({ spend }) => spend));
  const sessions = chosen.map((id) => {
    const job = busy.get(id) as Job;
    return [id, { state: "due", subject: featureOf(job)?.id ?? job.role, cost: costOf((other) => other === id) }];
  });
  return {
    sessions: Object.fromEntries(sessions),
    settled: costOf((id) => !known.includes(id) && !chosen.includes(id)),
    halt,
  };
}

function countTrace({ repository, spending }: Runtime, id: string, checkpoint: string): Promise<void> {
  return withScratch(repository, async (folder) => {
    await unpackTrace(repository, checkpoint, folder, id);
    spending.countTrace(id, readTrace(folder, id));
  });
}
