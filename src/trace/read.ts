import { closeSync, existsSync, fstatSync, openSync, readdirSync, readFileSync, readSync } from "node:fs";
import { join } from "node:path";
import type { z } from "zod";
import { isMissing, LhaError } from "../platform/errors.ts";
import { assertKnownFormat } from "../platform/json.ts";
import type { EventBody, EventOf, TraceEvent } from "./events.ts";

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

// For work over hundreds of traces, the rest parse only the lines that they need, and a damaged line is no match.

/** `session_started` is among the first few events, and `session_finished` among the last. */
const EDGE_BYTES = 64 * 1024;

export function startOf(tracesDir: string, session: string): EventOf<"session_started"> | undefined {
  return matching(readBytes(tracesDir, session, 0, EDGE_BYTES), "session_started")[0];
}

export function endOf(tracesDir: string, session: string): EventOf<"session_finished"> | undefined {
  const within = (bytes: number) => matching(readBytes(tracesDir, session, -bytes), "session_finished").at(-1);
  return within(EDGE_BYTES / 16) ?? within(EDGE_BYTES * 16);
}

export function eventsOf<Type extends EventBody["type"]>(
  tracesDir: string,
  session: string,
  type: Type,
): EventOf<Type>[] {
  return matching(readBytes(tracesDir, session, 0), type);
}

/** The trace's bytes from `start`, which counts from the end if negative. A missing trace has none. */
function readBytes(tracesDir: string, session: string, start: number, max = Number.POSITIVE_INFINITY): Buffer {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(traceFile(tracesDir, session), "r");
    const { size } = fstatSync(descriptor);
    const from = start < 0 ? Math.max(0, size + start) : Math.min(start, size);
    const bytes = Buffer.allocUnsafe(Math.min(size - from, max));
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, from));
  } catch (error) {
    if (isMissing(error)) return Buffer.alloc(0);
    throw error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function matching<Type extends EventBody["type"]>(bytes: Buffer, type: Type): EventOf<Type>[] {
  const mark = `"type":"${type}"`;
  const events: EventOf<Type>[] = [];
  for (let at = bytes.indexOf(mark); at >= 0; ) {
    const end = bytes.indexOf("\n", at);
    if (end < 0) break;
    try {
      const event = JSON.parse(bytes.toString("utf8", bytes.lastIndexOf("\n", at) + 1, end)) as EventOf<Type>;
      if (event.type === type) events.push(event);
    } catch {
      // The bytes may begin in the middle of a line.
    }
    at = bytes.indexOf(mark, end);
  }
  return events;
}
