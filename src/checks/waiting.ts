import { setTimeout as sleep } from "node:timers/promises";
import { stepClockMs } from "../platform/time.ts";
import { StepFailure } from "./result.ts";

export interface WaitOptions {
  timeoutMs: number;
  signal: AbortSignal;
  /** Throws if there is no point in waiting on. */
  assertSound(): void;
  /** Told, again and again, of a wait that has lasted `ms` and goes on. */
  overdue?: { ms: number; notify(): void };
}

/** A time limit passed. */
export class TimedOut extends Error {}

const FIRST_PAUSE_MS = 5;
const LONGEST_PAUSE_MS = 100;
const HOLD_PAUSE_MS = 20;

/** Tries until `attempt` throws no StepFailure. The last try starts after the deadline, however slow the machine. */
export async function eventually<T>(
  attempt: () => Promise<T>,
  { timeoutMs, signal, assertSound, overdue }: WaitOptions,
): Promise<T> {
  const start = stepClockMs();
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS)) {
    const waited = stepClockMs() - start;
    const last = waited >= timeoutMs;
    try {
      return await attempt();
    } catch (error) {
      if (last || !(error instanceof StepFailure)) throw error;
    }
    assertSound();
    if (overdue && waited > overdue.ms) overdue.notify();
    await sleep(pause, undefined, { signal });
  }
}

/** Fails as soon as `attempt` does, within `ms`. */
export async function throughout(ms: number, attempt: () => Promise<void>, options: WaitOptions): Promise<void> {
  const start = stepClockMs();
  while (stepClockMs() - start < ms) {
    await sleep(HOLD_PAUSE_MS, undefined, { signal: options.signal });
    options.assertSound();
    await attempt().catch((error) => {
      if (error instanceof PageNotReady) return eventually(attempt, options);
      if (!(error instanceof StepFailure)) throw error;
      throw new StepFailure(`it held for only ${Math.round(stepClockMs() - start)} ms: ${error.message}`);
    });
  }
}

/** The page was between two documents, so nothing could be said of it. */
export class PageNotReady extends StepFailure {}

/** Gives up on `work`, which goes on unheard, after `ms` or on an abort. */
export function within<T>(ms: number, work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => end(() => reject(signal?.reason));
    const deadline = stepClockMs() + ms;
    const expire = (): void => {
      const left = deadline - stepClockMs();
      if (left > 0) timer = setTimeout(expire, left);
      else end(() => reject(new TimedOut(`no answer in ${ms} ms`)));
    };
    let timer = setTimeout(expire, ms);
    const end = (settle: () => void): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      settle();
    };
    signal?.addEventListener("abort", abort);
    if (signal?.aborted) abort();
    work.then(
      (value) => end(() => resolve(value)),
      (error) => end(() => reject(error)),
    );
  });
}

/** Waits for a state that events bring about. Whoever changes that state calls `notify`. */
export class Condition {
  #waiting: (() => void)[] = [];

  notify(): void {
    for (const wake of this.#waiting.splice(0)) wake();
  }

  /** Whether `test` came true within `ms`. It is also tried now and then, as it may depend on the time. */
  async until(test: () => boolean, ms: number): Promise<boolean> {
    const deadline = stepClockMs() + ms;
    while (!test()) {
      if (stepClockMs() >= deadline) return false;
      await within(LONGEST_PAUSE_MS, new Promise<void>((wake) => this.#waiting.push(wake))).catch(() => {});
    }
    return true;
  }
}
