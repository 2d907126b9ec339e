import type { TraceEvent } from "../trace/events.ts";
import { addSpend, NO_SPEND, type Spend, spendOf } from "../trace/spend.ts";
import type { SessionRecord } from "./record.ts";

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

  /** Of two figures for one session, the later counts. */
  count(session: string, spend: Spend): void {
    if (spend.steps >= (this.#spend.get(session)?.steps ?? 0)) this.#spend.set(session, spend);
  }
}
