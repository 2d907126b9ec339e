import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { TraceEvent } from "../../trace/events.ts";
import { readTrace, traceFile } from "../../trace/read.ts";

const POLL_MS = 250;

/** A session's events so far, then each new one, until it ends or pauses, or nothing is running it any more. */
export async function* followTrace(
  tracesDir: string,
  session: string,
  isRunning: () => boolean,
): AsyncGenerator<TraceEvent> {
  let events: TraceEvent[] = [];
  for (let known = -1; ; await sleep(POLL_MS)) {
    // Asked before the reading, so that the last words of a process that has just ended are not missed.
    const running = isRunning();
    const size = statSync(traceFile(tracesDir, session), { throwIfNoEntry: false })?.size;
    if (size === undefined) return;
    if (size !== known) {
      const told = events.length;
      [known, events] = [size, readTrace(tracesDir, session)];
      yield* events.slice(told);
    }
    if (!running || stateOf(events) !== "open") return;
  }
}

/** An `open` session is running, or was killed. */
export function stateOf(events: readonly TraceEvent[]): "finished" | "paused" | "open" {
  const last = events.findLast((event) => event.type.startsWith("session_"))?.type;
  return last === "session_finished" ? "finished" : last === "session_paused" ? "paused" : "open";
}
