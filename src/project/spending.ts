import { join } from "node:path";
import { Exit, LhaError } from "../platform/errors.ts";
import { lockOwner } from "../platform/lock.ts";
import { dollars } from "../platform/text.ts";
import type { SessionKind, TraceEvent } from "../trace/events.ts";
import { endOf, eventsOf, listTraces, startOf } from "../trace/read.ts";
import { addSpend, NO_SPEND, type Spend, spendOf } from "../trace/spend.ts";
import type { Config } from "./config.ts";
import { FILES } from "./layout.ts";
import type { Project } from "./project.ts";
import type { SessionRecord } from "./records.ts";

/** The project's spend by session. A killed or running session has spent more than any record says, so traces count too. */
export class Spending {
  readonly #spend = new Map<string, Spend>();

  countRecords(records: readonly SessionRecord[]): void {
    for (const record of records) this.count(record.id, record);
  }

  countTrace(session: string, events: readonly TraceEvent[]): void {
    this.count(session, spendOf(events));
  }

  total(exceptSession?: string): Spend {
    let sum = NO_SPEND;
    for (const [session, spend] of this.#spend) if (session !== exceptSession) sum = addSpend(sum, spend);
    return sum;
  }

  sessions(): { id: string; spend: Spend }[] {
    return Array.from(this.#spend, ([id, spend]) => ({ id, spend }));
  }

  /** Of two figures for one session, the later counts. */
  count(session: string, spend: Spend): void {
    if (spend.steps >= (this.#spend.get(session)?.steps ?? 0)) this.#spend.set(session, spend);
  }
}

/**
 * `lha add` may work beside a run, as another process. Gives what counts the spend of that other side up to now, for a
 * session of this `kind` to call before each request.
 */
export function followNeighbours(spending: Spending, traces: string, kind: SessionKind): () => void {
  const counted = new Set(listTraces(traces).filter((id) => endOf(traces, id)));
  return () => {
    for (const id of listTraces(traces).filter((id) => !counted.has(id))) {
      const start = startOf(traces, id);
      if (!start) continue;
      const isNeighbour = (start.kind === "add") !== (kind === "add");
      if (!isNeighbour || endOf(traces, id)) counted.add(id);
      if (isNeighbour) spending.count(id, spendOf(eventsOf(traces, id, "reply")));
    }
  };
}

/** Throws once the project has cost all that it may. */
export function assertBudget(spend: Spend, limits: Config["limits"]): void {
  if (spend.cost_usd >= limits.project_usd) {
    const more = Math.ceil(spend.cost_usd + Math.max(limits.project_usd / 2, 1));
    throw new LhaError(
      `the project's budget of ${dollars(limits.project_usd)} is spent (${dollars(spend.cost_usd)} so far)`,
      `Nothing is lost. To go on, raise the total: lha run --budget ${more}`,
      Exit.budgetSpent,
    );
  }
  if (spend.unpriced_tokens >= limits.project_tokens) {
    throw new LhaError(
      `the project's budget of ${describeTokens(limits.project_tokens)} for models with no known price is spent`,
      "Nothing is lost. To go on, raise limits.project_tokens in .lha/config.json, then: lha run",
      Exit.budgetSpent,
    );
  }
}

export function describeTokens(count: number): string {
  return `${count.toLocaleString("en-US")} tokens`;
}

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

export function findUnfinished({ dir, records }: Project): UnfinishedSession[] {
  return findUnsettled(dir, settledIds(records));
}

/** The sessions that have a final record. */
export function settledIds(records: readonly SessionRecord[]): string[] {
  return records.filter(({ outcome }) => outcome !== "interrupted").map(({ id }) => id);
}

/** Reads only the traces that no final record speaks for, so the cost does not grow with the project's age. */
export function findUnsettled(dir: string, settled: readonly string[]): UnfinishedSession[] {
  const traces = join(dir, FILES.traces);
  const known = new Set(settled);
  const unknown = listTraces(traces).filter((id) => !known.has(id));
  return unknown.flatMap((id) => {
    const start = endOf(traces, id) ? undefined : startOf(traces, id);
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

/** The records' spend, in their order. No trace can add to those before the first interrupted one, so they are summed. */
export function spendBySession(records: readonly SessionRecord[]): { id: string; spend: Spend }[] {
  const spending = new Spending();
  spending.countRecords(records);
  const sessions = spending.sessions();
  const firstOpen = records.find(({ outcome }) => outcome === "interrupted")?.id;
  const open = firstOpen === undefined ? [] : sessions.splice(sessions.findIndex(({ id }) => id === firstOpen));
  const earlier = { id: "", spend: sessions.reduce((sum, { spend }) => addSpend(sum, spend), NO_SPEND) };
  // Adding leaves out the rest of each record.
  return [earlier, ...open.map(({ id, spend }) => ({ id, spend: addSpend(NO_SPEND, spend) }))];
}
