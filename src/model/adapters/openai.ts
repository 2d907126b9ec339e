// What OpenAI's two APIs share.
import type Anthropic from "@anthropic-ai/sdk";
import OpenAI, { type APIPromise } from "openai";
import type { Stream } from "openai/streaming";
import { parseHeaders } from "../../platform/access.ts";
import { parseStrictJson } from "../../platform/json.ts";
import type { Connection } from "../adapter.ts";
import type { ReplyBuilder } from "../stream.ts";

/** What a user's turn or a tool's result holds. */
export type Piece = { text: string } | { image: string };

export function openaiClient({ address, variables, fetch, silenceMs }: Connection): OpenAI {
  const client = new OpenAI({
    baseURL: address,
    // The client insists on a key, which a server on the user's own machine may not want.
    apiKey: variables.OPENAI_API_KEY ?? "none",
    organization: variables.OPENAI_ORG_ID ?? null,
    project: variables.OPENAI_PROJECT_ID ?? null,
    adminAPIKey: null,
    webhookSecret: null,
    fetch,
    timeout: silenceMs,
    maxRetries: 0,
    logLevel: "off",
  });
  // The SDK has read OPENAI_CUSTOM_HEADERS from the process, and those may not be meant for this address.
  Reflect.get(client, "_options").defaultHeaders = parseHeaders(variables.OPENAI_CUSTOM_HEADERS);
  return client;
}

/** Reads a stream to its end or to a long silence. A server that sends one body instead has that given to `onWhole`. */
export async function readStream<Event>(
  call: APIPromise<Stream<Event>>,
  silenceMs: number,
  onEvent: (event: Event) => void,
  onWhole: (body: unknown) => void,
): Promise<void> {
  const { data, response } = await call.withResponse();
  if (/json|html/.test(response.headers.get("content-type") ?? ""))
    return onWhole(parseStrictJson(await response.text()));
  const watchdog = setTimeout(() => data.controller.abort(), silenceMs);
  try {
    for await (const event of data) {
      watchdog.refresh();
      onEvent(event);
    }
  } finally {
    clearTimeout(watchdog);
  }
}

/** OpenAI counts cached tokens inside the input. lha counts them beside it. */
export function countTokens(
  builder: ReplyBuilder,
  input: number,
  output: number,
  cache: { cached_tokens?: number; cache_write_tokens?: number } | undefined,
): void {
  const [cache_read, cache_write] = [cache?.cached_tokens ?? 0, cache?.cache_write_tokens ?? 0];
  builder.count({ input: input - cache_read - cache_write, output, cache_read, cache_write });
}

export function piecesOf(blocks: readonly Anthropic.ContentBlockParam[]): Piece[] {
  return blocks.flatMap((block): Piece[] => {
    if (block.type === "text") return [{ text: block.text }];
    if (block.type !== "image" || block.source.type !== "base64") return [];
    return [{ image: `data:${block.source.media_type};base64,${block.source.data}` }];
  });
}

/** Neither API can mark a result as a failure, so its text says so. */
export function resultOf({ content, is_error }: Anthropic.ToolResultBlockParam): Piece[] {
  const pieces = piecesOf(content as Anthropic.ContentBlockParam[]);
  return is_error ? [{ text: `Error: ${textIn(pieces)}` }] : pieces;
}

export function textIn(pieces: Piece[]): string {
  return pieces.flatMap((piece) => ("text" in piece ? piece.text : [])).join("\n\n");
}

export function isText(pieces: Piece[]): boolean {
  return pieces.every((piece) => "text" in piece);
}
