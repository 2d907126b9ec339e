import { createServer, type IncomingMessage, type Server } from "node:http";
import pLimit from "p-limit";
import { codeOf, LhaError, messageOf } from "../../platform/errors.ts";
import { closeServer, listenOnLoopback } from "../../platform/server.ts";
import { PageChanges } from "./changes.ts";
import type { ContentSource } from "./content.ts";
import { renderPage } from "./page.ts";

/** Any port will do: an SSH tunnel may bring the page to another. A name that merely resolves to loopback will not. */
const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?$/i;

const HEADERS = {
  allow: "GET, HEAD",
  "cache-control": "no-store",
  "content-security-policy": "frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};

interface HttpAnswer {
  status: number;
  type?: string;
  body?: string | Buffer;
}

export interface ReportServer {
  url: string;
  close(): Promise<void>;
}

/** Serves the page on loopback, at the first of `ports` that is free. It reads the project and never writes. */
export async function serveReport(source: ContentSource, ports: readonly number[]): Promise<ReportServer> {
  const changes = new PageChanges();
  changes.note(await source.read());
  const inTurn = pLimit(1);
  const server = createServer(async (request, response) => {
    const reply = await inTurn(() => answer(request, source, changes)).catch(failure);
    response.writeHead(reply.status, { ...HEADERS, "content-type": reply.type ?? "text/plain; charset=utf-8" });
    response.end(reply.body);
  });
  return { url: `${await listenOnFirstFree(server, ports)}/`, close: () => closeServer(server) };
}

async function listenOnFirstFree(server: Server, [port = 0, ...others]: readonly number[]): Promise<string> {
  try {
    return await listenOnLoopback(server, port);
  } catch (error) {
    if (others.length > 0) return listenOnFirstFree(server, others);
    const cause = codeOf(error) === "EADDRINUSE" ? "it is in use" : messageOf(error);
    throw new LhaError(`cannot listen on port ${port}: ${cause}`, "Choose another with --port, or leave that out.");
  }
}

async function answer(request: IncomingMessage, source: ContentSource, changes: PageChanges): Promise<HttpAnswer> {
  if (!LOOPBACK_HOST.test(request.headers.host ?? ""))
    return { status: 403, body: "lha ui answers only to localhost and 127.0.0.1.\n" };
  if (request.method !== "GET" && request.method !== "HEAD") return { status: 405, body: "lha ui is read-only.\n" };
  const [path = "", query] = (request.url ?? "").split("?");
  if (path === "/" || path === "/changes") {
    const content = await source.read();
    changes.note(content);
    if (path === "/")
      return { status: 200, type: "text/html; charset=utf-8", body: renderPage(content, changes.version) };
    const update = changes.since(new URLSearchParams(query).get("since") ?? "");
    return update ? { status: 200, type: "application/json", body: JSON.stringify(update) } : { status: 204 };
  }
  const [, session = "", file = ""] = /^\/images\/([\w-]+)\/([\w.-]+)$/.exec(path) ?? [];
  const image = source.traces.image(session, file);
  return image ? { status: 200, type: image.type, body: image.bytes } : { status: 404, body: "No such page.\n" };
}

/** A file may be half saved. The open page keeps what it has, says so, and asks again. */
function failure(error: unknown): HttpAnswer {
  return { status: 503, body: `${messageOf(error)}\n${error instanceof LhaError ? error.hint : ""}\n` };
}
