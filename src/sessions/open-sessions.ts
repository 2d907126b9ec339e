import type { SessionRecord } from "../project/records.ts";
import { listTraces, readTrace } from "../trace/read.ts";
import { endOf } from "../trace/skim.ts";
import { Trace } from "../trace/trace.ts";
import type { Job } from "./job.ts";
import type { Services } from "./services.ts";

export interface OpenSession {
  id: string;
  job: Job;
}

/**
 * The interrupted sessions that `wanted` accepts, oldest first. Counts their spend, and closes the trace of any that
 * was killed just after it had landed.
 */
export function findOpenSessions(
  services: Services,
  records: readonly SessionRecord[],
  wanted: (job: Job) => boolean,
): OpenSession[] {
  const landed = new Map(records.filter(({ outcome }) => outcome !== "interrupted").map((one) => [one.id, one]));
  services.spending.countRecords(records);
  return listTraces(services.tracesDir).flatMap((id) => {
    const events = endOf(services.tracesDir, id) ? [] : readTrace(services.tracesDir, id);
    const saved = events.find((event) => event.type === "checkpoint" && event.key === "job");
    if (saved?.type !== "checkpoint") return [];
    services.spending.countTrace(id, events);
    const job = saved.value as Job;
    const record = landed.get(id);
    if (!wanted(job)) return [];
    if (!record) return [{ id, job }];
    const { outcome, summary, cost_usd } = record;
    const trace = new Trace(services.tracesDir, id, { secrets: [], listener: () => {} });
    trace.emit({ type: "session_finished", outcome, message: summary, cost_usd });
    return [];
  });
}
