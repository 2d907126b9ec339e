import type { IncomingMessage, ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { parseStrictJson } from "../platform/json.ts";

export interface StubRule extends StubReply {
  /** With a query, it answers only that query. */
  path: string;
}

export interface StubReply {
  status?: number;
  headers?: Record<string, string>;
  /** Text is sent as it is, anything else as JSON. */
  body?: unknown;
  /** Streamed one by one. Text is sent as it is, anything else as a server-sent event that holds its JSON. */
  chunks?: unknown[];
  /** The wait before a body, or between chunks. */
  delay_ms?: number;
}

const MAX_REQUESTS = 1000;
const MAX_BODY_BYTES = 5e6;

/** Stands in for a service that the app calls. An App serves it at STUB_URL. */
export class Stub {
  readonly #rules = new Map<string, StubRule>();
  #requests: { paths: string[]; body: string }[] = [];

  set(rule: StubRule): void {
    this.#rules.set(normalise(rule.path), rule);
  }

  /** The bodies that were sent to `path`, oldest first. */
  received(path: string): string[] {
    return this.#requests.filter(({ paths }) => paths.includes(normalise(path))).map(({ body }) => body);
  }

  reset(): void {
    this.#rules.clear();
    this.#requests = [];
  }

  /** Never rejects: the only faults are those of a caller that has hung up. */
  async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const hungUp = new AbortController();
    response.once("close", () => hungUp.abort());
    for (const name of ["origin", "headers", "methods"]) response.setHeader(`access-control-allow-${name}`, "*");
    try {
      if (request.headers["access-control-request-method"]) return void response.writeHead(204).end();
      const full = normalise(request.url ?? "/");
      const paths = [full, full.replace(/\?.*/s, "")];
      const body = await readBody(request);
      this.#requests = [...this.#requests.slice(1 - MAX_REQUESTS), { paths, body }];
      const unset = { path: full, status: 404, body: { error: { message: `no stub step has set ${paths[1]}` } } };
      await send(paths.map((path) => this.#rules.get(path)).find(Boolean) ?? unset, response, hungUp.signal);
    } catch {
      response.destroy();
    }
  }
}

/** What a reply is made of. Its own headers come before those that follow from its content. */
export function contentOf({ body, chunks, headers = {} }: StubReply): {
  headers: Record<string, string>;
  pieces: string[];
} {
  const pieces = chunks?.map((chunk) => (typeof chunk === "string" ? chunk : asEvent(chunk))) ?? [
    typeof body === "string" ? body : (JSON.stringify(body) ?? ""),
  ];
  const own = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
  return {
    pieces,
    headers: { "content-type": contentType(pieces), ...(chunks && { "cache-control": "no-cache" }), ...own },
  };
}

async function send(rule: StubRule, response: ServerResponse, signal: AbortSignal): Promise<void> {
  const pause = (): Promise<void> | undefined =>
    rule.delay_ms ? sleep(rule.delay_ms, undefined, { signal }) : undefined;
  const { headers, pieces } = contentOf(rule);
  if (!rule.chunks) await pause();
  response.writeHead(rule.status ?? 200, headers);
  for (const [index, piece] of pieces.entries()) {
    if (index > 0) await pause();
    response.write(piece);
  }
  response.end();
}

/** The clients of model APIs look for an event's `type` in its name too. */
function asEvent(chunk: unknown): string {
  const type = typeof chunk === "object" && chunk !== null && "type" in chunk ? chunk.type : undefined;
  const name = typeof type === "string" && /^[\w.-]+$/.test(type) ? `event: ${type}\n` : "";
  return `${name}data: ${JSON.stringify(chunk)}\n\n`;
}

function contentType(chunks: string[]): string {
  const text = chunks.join("").trim();
  if (/^(data|event|id|retry)?:/.test(text) && /^data:/m.test(text)) return "text/event-stream; charset=utf-8";
  if (/^[[{]/.test(text) && isJson(text)) return "application/json";
  if (text.startsWith("{") && text.split(/\n+/).every(isJson)) return "application/x-ndjson";
  return `text/${/^<(!doctype )?html/i.test(text) ? "html" : "plain"}; charset=utf-8`;
}

/** One spelling for `v1/a b`, `/v1/a%20b` and the `//v1/…` of an app that joins its base address carelessly. */
function normalise(path: string): string {
  const { pathname, search } = new URL(`http://stub/${path.replace(/^\/+/, "")}`);
  return pathname + search;
}

async function readBody(request: IncomingMessage): Promise<string> {
  const pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of request as AsyncIterable<Buffer>) {
    if (size < MAX_BODY_BYTES) pieces.push(piece);
    size += piece.length;
  }
  return Buffer.concat(pieces).toString();
}

function isJson(text: string): boolean {
  return parseStrictJson(text) !== undefined;
}
