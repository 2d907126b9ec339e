import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { codeOf, LhaError, messageOf } from "../platform/errors.ts";
import { closeServer, listenOnLoopback } from "../platform/network.ts";
import { type PromptCache, tokensIn } from "./cache.ts";
import type { WrittenReply } from "./reply-format.ts";
import type { WireBlock, WireRequest, WireUsage } from "./wire.ts";

export interface Endpoint {
  url: string;
  close(): Promise<void>;
}

export type MessagesHandler = (
  request: WireRequest,
  response: ServerResponse,
  incoming: IncomingMessage,
) => Promise<void>;

export interface WireReply {
  model: string;
  content: WireBlock[];
  usage: WireUsage;
  /** By default, what the content implies. */
  stop_reason?: string;
  stop_details?: object;
}

export const STREAM_HEADERS = { "content-type": "text/event-stream", "cache-control": "no-cache" };

/** Serves `POST /v1/messages` on loopback. Port 0 takes a free one. */
export async function serveMessages(answer: MessagesHandler, port = 0): Promise<Endpoint> {
  const server = createServer({ noDelay: true, keepAliveTimeout: 60_000 }, (incoming, response) => {
    handle(answer, incoming, response).catch((error: unknown) => {
      sendError(response, 400, "invalid_request_error", messageOf(error));
    });
  });
  const url = await listenOnLoopback(server, port).catch((error: unknown) => {
    throw new LhaError(`cannot listen on port ${port}: ${codeOf(error)}`, "Choose another port, or leave it out.");
  });
  return { url, close: () => closeServer(server) };
}

/** Ends a response with the API's error, as an event if its stream has begun. */
export function sendError(
  response: ServerResponse,
  status: number,
  type: string,
  message: string,
  details?: object,
): void {
  const error = { type, message, details };
  if (response.headersSent) response.end(frame("error", { error }));
  else response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ type: "error", error }));
}

async function handle(answer: MessagesHandler, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
  // A page in a browser can reach loopback too, and always says where it is from.
  if (incoming.headers.origin) return sendError(response, 403, "permission_error", "Web pages are not served.");
  if (incoming.method !== "POST" || incoming.url?.split("?")[0] !== "/v1/messages") {
    return sendError(response, 404, "not_found_error", "Only POST /v1/messages is served.");
  }
  const request = (await json(incoming)) as Partial<WireRequest> | null;
  if (typeof request?.model !== "string") throw new Error("model: Field required");
  if (!Array.isArray(request.messages)) throw new Error("messages: Field required");
  await answer(request as WireRequest, response, incoming);
}

export function frame(type: string, fields: object = {}): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
}

/** A reply as the events of its stream. */
export function framesOf({ model, content, usage, stop_reason, stop_details }: WireReply): string[] {
  const message = { id: "msg_local", type: "message", role: "assistant", model, content: [], stop_reason: null };
  const reason = stop_reason ?? (content.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn");
  return [
    frame("message_start", { message: { ...message, usage: { ...usage, output_tokens: 1 } } }),
    ...content.flatMap((block, index) => {
      const [content_block, ...deltas] = piecesOf(block);
      return [
        frame("content_block_start", { index, content_block }),
        ...deltas.map((delta) => frame("content_block_delta", { index, delta })),
        frame("content_block_stop", { index }),
      ];
    }),
    frame("message_delta", {
      delta: { stop_reason: reason, stop_sequence: null, stop_details: stop_details ?? null },
      usage: { output_tokens: usage.output_tokens },
    }),
    frame("message_stop"),
  ];
}

/** The block as it starts, then its deltas. */
function piecesOf(block: WireBlock): object[] {
  if (block.type === "text")
    return [
      { ...block, text: "" },
      { type: "text_delta", text: block.text },
    ];
  if (block.type === "tool_use") {
    const json = typeof block.input === "string" ? block.input : JSON.stringify(block.input);
    return [
      { ...block, input: {} },
      { type: "input_json_delta", partial_json: json },
    ];
  }
  if (block.type !== "thinking") return [block];
  return [
    { ...block, thinking: "", signature: "" },
    ...(block.thinking ? [{ type: "thinking_delta", thinking: block.thinking }] : []),
    { type: "signature_delta", signature: block.signature },
  ];
}

/** The stream that answers `request` with a written reply. `number` makes the ids of its calls. */
export function streamOf(reply: WrittenReply, number: number, request: WireRequest, cache: PromptCache): string {
  const content: WireBlock[] = [
    ...(reply.text ? [{ type: "text", text: reply.text }] : []),
    ...reply.calls.map((call, index) => ({ type: "tool_use", id: `toolu_${number}_${index + 1}`, ...call })),
  ];
  const usage = { ...cache.use(request), output_tokens: tokensIn(content) };
  return framesOf({ model: request.model, content, usage }).join("");
}
