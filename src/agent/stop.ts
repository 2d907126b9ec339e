/** How work is ended from outside. Each signal's reason is the `LhaError` to throw. */
export interface Stop {
  /** Stop before the next request or tool. */
  soon: AbortSignal;
  /** Abort what is running. */
  now: AbortSignal;
}

export const RESUME = "Any session that was under way is kept. Run the same command to go on.";

export function throwIfStopped(stop: Stop): void {
  stop.now.throwIfAborted();
  stop.soon.throwIfAborted();
}

/** Waits, unless either signal comes first. */
export async function pause(ms: number, stop: Stop): Promise<void> {
  throwIfStopped(stop);
  await new Promise<void>((resolve) => {
    const signals = [stop.soon, stop.now];
    const wake = (): void => {
      clearTimeout(timer);
      for (const signal of signals) signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    for (const signal of signals) signal.addEventListener("abort", wake);
  });
  throwIfStopped(stop);
}
