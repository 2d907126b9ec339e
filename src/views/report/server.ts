import { randomUUID } from "node:crypto";
import { createServer, type IncomingMessage, type Server } from "node:http";
import pLimit from "p-limit";
import type { Endpoint } from "../../model-server/endpoint.ts";
import { codeOf, LhaError, messageOf } from "../../platform/errors.ts";
import { closeServer, listenOnLoopback } from "../../platform/network.ts";
import { type Content, type ContentSource, renderPage, renderRow } from "./page.ts";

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

/** What an open page needs to catch up. */
interface PageUpdate {
  version: string;
  title: string;
  /** The markup that changed, by element id. */
  regions: Record<string, string>;
  rows: Record<string, string>;
  /** Of each list that gained, lost or moved a row: the ids in order, with spaces between. */
  lists: Record<string, string>;
}

type PagePart = [id: string, source: string];
type Parts = Map<string, { source: string; changed: number }>;

/** Serves the page on loopback, at the first of `ports` that is free. It reads the project and never writes. */
export async function serveReport(source: ContentSource, ports: readonly number[]): Promise<Endpoint> {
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

/** Remembers when each part of the page last changed, so that a reader is sent a few rows and not megabytes. */
class PageChanges {
  /** A page from an earlier `lha ui` gets every part. */
  readonly #run = randomUUID();
  #count = 0;
  #content: Content | undefined;
  #regions: Parts = new Map();
  #rows: Parts = new Map();
  #lists: Parts = new Map();

  get version(): string {
    return `${this.#run}.${this.#count}`;
  }

  note(content: Content): void {
    if (content === this.#content) return;
    this.#content = content;
    this.#count += 1;
    const lists = Object.entries(content.lists);
    const regions = Object.entries(content.regions).map(([id, part]): PagePart => [id, part.source]);
    const rows = lists.flatMap(([, list]) => list.map((row): PagePart => [row.id, renderRow(row).source]));
    const orders = lists.map(([name, list]): PagePart => [`${name}-rows`, list.map((row) => row.id).join(" ")]);
    this.#regions = this.#compare(this.#regions, regions);
    this.#rows = this.#compare(this.#rows, rows);
    this.#lists = this.#compare(this.#lists, orders);
  }

  since(version: string): PageUpdate | undefined {
    if (!this.#content || version === this.version) return undefined;
    const [run, count] = version.split(".");
    const seen = run === this.#run ? Number(count) || 0 : 0;
    const newer = (parts: Parts): Record<string, string> =>
      Object.fromEntries([...parts].flatMap(([id, part]) => (part.changed > seen ? [[id, part.source]] : [])));
    const { title } = this.#content;
    return {
      version: this.version,
      title,
      regions: newer(this.#regions),
      rows: newer(this.#rows),
      lists: newer(this.#lists),
    };
  }

  #compare(before: Parts, now: PagePart[]): Parts {
    return new Map(
      now.map(([id, source]) => {
        const old = before.get(id);
        return [id, old?.source === source ? old : { source, changed: this.#count }];
      }),
    );
  }
}
