import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { codeOf, LhaError, messageOf } from "../platform/errors.ts";
import { closeServer, listenOnLoopback } from "../platform/server.ts";
import { frame } from "./sse.ts";
import type { WireRequest } from "./wire.ts";

export interface Endpoint {
  url: string;
  close(): Promise<void>;
}

export type MessagesHandler = (
  request: WireRequest,
  response: ServerResponse,
  incoming: IncomingMessage,
) => Promise<void>;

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
