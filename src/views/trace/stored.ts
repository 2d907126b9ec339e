import { existsSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { LhaError } from "../../platform/errors.ts";
import { dollars, oneLine } from "../../platform/text.ts";
import type { TraceEvent } from "../../trace/events.ts";
import { endOf, listTraces, readTrace, startOf, traceFile } from "../../trace/read.ts";
import { titleOf } from "../activity.ts";

const POLL_MS = 250;
const LIST_HINT = "`lha trace --list` shows the sessions that have a trace.";
const WHY_NONE = "Traces stay on the machine that ran the session, and old ones are pruned.";

export interface TraceSummary {
  session: string;
  feature?: string;
  title: string;
  outcome: string;
  cost_usd?: number;
}

/** The session that `name` stands for: its id, a feature's id (the latest session), or a unique start or end of an id. */
export function chooseTrace(tracesDir: string, name: string | undefined): string {
  const sessions = storedTraces(tracesDir);
  const last = sessions.at(-1);
  if (last === undefined) {
    throw new LhaError("this project has no traces", `${WHY_NONE} \`lha code\` starts a session.`);
  }
  if (name === undefined) return last;
  if (sessions.includes(name)) return name;
  const ofFeature = sessions.findLast((id) => startOf(tracesDir, id)?.feature?.toLowerCase() === name.toLowerCase());
  if (ofFeature) return ofFeature;
  const [match, ...others] = sessions.filter((id) => id.startsWith(name) || id.endsWith(name));
  if (match === undefined)
    throw new LhaError(`no trace of a session or feature "${oneLine(name)}"`, `${WHY_NONE} ${LIST_HINT}`);
  if (others.length === 0) return match;
  throw new LhaError(`"${oneLine(name)}" fits ${others.length + 1} sessions`, `Give more of the id. ${LIST_HINT}`);
}

export function summarizeTraces(tracesDir: string): TraceSummary[] {
  return storedTraces(tracesDir).map((session) => {
    const [start, end] = [startOf(tracesDir, session), endOf(tracesDir, session)];
    const outcome = end?.outcome ?? "unfinished";
    return { session, feature: start?.feature, title: start?.title ?? "", outcome, cost_usd: end?.cost_usd };
  });
}

export function summaryLine({ session, feature, title, outcome, cost_usd }: TraceSummary): string {
  const cost = cost_usd === undefined ? "" : dollars(cost_usd);
  const subject = oneLine(`${feature ?? ""} ${titleOf({ title, feature })}`, 80);
  return `${oneLine(session)}  ${oneLine(outcome).padEnd(10)} ${cost.padStart(7)}  ${subject}`;
}

/** A file browser may have left files of its own in the folder. */
export function storedTraces(tracesDir: string): string[] {
  return listTraces(tracesDir).filter((session) => existsSync(traceFile(tracesDir, session)));
}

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
