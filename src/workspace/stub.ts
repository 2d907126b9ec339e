import type { IncomingMessage, ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { parseStrictJson } from "../platform/json.ts";

export interface StubRule {
  /** With a query, it answers only that query. */
  path: string;
  status?: number;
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

async function send(rule: StubRule, response: ServerResponse, signal: AbortSignal): Promise<void> {
  const pause = (): Promise<void> | undefined =>
    rule.delay_ms ? sleep(rule.delay_ms, undefined, { signal }) : undefined;
  if (!rule.chunks) {
    const text = typeof rule.body === "string" ? rule.body : (JSON.stringify(rule.body) ?? "");
    await pause();
    response.writeHead(rule.status ?? 200, { "content-type": contentType([text]) }).end(text);
    return;
  }
  const chunks = rule.chunks.map((chunk) => (typeof chunk === "string" ? chunk : asEvent(chunk)));
  response.writeHead(rule.status ?? 200, { "content-type": contentType(chunks), "cache-control": "no-cache" });
  for (const [index, chunk] of chunks.entries()) {
    if (index > 0) await pause();
    response.write(chunk);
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
