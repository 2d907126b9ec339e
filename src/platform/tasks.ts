import { setMaxListeners } from "node:events";

/**
 * Gives `work` a controller that aborts with `parent`, and at the latest when the work is over.
 * Not AbortSignal.any: on Node 20 each call leaves a reference on the parent, which may live for days.
 */
export async function withAbort<T>(
  parent: AbortSignal | undefined,
  work: (controller: AbortController) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const pass = (): void => controller.abort(parent?.reason);
  if (parent?.aborted) pass();
  parent?.addEventListener("abort", pass);
  try {
    return await work(controller);
  } finally {
    parent?.removeEventListener("abort", pass);
    controller.abort();
  }
}

/** Like `Promise.all`, but a failure is passed on only once all have ended, and so have cleaned up. */
export async function allEnded(tasks: readonly Promise<unknown>[]): Promise<void> {
  for (const end of await Promise.allSettled(tasks)) if (end.status === "rejected") throw end.reason;
}

/** Runs `count` copies of `work` at once. */
export function inWorkers(count: number, work: () => Promise<void>): Promise<void> {
  return allEnded(Array.from({ length: count }, work));
}

/** Stops waiting for `work`, which goes on, at an abort. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
