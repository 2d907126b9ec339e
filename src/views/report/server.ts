import { hash, timingSafeEqual } from "node:crypto";
import { createServer, type IncomingMessage, type Server } from "node:http";
import { json } from "node:stream/consumers";
import pLimit from "p-limit";
import type { Endpoint } from "../../model-server/endpoint.ts";
import { codeOf, LhaError, messageOf } from "../../platform/errors.ts";
import { closeServer, listenOnLoopback } from "../../platform/network.ts";
import { PageChanges } from "./changes.ts";
import type { ContentSource } from "./content.ts";
import { renderPage } from "./page.ts";

/** Any port will do: an SSH tunnel may bring the page to another. A name that merely resolves to loopback will not. */
const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?$/i;

const MAX_ACTION_BYTES = 100_000;
const HTML = "text/html; charset=utf-8";

const HEADERS = {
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

/** What lets a person act on the page. */
export interface Steering {
  /** No answer of the server holds it: any process on the machine can read the page, a sandboxed one too. */
  token: string;
  perform(action: unknown): Promise<string>;
}

/** Serves the page on loopback, at the first of `ports` that is free. Only `steering` ever writes. */
export async function serveReport(
  source: ContentSource,
  ports: readonly number[],
  steering?: Steering,
): Promise<Endpoint> {
  const changes = new PageChanges();
  changes.note(await source.read());
  const inTurn = pLimit(1);
  const route = async (request: IncomingMessage): Promise<HttpAnswer> => {
    const { headers, method, url } = request;
    if (!LOOPBACK_HOST.test(headers.host ?? ""))
      return { status: 403, body: "lha ui answers only to localhost and 127.0.0.1.\n" };
    // Not in turn: an approval runs the gate, and the page goes on updating meanwhile.
    if (method === "POST" && url === "/actions" && steering) return act(request, steering);
    if (method !== "GET" && method !== "HEAD") return { status: 405, body: "This address is read-only.\n" };
    return inTurn(() => answer(request, source, changes));
  };
  const server = createServer(async (request, response) => {
    const { status, type = "text/plain; charset=utf-8", body } = await route(request).catch(failure);
    response.writeHead(status, { ...HEADERS, "content-type": type, ...(status === 405 && { allow: "GET, HEAD" }) });
    response.end(body);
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
  const [path = "", query] = (request.url ?? "").split("?");
  if (path === "/" || path === "/changes") {
    const content = await source.read();
    changes.note(content);
    if (path === "/") return { status: 200, type: HTML, body: renderPage(content, changes.version) };
    const update = changes.since(new URLSearchParams(query).get("since") ?? "");
    return update ? { status: 200, type: "application/json", body: JSON.stringify(update) } : { status: 204 };
  }
  const diff = path.startsWith("/diffs/") && (await source.diff(path.slice("/diffs/".length)));
  if (diff) return { status: 200, body: diff.source };
  const [, session = "", file = ""] = /^\/images\/([\w-]+)\/([\w.-]+)$/.exec(path) ?? [];
  const image = source.traces.pictures.read(session, file);
  return image ? { status: 200, type: image.type, body: image.bytes } : { status: 404, body: "No such page.\n" };
}

async function act(request: IncomingMessage, { token, perform }: Steering): Promise<HttpAnswer> {
  const { authorization = "", origin, host, "content-length": length } = request.headers;
  const digest = (text: string): Buffer => hash("sha256", text, "buffer");
  const isAllowed = timingSafeEqual(digest(authorization), digest(`Bearer ${token}`));
  if (!isAllowed || (origin !== undefined && origin !== `http://${host}`))
    return { status: 403, body: "Nothing was changed. To act, open the address that this lha ui printed.\n" };
  if (!(Number(length) <= MAX_ACTION_BYTES))
    return { status: 413, body: "Nothing was changed. The text is far too long.\n" };
  try {
    return { status: 200, body: await perform(await json(request).catch(() => undefined)) };
  } catch (error) {
    return { ...failure(error), status: error instanceof LhaError ? 400 : 500 };
  }
}

/** A file may be half saved. The open page keeps what it has, says so, and asks again. */
function failure(error: unknown): HttpAnswer {
  return { status: 503, body: `${messageOf(error)}\n${error instanceof LhaError ? error.hint : ""}\n` };
}
