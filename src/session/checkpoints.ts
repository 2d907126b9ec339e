import { z } from "zod";
import { candidateSchema } from "../gate/candidate.ts";
import { plural } from "../platform/text.ts";
import { flakeSchema } from "../project/records.ts";
import type { TraceEvent } from "../trace/events.ts";
import type { Checkpoint } from "../trace/read.ts";
import type { Trace } from "../trace/trace.ts";
import { type Job, jobSchema } from "./job.ts";

// All that a resumed session reads from its trace, besides its conversations and its draft.

/** A job from format 1 names no branch, and is taken to have begun on `branch`. */
export function jobCheckpoint(branch: string): Checkpoint<Job> {
  return { key: "job", schema: z.preprocess((job) => ({ branch, ...Object(job) }), jobSchema) };
}

/** What the workspace was filled from, if not the job's base: a later commit, with the session's own work on top. */
export const START = {
  key: "start",
  schema: z.object({ base: z.string().optional(), carried: z.string().optional() }),
};

/** The `submit` calls that the gate has rejected. By id, so that one that is gated again after a crash counts once. */
export const REJECTED = { key: "rejected", schema: z.array(z.string()) };

/** Counts a rejection, and says what it leaves: more submissions, or a failed attempt. */
export function countRejection(trace: Trace, id: string, most: number): { isLast: boolean; text: string } {
  const rejected = new Set([...(trace.saved(REJECTED) ?? []), id]);
  trace.save(REJECTED, [...rejected]);
  const left = most - rejected.size;
  return left > 0
    ? { isLast: false, text: `You may submit ${plural(left, "more time")}.` }
    : { isLast: true, text: `The gate rejected the work ${plural(rejected.size, "time")}.` };
}

/** The `submit` call that got advice, which is given once. `pending` is its work, until the gate has seen that or later work. */
export const ADVISED = { key: "advised", schema: z.object({ call: z.string(), pending: candidateSchema.optional() }) };

export function settleAdvice(trace: Trace): void {
  const advised = trace.saved(ADVISED);
  if (advised?.pending) trace.save(ADVISED, { call: advised.call });
}

/** The checks that the gate has found flaky. */
export const FLAKY = { key: "flaky", schema: z.array(flakeSchema) };

/** What each reviewer was asked about, in the order of their conversations. */
export const REVIEWS = { key: "reviews", schema: z.array(z.string()) };

/** How often in a row a session has died without getting further than it had been before. */
export function crashesInARow(events: readonly TraceEvent[]): number {
  let crashes = 0;
  // The gate and the landing start again after a crash, so only the first time at each of their steps is progress.
  let reached = new Set<string>();
  for (const event of events) {
    const step = event.type === "gate_rule" ? `rule ${event.rule}` : event.type === "phase" && event.name;
    if (event.type === "session_resumed") crashes++;
    // It stopped in good order, so the next resume follows no crash.
    else if (event.type === "session_paused") crashes = -1;
    else if (event.type === "reply" || event.type === "tool_result") [crashes, reached] = [0, new Set()];
    else if (step && !reached.has(step)) [crashes, reached] = [0, reached.add(step)];
  }
  return Math.max(crashes, 0);
}
