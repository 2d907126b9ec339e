import { setTimeout as sleep } from "node:timers/promises";

/** How work is ended from outside. Each signal's reason is the `LhaError` to throw. */
export interface Stop {
  /** Stop before the next request or tool. */
  soon: AbortSignal;
  /** Abort what is running. */
  now: AbortSignal;
  /** When `soon` will come by itself, in milliseconds since 1970. A usage limit that resets before then is waited out. */
  deadline?: number;
}

export const RESUME = "Any session that was under way is kept. Run the same command to go on.";

export function throwIfStopped(stop: Stop): void {
  stop.now.throwIfAborted();
  stop.soon.throwIfAborted();
}

/** Waits, unless either signal comes first. */
export async function pause(ms: number, stop: Stop): Promise<void> {
  await sleep(ms, undefined, { signal: AbortSignal.any([stop.soon, stop.now]) }).catch(() => {});
  throwIfStopped(stop);
}
