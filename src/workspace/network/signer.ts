import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { PassThrough } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createSecureContext, type SecureContext, TLSSocket } from "node:tls";
import { createGunzip } from "node:zlib";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import { networkFault } from "../../platform/network.ts";
import { targetOf } from "./allow.ts";
import { ownAuthority } from "./certificates.ts";
import type { Egress, Route } from "./egress.ts";
import { type Login, loginFor } from "./logins.ts";

/** All that goes with a login. Another header could turn a read into a write, or lead it to another site. */
const READING =
  /^(accept|user-agent|if-none-match|if-modified-since|range|cache-control|git-protocol|npm-.*|pacote-.*)$/;
/** Of one connection, not of the message. */
const HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|host)$/;

const identities = new Map<string, SecureContext>();

/** Passes requests on to private registries, and adds the user's login to those that only read. */
export class Signer {
  readonly #egress: Egress;
  readonly #dispatchers = new Map<string, Dispatcher>();

  constructor(egress: Egress) {
    this.#egress = egress;
  }

  /** Gives what answers a connection that was meant for `origin`. */
  async standIn(origin: URL, route: Route): Promise<(socket: Socket) => void> {
    const server = createServer((request, response) => {
      const url = request.url?.startsWith("/") && URL.parse(origin.origin + request.url);
      if (url) void this.forward(request, response, url, route);
      else response.writeHead(400).end();
    });
    if (origin.protocol === "http:") return (socket) => server.emit("connection", socket);
    const { host } = targetOf(origin);
    const secureContext = identities.get(host) ?? createSecureContext((await ownAuthority()).issue(host));
    identities.set(host, secureContext);
    return (socket) => server.emit("connection", new TLSSocket(socket, { isServer: true, secureContext }));
  }

  /** Never rejects, and follows no redirect: the client does, without the login. */
  async forward(request: IncomingMessage, response: ServerResponse, url: URL, route: Route): Promise<void> {
    const login = loginFor(this.#egress.logins, request.method, url);
    const hungUp = new AbortController();
    response.once("close", () => hungUp.abort());
    try {
      const { statusCode, headers, body } = await this.#dispatcherFor(url, route).request({
        origin: url.origin,
        path: url.pathname + url.search,
        method: request.method ?? "GET",
        headers: login
          ? {
              ...only(request.headers, (name) => READING.test(name)),
              "accept-encoding": "gzip",
              authorization: login.header,
            }
          : only(request.headers, (name) => !HOP.test(name)),
        body: request.method === "GET" || request.method === "HEAD" ? undefined : request,
        signal: hungUp.signal,
      });
      const secrets = login ? secretsOf(login) : [];
      const isPacked =
        login && headers["content-encoding"] === "gzip" && request.method === "GET" && statusCode !== 304;
      // A session's cookie would be as good as the login, and for writing too.
      const isKept = (name: string): boolean =>
        !HOP.test(name) &&
        !(login && name === "set-cookie") &&
        !(isPacked && /^content-(encoding|length)$/.test(name)) &&
        !secrets.some((secret) => String(headers[name]).includes(secret));
      response.writeHead(statusCode, only(headers, isKept));
      await pipeline(body, isPacked ? createGunzip() : new PassThrough(), withholding(secrets), response);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else response.writeHead(502).end(`lha cannot reach ${url.host}: ${networkFault(error)}\n`);
    }
  }

  close(): void {
    for (const dispatcher of this.#dispatchers.values()) dispatcher.destroy().catch(() => {});
  }

  #dispatcherFor({ origin }: URL, { upstream, lookup }: Route): Dispatcher {
    const known = this.#dispatchers.get(origin);
    if (known) return known;
    const tls = origin.startsWith("https:") ? { ca: this.#egress.trusted } : {};
    const dispatcher = upstream
      ? new ProxyAgent({ uri: upstream, requestTls: tls, proxyTunnel: false })
      : new Agent({ connect: { ...tls, lookup } });
    this.#dispatchers.set(origin, dispatcher);
    return dispatcher;
  }
}

/** Short ones are left out, as they would turn up in packages by chance. */
function secretsOf({ header }: Login): string[] {
  const [scheme, credential = ""] = header.split(" ");
  const password =
    scheme === "Basic"
      ? Buffer.from(credential, "base64")
          .toString()
          .replace(/^[^:]*:(?=.)|:$/g, "")
      : "";
  return [credential, password].filter((secret) => secret.length >= 12);
}

/** Breaks off an answer that repeats the login, as an error page may, before any of that has been sent. */
function withholding(secrets: readonly string[]) {
  const longest = Math.max(0, ...secrets.map((secret) => Buffer.byteLength(secret)));
  return async function* (pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let held: Buffer = Buffer.of();
    for await (const piece of pieces) {
      const bytes = Buffer.concat([held, piece]);
      if (secrets.some((secret) => bytes.includes(secret))) throw new Error("the answer holds the login");
      const safe = Math.max(0, bytes.length - longest);
      held = bytes.subarray(safe);
      yield bytes.subarray(0, safe);
    }
    yield held;
  };
}

function only(headers: IncomingHttpHeaders, isKept: (name: string) => boolean): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => isKept(name)));
}
