import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { z } from "zod";
import { LhaError } from "../platform/errors.ts";
import { readUserText } from "../platform/files.ts";
import { assertKnownFormat, parseStrictJson } from "../platform/json.ts";
import { PromptCache, prefixKeys } from "./cache.ts";
import { type Endpoint, STREAM_HEADERS, sendError, serveMessages, streamOf } from "./endpoint.ts";
import type { WrittenReply } from "./reply-format.ts";
import { type RequestRole, roleOf } from "./wire.ts";

const RECORDING_FORMAT = 1;
const MAX_BYTES = 200e6;

const headerSchema = z.object({ format: z.literal(RECORDING_FORMAT), kind: z.literal("recording") });
const replySchema = z.object({
  role: z.string(),
  text: z.string().default(""),
  calls: z.array(z.object({ name: z.string(), input: z.record(z.string(), z.unknown()) })).default([]),
});

/** Serves a recording's replies, in order for each role. What a request says plays no part. */
export async function serveRecording(file: string): Promise<Endpoint> {
  const text = readUserText(file, MAX_BYTES, file);
  if (text === undefined)
    throw new LhaError(`${file}: no such recording`, "Make one with: lha relay DIR --record FILE");
  const left = parseRecording(file, text);
  const cache = new PromptCache();
  let last: { key: string | undefined; reply: WrittenReply } | undefined;

  return serveMessages(async (request, response) => {
    const role = roleOf(request);
    const key = prefixKeys(request).at(-1);
    // The same request twice in a row is a retry, and must not use up a reply.
    if (!last || last.key !== key) {
      const index = left.findIndex((reply) => reply.role === role);
      const [reply] = index < 0 ? [] : left.splice(index, 1);
      if (!reply) {
        const message = `The recording has no more replies for the ${role}: this run took another course than the recorded one.`;
        return sendError(response.setHeader("x-should-retry", "false"), 410, "invalid_request_error", message);
      }
      last = { key, reply };
    }
    response.writeHead(200, STREAM_HEADERS).end(streamOf(last.reply, left.length, request, cache));
  });
}

/** Starts a recording, or goes on with one. It is JSON Lines: a header, then a reply a line. */
export function openRecording(file: string): (role: RequestRole, reply: WrittenReply) => void {
  const append = (value: object): void => appendFileSync(file, `${JSON.stringify(value)}\n`);
  const text = readUserText(file, MAX_BYTES, file);
  mkdirSync(dirname(file), { recursive: true });
  if (text) parseRecording(file, text);
  else append({ format: RECORDING_FORMAT, kind: "recording" });
  if (text && !text.endsWith("\n")) appendFileSync(file, "\n");
  return (role, reply) => append({ role, ...reply });
}

function parseRecording(file: string, text: string): z.infer<typeof replySchema>[] {
  const parse = <T>(schema: z.ZodType<T>, line: string, number: number): T => {
    const value = parseStrictJson(line);
    assertKnownFormat(file, value, RECORDING_FORMAT);
    const parsed = schema.safeParse(value);
    if (parsed.success) return parsed.data;
    throw new LhaError(
      `${file}:${number}: this is not a line of a recording`,
      "Nothing was changed. Mend it, or name another file.",
    );
  };
  const [header = "", ...lines] = text.split("\n");
  parse(headerSchema, header, 1);
  return lines.flatMap((line, index) => (line.trim() === "" ? [] : [parse(replySchema, line, index + 2)]));
}
