import { join } from "node:path";
import { lockOwner } from "../platform/lock.ts";
import type { SessionKind } from "../trace/events.ts";
import { listTraces } from "../trace/read.ts";
import { endOf, eventsOf, startOf } from "../trace/skim.ts";
import { type Spend, spendOf } from "../trace/spend.ts";
import { FILES } from "./layout.ts";
import type { Project } from "./project.ts";
import { Spending } from "./spending.ts";

/** A session whose trace has no end: it is at work, was paused, or was killed. */
export interface UnfinishedSession {
  id: string;
  kind: SessionKind;
  title: string;
  feature?: string;
  running: boolean;
  /** Why it was paused. A session that was killed had no time to say. */
  reason?: string;
  spend: Spend;
}

/** Reads only the traces that no final record speaks for, so the cost does not grow with the project's age. */
export function findUnfinished({ dir, records }: Project): UnfinishedSession[] {
  const traces = join(dir, FILES.traces);
  const settled = new Set(records.filter(({ outcome }) => outcome !== "interrupted").map(({ id }) => id));
  return listTraces(traces).flatMap((id) => {
    const start = settled.has(id) || endOf(traces, id) ? undefined : startOf(traces, id);
    if (!start) return [];
    const pauses = eventsOf(traces, id, "session_paused");
    const resumed = eventsOf(traces, id, "session_resumed").at(-1)?.t ?? 0;
    const reason = pauses.findLast(({ t }) => t >= resumed)?.reason;
    const { kind, title, feature } = start;
    const held = lockOwner(join(dir, kind === "add" ? FILES.addLock : FILES.lock)) !== undefined;
    const spend = spendOf(eventsOf(traces, id, "reply"));
    return { id, kind, title, feature, running: held && reason === undefined, reason, spend };
  });
}

/** All that the project has cost. */
export function totalSpend({ records }: Project, unfinished: readonly UnfinishedSession[]): Spend {
  const spending = new Spending();
  spending.countRecords(records);
  for (const { id, spend } of unfinished) spending.count(id, spend);
  return spending.total();
}
