import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { packagePath } from "../../platform/paths.ts";
import type { SourceText, Window } from "./windows.worker.ts";

const FILE_MS = 5000;
const LEAST_LENGTH = 100;

let worker: Worker | undefined;

/**
 * Tokenises on a thread of its own, which holds up no running check and can be stopped inside a regular expression.
 * A file that takes too long has no windows. Calls must not overlap.
 */
export async function windowsOf(source: SourceText): Promise<Window[]> {
  // Too short to hold a clone, so the smallest projects never start the thread.
  if (source.text.length < LEAST_LENGTH) return [];
  worker ??= new Worker(packagePath("dist/windows.worker.js"), { execArgv: [], env: {} }).on("error", () => {});
  const thread = worker;
  const signal = AbortSignal.timeout(FILE_MS);
  thread.ref();
  thread.postMessage(source);
  try {
    const [windows] = (await once(thread, "message", { signal })) as [Window[]];
    return windows;
  } catch (error) {
    worker = undefined;
    await thread.terminate();
    if (signal.aborted) return [];
    throw error;
  } finally {
    thread.unref();
  }
}
