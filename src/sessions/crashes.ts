import type { TraceEvent } from "../trace/events.ts";

/** How often in a row a session has died without getting further than it had been before. */
export function crashesInARow(events: readonly TraceEvent[]): number {
  let crashes = 0;
  // The gate and the landing start again after a crash, so only the first time at each of their stages is progress.
  let reached = new Set<string>();
  for (const event of events) {
    const stage = event.type === "gate_rule" ? `rule ${event.rule}` : event.type === "phase" && event.name;
    if (event.type === "session_resumed") crashes++;
    // It stopped in good order, so the next resume follows no crash.
    else if (event.type === "session_paused") crashes = -1;
    else if (event.type === "reply" || event.type === "tool_result") [crashes, reached] = [0, new Set()];
    else if (stage && !reached.has(stage)) [crashes, reached] = [0, reached.add(stage)];
  }
  return Math.max(crashes, 0);
}
