import type { Response } from "undici";
export interface Cookie {
  name: string;
  value: string;
  path: string;
  httpOnly: boolean;
  /** Seconds since 1970. */
  expires?: number;
}

/** The cookies of a user who has no browser context: a check of an API starts no browser. */
export class CookieJar {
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
