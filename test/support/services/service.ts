// What tells one hosted service's stand-in from another's. Scripts see every request in the form of the Messages API.
import type { IncomingMessage, ServerResponse } from "node:http";
import type { WireReply } from "../../../src/model-server/endpoint.ts";
import type { WireRequest } from "../../../src/model-server/wire.ts";

export const KEY = "dummy-key-for-tests";
export const REQUEST_ID = "req_standin";

export interface Problem {
  status: number;
  type: string;
  message: string;
  code?: string;
}

export interface Known {
  /** The context window in tokens. */
  window?: number;
  /** Models to know besides the service's own. */
  models?: string[];
  /** The text of each reply that paused its turn. Only such a reply may end a request. */
  paused: Set<string>;
}

export interface Service {
  /** The variables that point lha at `url`, with a dummy login. */
  env(url: string): Record<string, string>;
  /** The request, or why the service refuses it. */
  read(incoming: IncomingMessage, text: string, known: Known): WireRequest | Problem;
  contentType: string;
  /** The reply as it is streamed. It is not over before the last two. */
  frames(reply: WireReply, sent: Record<string, unknown>): (string | Buffer)[];
  /** Ends the response with the error, inside its stream if that has begun. */
  fail(response: ServerResponse, problem: Problem): void;
}

export const invalid = (message: string): Problem => ({ status: 400, type: "invalid_request_error", message });
export const notFound = (message: string): Problem => ({ status: 404, type: "not_found_error", message });
export const NO_KEY: Problem = { status: 401, type: "authentication_error", message: "A credential is required" };

export function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}
