import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { z } from "zod";
import { LhaError } from "../platform/errors.ts";
import { assertKnownFormat } from "../platform/json.ts";
import type { TraceEvent } from "./events.ts";

/** In format 1, a job names no branch and a candidate comes with no verdict. */
export const TRACE_FORMAT = 2;

const GIVE_UP = "Delete the trace's folder to give that session up. Work that has landed is not affected.";

/** The log of a session. Its images lie in the same folder. */
export function traceFile(tracesDir: string, session: string): string {
  return join(tracesDir, session, "trace.jsonl");
}

export function imageFile(tracesDir: string, session: string, file: string): string {
  return join(tracesDir, session, file);
}

/** The sessions that have a trace, oldest first: their ids begin with the time. */
export function listTraces(tracesDir: string): string[] {
  if (!existsSync(tracesDir)) return [];
  return readdirSync(tracesDir)
    .filter((session) => !session.startsWith("."))
    .sort();
}

/** A session's events. A last line without its line feed was torn by a crash, or is being written, and is left out. */
export function readTrace(tracesDir: string, session: string): TraceEvent[] {
  const file = traceFile(tracesDir, session);
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
  const [header, ...events] = lines.map((line, index): unknown => {
    try {
      return JSON.parse(line);
    } catch {
      throw new LhaError(`${file}:${index + 1}: this line of the trace is damaged`, GIVE_UP);
    }
  });
  assertKnownFormat(file, header, TRACE_FORMAT);
  return events as TraceEvent[];
}

/** Something that a resumed session must know beyond its conversations. */
export interface Checkpoint<T> {
  key: string;
  schema: z.ZodType<T>;
}

/** The value that was saved last. */
export function readCheckpoint<T>(events: readonly TraceEvent[], checkpoint: Checkpoint<T>): T | undefined {
  const event = events.findLast((event) => event.type === "checkpoint" && event.key === checkpoint.key);
  return event?.type === "checkpoint" ? parseSaved(event.session, checkpoint, event.value) : undefined;
}

export function parseSaved<T>(session: string, { key, schema }: Checkpoint<T>, value: unknown): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new LhaError(`the trace of session ${session} holds a damaged "${key}"`, GIVE_UP);
}
