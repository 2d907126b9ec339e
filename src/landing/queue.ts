import { Condition } from "../checks/waiting.ts";
import type { Repository } from "../repo/repository.ts";
import { isStackable, type Outcome } from "../session/job.ts";
import { type Conflict, land, type Replay } from "./land.ts";
import type { Entry } from "./stack.ts";

/** Work in the queue. */
export interface Ticket extends Entry {
  repository: Repository;
  replay: Replay;
  /** About how long its replay takes, which is also how long it is worth waiting for company. */
  replayMs: number;
  /** Whether more work may join the `queued` soon. */
  expectsMore(queued: number): boolean;
}

interface Waiting {
  ticket: Ticket;
  resolve(result: Outcome | Conflict): void;
  reject(error: unknown): void;
}

/** Landings take turns, in the order of arrival. Work that is ready together is stacked, and shares one replay. */
export class MergeQueue {
  #waiting: Waiting[] = [];
  #isLanding = false;
  readonly #changed = new Condition();

  land(ticket: Ticket): Promise<Outcome | Conflict> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ ticket, resolve, reject });
      this.#changed.notify();
      if (!this.#isLanding) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#isLanding = true;
    for (let first = this.#waiting[0]; first; first = this.#waiting[0]) {
      const { ticket } = first;
      if (ticket.offer.verdict?.deferred)
        await this.#changed.until(() => !ticket.expectsMore(this.#waiting.length), ticket.replayMs);
      const others = this.#waiting.slice(1).filter((other) => goTogether(ticket, other.ticket));
      const batch = [first, ...others];
      const done = new Set<Waiting>();
      try {
        const results = await land(ticket.repository, [ticket, ...others.map(({ ticket }) => ticket)], ticket.replay);
        for (const one of batch) {
          const result = results.get(one.ticket);
          if (!result) continue;
          done.add(one);
          one.resolve(result);
        }
      } catch (error) {
        // The others try again. If it was no fault of the first one's, they meet it themselves.
        done.add(first);
        first.reject(error);
      }
      this.#waiting = this.#waiting.filter((one) => !done.has(one));
    }
    this.#isLanding = false;
  }
}

function goTogether(first: Ticket, other: Ticket): boolean {
  const [one, two] = [first.report().job, other.report().job];
  return isStackable(one) && isStackable(two) && first.repository.branch === other.repository.branch;
}
