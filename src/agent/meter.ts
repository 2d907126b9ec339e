import { dollars, plural } from "../platform/text.ts";
import { awakeMs } from "../platform/time.ts";
import type { Config } from "../project/config.ts";
import { assertBudget, describeTokens } from "../project/spending.ts";
import { addSpend, NO_SPEND, type Spend, spendOf } from "../trace/spend.ts";
import type { Trace } from "../trace/trace.ts";

type Limits = Config["limits"];

/** The share of a limit that is left for wrapping up, and for the review after it. */
const RESERVE = 0.2;
/** A reply that is under way when time is up may go on to this share of the limit. */
const OVERTIME = 1.1;
/** What a review may take whatever the session has used: this share of each limit, and enough steps to look around. */
const REVIEW = { share: 0.2, steps: 10 };

interface Gauge {
  setting: keyof Limits & `session_${string}`;
  used: number;
  limit: number;
  /** About what one more step takes. */
  stride: number;
  show(amount: number): string;
}

/** Holds all agents of a session to its limits. It counts from the trace, so the limits hold over a resume. */
export class Meter {
  readonly #trace: Trace;
  readonly #limits: Limits;
  readonly #elsewhere: () => Spend;
  #reviewer: string | undefined;
  #read = 0;
  #spend = NO_SPEND;
  #lastReply = NO_SPEND;
  #broken = 0;
  #clockMs: number;
  /** When the clock was last read. It starts with the first request. */
  #clockedAt: number | undefined;
  #holds = 0;
  #inFlight = 0;

  /** `elsewhere` gives the project's spend outside this session. */
  constructor(trace: Trace, limits: Limits, elsewhere: () => Spend) {
    this.#trace = trace;
    this.#limits = limits;
    this.#elsewhere = elsewhere;
    this.#clockMs = trace.events.reduce((ms, event) => ("clock_ms" in event ? (event.clock_ms ?? ms) : ms), 0);
  }

  /** The meter of the reviewer whose conversation is `agent`. It is off the clock, and has an allowance of its own. */
  forReviewer(agent: string): Meter {
    const meter = new Meter(this.#trace, this.#limits, this.#elsewhere);
    meter.#reviewer = agent;
    meter.#holds = 1;
    return meter;
  }

  async offTheClock<T>(work: () => Promise<T>): Promise<T> {
    this.clockMs();
    this.#holds++;
    try {
      return await work();
    } finally {
      this.clockMs();
      this.#holds--;
    }
  }

  /**
   * Runs one request. It holds a step, so that agents that run at once cannot all take the last one, and its signal
   * aborts with `now`, or when a reply that will not end has outlasted the session's time.
   */
  async during<T>(now: AbortSignal, request: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    const watch = setInterval(() => this.#minutes() > this.#limits.session_minutes * OVERTIME && abort(), 1000);
    now.addEventListener("abort", abort);
    if (now.aborted) abort();
    this.#inFlight++;
    try {
      return await request(controller.signal);
    } finally {
      this.#inFlight--;
      now.removeEventListener("abort", abort);
      clearInterval(watch);
    }
  }

  /** The session's working time so far. */
  clockMs(): number {
    if (this.#clockedAt !== undefined) {
      const now = awakeMs();
      if (this.#holds === 0) this.#clockMs += now - this.#clockedAt;
      this.#clockedAt = now;
    }
    return Math.round(this.#clockMs);
  }

  /** What the session has spent. */
  spend(): Spend {
    for (const event of this.#trace.events.slice(this.#read)) {
      if (event.type !== "reply") continue;
      this.#lastReply = spendOf([event]);
      this.#spend = addSpend(this.#spend, this.#lastReply);
      if (event.stop_reason === "broken") this.#broken++;
    }
    this.#read = this.#trace.events.length;
    return this.#spend;
  }

  /** The session's limit that forbids another request, if one does. A spent project budget is thrown. */
  limitReached(): string | undefined {
    this.#clockedAt ??= awakeMs();
    assertBudget(addSpend(this.#elsewhere(), this.spend()), this.#limits);
    const gauge = this.#gauges().find(({ used, limit }) => used >= limit);
    return gauge && `the session reached its limit of ${gauge.show(this.#limits[gauge.setting])} (${gauge.setting})`;
  }

  /** Why an outside agent that has been silent for so long must be cut off, if it must. This binds a reviewer too. */
  overtime(silentMs: number): string | undefined {
    const { session_minutes } = this.#limits;
    if (Math.max(this.#minutes(), silentMs / 60_000) <= session_minutes * OVERTIME) return undefined;
    return `the session reached its limit of ${showMinutes(session_minutes)} (session_minutes)`;
  }

  /** What is left of a limit that is near, if one is. */
  limitNear(): string | undefined {
    for (const { used, limit, stride, show } of this.#gauges()) {
      if (used > 0 && limit - used <= Math.max(limit * RESERVE, 2 * stride)) return show(limit - used);
    }
    return undefined;
  }

  /** A reviewer at the gate is not held to a clock that stands still. */
  #minutes(): number {
    return this.#holds > 0 ? 0 : this.clockMs() / 60_000;
  }

  #gauges(): Gauge[] {
    const { cost_usd, unpriced_tokens, steps } = this.spend();
    // A stream that broke is the service's fault, and uses up no step.
    const taken = steps - this.#broken + this.#inFlight;
    const own =
      this.#reviewer &&
      spendOf(this.#trace.events.filter((event) => "agent" in event && event.agent === this.#reviewer));
    const gauge = (setting: Gauge["setting"], field: Exclude<keyof Spend, "usage">, used: number, least = 0) => {
      const set = this.#limits[setting];
      const limit = own ? Math.max(set, used - own[field] + Math.max(set * REVIEW.share, least)) : set;
      return { setting, used, limit, stride: this.#lastReply[field] };
    };
    return [
      { ...gauge("session_usd", "cost_usd", cost_usd), show: dollars },
      { ...gauge("session_tokens", "unpriced_tokens", unpriced_tokens), show: describeTokens },
      { ...gauge("session_steps", "steps", taken, REVIEW.steps), stride: 1, show: (n) => plural(Math.ceil(n), "step") },
      {
        setting: "session_minutes",
        used: this.#minutes(),
        limit: this.#limits.session_minutes,
        stride: 0,
        show: showMinutes,
      },
    ];
  }
}

function showMinutes(minutes: number): string {
  return plural(Number(minutes.toPrecision(2)), "minute");
}
