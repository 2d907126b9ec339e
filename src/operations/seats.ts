import { Condition } from "../checks/waiting.ts";
import type { Preview } from "../landing/stack.ts";
import type { Job } from "../session/job.ts";

/** A session's share in a run. */
export interface Seat {
  /** Whether other sessions are under way, with whose work its own might share a replay. */
  hasCompany(): boolean;
  /** Whether it is worth waiting for others to join the `queued`. */
  expectsMore(queued: number): boolean;
  /** Its work is ready. Settles once the sessions whose work its base holds have ended, and throws what paused one of them. */
  queueUp(): Promise<void>;
  /** While it only waits for a long replay, another session may begin: on top of `preview`, if there is one. */
  leave(preview?: Preview): void;
  /** Its model is to work again. */
  regain(): Promise<void>;
}

/** Thrown by a seat on a worker, where the next part of a session is another step of the fleet's. */
export class HandOver extends Error {
  constructor(readonly to: "landing" | "session") {
    super(`the ${to} goes on elsewhere`);
  }
}

interface Sitting {
  job: Job;
  /** Only one that is `working` or `landing` holds a seat. */
  state: "working" | "landing" | "away" | "returning";
  preview?: Preview;
  ended: Promise<unknown>;
}

/** The sessions of one `lha run`. At most `parallel` have a model at work, and as many again may wait to land. */
export class Seats {
  readonly #parallel: number;
  readonly #sessions = new Map<string, Sitting>();
  readonly #changed = new Condition();
  #changes = 0;

  constructor(parallel: number) {
    this.#parallel = parallel;
  }

  get jobs(): Job[] {
    return [...this.#sessions.values()].map(({ job }) => job);
  }

  /** Work that has come back goes before any that is new. */
  get hasRoom(): boolean {
    return this.#count("working", "landing", "returning") < this.#parallel && this.#sessions.size < 2 * this.#parallel;
  }

  get preview(): Preview | undefined {
    return [...this.#sessions.values()].findLast(({ preview }) => preview)?.preview;
  }

  /** Call it before looking for work. What it gives settles once a session has ended or left its seat since. */
  watch(): () => Promise<unknown> {
    const seen = this.#changes;
    return () => this.#changed.until(() => this.#changes > seen, Number.POSITIVE_INFINITY);
  }

  /** Gives what `work` gives, once its seat is free again. */
  run(id: string, job: Job, work: (seat: Seat) => Promise<unknown>): Promise<unknown> {
    const beneath = "ahead" in job ? (job.ahead?.sessions ?? []) : [];
    const earlier = beneath.flatMap((session) => this.#sessions.get(session)?.ended ?? []);
    const sitting: Sitting = { job, state: "returning", ended: Promise.resolve() };
    const become = (state: Sitting["state"], preview?: Preview): void => {
      Object.assign(sitting, { state, preview });
      this.#note();
    };
    const seat: Seat = {
      hasCompany: () => this.#parallel > 1 && this.#sessions.size > 1,
      expectsMore: (queued) => queued < this.#parallel && this.#count("working", "returning") > 0,
      queueUp: async () => {
        become(beneath.some((session) => this.#sessions.has(session)) ? "away" : "landing");
        await Promise.all(earlier);
      },
      leave: (preview) => become("away", preview),
      regain: async () => {
        become("returning");
        while (this.#count("working", "landing") >= this.#parallel) await this.watch()();
        become("working");
      },
    };
    this.#sessions.set(id, sitting);
    // Work may have come back, and taken the seat, while this job was being sought.
    sitting.ended = seat.regain().then(() => work(seat));
    return sitting.ended.finally(() => {
      this.#sessions.delete(id);
      this.#note();
    });
  }

  #count(...states: Sitting["state"][]): number {
    return [...this.#sessions.values()].filter(({ state }) => states.includes(state)).length;
  }

  #note(): void {
    this.#changes++;
    this.#changed.notify();
  }
}
