import type { Protocol } from "puppeteer-core";
import { escapeRegExp } from "../../platform/text.ts";
import { contentOf, type StubReply } from "../../workspace/stub.ts";
import { LOOPBACK } from "../address.ts";

export interface SiteRule extends StubReply {
  /** `*` stands for anything. With no query, it answers any query. */
  url: string;
}

type Request = Protocol.Network.Request;

const MAX_REQUESTS = 1000;

/** The other sites that one check's pages may reach: those that its stubs stand in for, and the OpenID provider. */
export class Sites {
  issuer: string | undefined;
  /** The addresses that `received` steps will ask about. A request there counts whether or not a stub answers it. */
  readonly watched = new Set<string>();
  /** Newest first. */
  #rules: SiteRule[] = [];
  #requests: { url: string; body: string }[] = [];

  /** In the browser's notation. They may take in more than the rules do. */
  get patterns(): string[] {
    return this.#urls.map((url) => `${normalise(url).replace(/\?.*/s, "")}*`);
  }

  get addresses(): string[] {
    return this.#requests.map(({ url }) => url);
  }

  get #urls(): string[] {
    return [...this.#rules.map(({ url }) => url), ...this.watched];
  }

  set(rule: SiteRule): void {
    this.#rules = [rule, ...this.#rules.filter(({ url }) => url !== rule.url)];
  }

  concerns(address: string): boolean {
    return this.#urls.some((url) => matches(url, address));
  }

  /** A port of this machine may be the app's second, so a wildcard never stands for one. */
  ruleFor(address: string): SiteRule | undefined {
    const { hostname, origin } = new URL(address);
    const start = LOOPBACK.test(hostname) ? `${origin}/` : "";
    return this.#rules.find(({ url }) => matches(url, address) && normalise(url).startsWith(start));
  }

  note({ url, headers, postDataEntries = [] }: Request): void {
    if (new Headers(headers).has("access-control-request-method")) return;
    const body = Buffer.concat(postDataEntries.map(({ bytes = "" }) => Buffer.from(bytes, "base64"))).toString();
    this.#requests = [...this.#requests.slice(1 - MAX_REQUESTS), { url, body }];
  }

  /** For each request that has gone there, oldest first: its body if it has one, and its address. */
  received(pattern: string): string[][] {
    return this.#requests
      .filter(({ url }) => matches(pattern, url))
      .map(({ url, body }) => (body ? [body, url] : [url]));
  }

  /** Any page may read the reply. A `location` that is a path leads into the app, whose port no check can know. */
  answer(rule: SiteRule, request: Request, origin: string): Omit<Protocol.Fetch.FulfillRequestRequest, "requestId"> {
    const asked = new Headers(request.headers);
    const { headers, pieces } = contentOf(rule);
    const open = {
      "access-control-allow-origin": asked.get("origin") ?? "*",
      "access-control-allow-credentials": "true",
      "access-control-allow-methods": asked.get("access-control-request-method") ?? "*",
      "access-control-allow-headers": asked.get("access-control-request-headers") ?? "*",
      "access-control-expose-headers": Object.keys(headers).join(),
      "cache-control": "no-store",
    };
    if (asked.has("access-control-request-method")) return { responseCode: 204, responseHeaders: listed(open) };

    if (/^\/(?!\/)/.test(headers.location ?? "")) headers.location = origin + headers.location;
    // The browser gives a page only what it is told is one, and no script or style sheet that it is told is text.
    if (!hasType(rule) && headers["content-type"]?.startsWith("text/plain"))
      headers["content-type"] = `${typeFor(request, pieces.join(""))}; charset=utf-8`;
    return {
      responseCode: rule.status ?? 200,
      responsePhrase: "Stub",
      responseHeaders: listed({ ...open, ...headers }),
      body: Buffer.from(pieces.join("")).toString("base64"),
    };
  }
}

function hasType({ headers = {} }: SiteRule): boolean {
  return Object.keys(headers).some((name) => name.toLowerCase() === "content-type");
}

function typeFor({ url }: Request, text: string): string {
  const { pathname } = new URL(url);
  if (/\.m?js$/.test(pathname)) return "text/javascript";
  if (pathname.endsWith(".css")) return "text/css";
  if (text.trimStart().startsWith("<svg")) return "image/svg+xml";
  return text.trimStart().startsWith("<") ? "text/html" : "text/plain";
}

function matches(pattern: string, address: string): boolean {
  const parts = normalise(pattern).split("*");
  const whole = new RegExp(`^${parts.map(escapeRegExp).join(".*")}$`, "s");
  return whole.test(address) || whole.test(address.replace(/\?.*/s, ""));
}

/** As the browser spells it. A star at the end of a host is to take in the path too. */
function normalise(pattern: string): string {
  return /^\w+:\/\/[^/]*\*$/.test(pattern) ? pattern : (URL.parse(pattern)?.href.replaceAll("%2A", "*") ?? pattern);
}

function listed(headers: Record<string, string>): Protocol.Fetch.HeaderEntry[] {
  return Object.entries(headers).map(([name, value]) => ({ name, value }));
}
