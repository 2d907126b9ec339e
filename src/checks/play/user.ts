import type { Response } from "undici";
import type { Browser } from "../browser.ts";
import type { Context } from "../chromium/context.ts";
import type { Tab } from "../chromium/tab.ts";

interface Cookie {
  name: string;
  value: string;
  path: string;
  httpOnly: boolean;
  /** Seconds since 1970. */
  expires?: number;
}

/** One person in a check. They get a browser context with their first step on a page. */
export class User {
  readonly name: string;
  /** Has been sent to a page of the app. */
  arrived = false;
  context: Context | undefined;
  readonly #jar = new CookieJar();
  #closed = false;

  constructor(name: string) {
    this.name = name;
  }

  async enter(browser: Browser, origin: string): Promise<Context> {
    if (!this.context) {
      const context = await browser.newContext();
      if (this.#closed) await context.close();
      this.context = context;
      await context.setCookies(this.#jar.all().map((cookie) => ({ ...cookie, url: origin })));
    }
    this.context.origin = origin;
    return this.context;
  }

  tab(): Promise<Tab> | undefined {
    return this.arrived ? this.context?.tab() : undefined;
  }

  /** The Cookie header for a request by this user. */
  async cookiesFor(url: URL): Promise<string> {
    const own = (await this.context?.cookies())?.filter(({ domain }) => domain.replace(/^\./, "") === url.hostname);
    const cookies = (own ?? this.#jar.all()).filter(({ path }) => url.pathname.startsWith(path));
    return cookies.map(({ name, value }) => `${name}=${value}`).join("; ");
  }

  async keepCookies(cookies: Cookie[], url: URL): Promise<void> {
    this.#jar.add(cookies);
    await this.context?.setCookies(cookies.map((cookie) => ({ ...cookie, url: url.origin })));
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.context?.close();
  }
}

/** The cookies of a user who has no browser context: a check of an API starts no browser. */
class CookieJar {
  readonly #cookies = new Map<string, Cookie>();

  add(cookies: Cookie[]): void {
    for (const cookie of cookies) this.#cookies.set(`${cookie.name} ${cookie.path}`, cookie);
  }

  all(): Cookie[] {
    return [...this.#cookies.values()].filter(({ expires }) => expires === undefined || expires > Date.now() / 1000);
  }
}

export async function cookiesIn(response: Response, url: URL): Promise<Cookie[]> {
  if (!response.headers.has("set-cookie")) return [];
  const { parseCookie } = await import("undici");
  return response.headers.getSetCookie().flatMap((header) => {
    const cookie = parseCookie(header);
    if (!cookie) return [];
    const { name, value, path, httpOnly = false, maxAge, expires } = cookie;
    const end = maxAge === undefined ? expires && Number(expires) : Date.now() + maxAge * 1000;
    // The protocol takes a time of 0 to mean no time at all.
    const seconds = end === undefined || Number.isNaN(end) ? undefined : Math.max(1, Math.floor(end / 1000));
    return [{ name, value, httpOnly, path: path ?? (url.pathname.replace(/\/[^/]*$/, "") || "/"), expires: seconds }];
  });
}
