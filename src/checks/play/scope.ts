import type { Response } from "undici";
import type { App } from "../../workspace/app.ts";
import type { Network } from "../../workspace/network/network.ts";
import type { RunResult } from "../../workspace/sandbox.ts";
import type { Browser } from "../browser.ts";
import type { Context } from "../chromium/context.ts";
import type { SiteRule, Sites } from "../chromium/sites.ts";
import type { Tab } from "../chromium/tab.ts";
import type { CheckResult } from "../result.ts";
import type { Flows } from "../suite.ts";
import type { WaitOptions } from "../waiting.ts";

/** What checks run on. */
export interface CheckEnvironment {
  browser: Browser;
  app: App;
  flows: Flows;
  /** How long a step waits for its condition. */
  timeoutMs: number;
  /** How long past its limits a step waits for a page that does not answer at all. */
  graceMs?: number;
  overdue?: WaitOptions["overdue"];
  signal?: AbortSignal;
}

/** What earlier steps have left for later ones. */
export interface PlayState {
  variables: Map<string, string>;
  users: Map<string, User>;
  looks: CheckResult["looks"];
  answer?: HttpResponse;
  output?: RunResult;
  sites: Sites;
  /** Mail from before this, by `performance.now()`, is another check's. */
  began: number;
  /** What the pages need shims for. */
  shimmed: { clock: boolean; notifications: boolean };
}

export interface HttpResponse {
  status: number;
  headers: Record<string, string>;
  body: string;
}

/** Loading a page or running a command is work, not waiting: a short limit for conditions does not cut it off. */
const LEAST_WORK_MS = 15_000;

/** All that one step has at hand. */
export class StepScope implements WaitOptions {
  readonly app: App;
  readonly timeoutMs: number;
  readonly workMs: number;
  readonly overdue: WaitOptions["overdue"];
  readonly #browser: Browser;

  constructor(
    environment: CheckEnvironment,
    readonly state: PlayState,
    readonly user: User,
    readonly signal: AbortSignal,
    timeoutMs: number | undefined,
    patienceMs = Number.POSITIVE_INFINITY,
  ) {
    this.app = environment.app;
    this.overdue = environment.overdue;
    this.#browser = environment.browser;
    this.timeoutMs = Math.min(timeoutMs ?? environment.timeoutMs, patienceMs);
    this.workMs = timeoutMs ?? Math.max(environment.timeoutMs, LEAST_WORK_MS);
  }

  get origin(): string {
    const { url } = this.app;
    if (!url) throw new Error('this project has no server ("app": false), so its checks use "run" and "output"');
    return url;
  }

  async context(): Promise<Context> {
    const { sites, shimmed } = this.state;
    const context = await this.user.enter(this.#browser, this.origin, this.app.network);
    sites.issuer = this.app.issuer.url;
    if (context.sites !== sites) {
      context.sites = sites;
      if (sites.patterns.length > 0) await this.#browser.watchSites();
    }
    const { clockOffsetMs, notifications } = context.emulation;
    if (shimmed.notifications && notifications === undefined) await context.emulate({ notifications: true });
    const { offsetMs } = this.app.clock;
    if (shimmed.clock && clockOffsetMs === undefined) await context.emulate({ clockOffsetMs: offsetMs });
    // An app that was started anew is back at the real time.
    else if (shimmed.clock && clockOffsetMs !== offsetMs) await context.moveClock(offsetMs, false);
    return context;
  }

  async stubSite(rule: SiteRule): Promise<void> {
    this.state.sites.set(rule);
    if (this.contexts.length > 0) await this.#browser.watchSites();
  }

  /** Those of all users. */
  get contexts(): Context[] {
    return [...this.state.users.values()].flatMap(({ context }) => context ?? []);
  }

  /** The user's tab. One who has been sent nowhere starts at the app's front page. */
  async tab(): Promise<Tab> {
    const tab = await (await this.context()).tab();
    if (this.user.arrived) return tab;
    this.user.arrived = true;
    await tab.navigation.goto(this.origin, Math.max(this.workMs, LEAST_WORK_MS));
    return tab;
  }

  /** Lets every user's page finish what it is saving. */
  async quiet(): Promise<void> {
    for (const { log } of this.contexts) await log.quiet();
  }

  readonly assertSound = (): void => {
    const fault = faultIn(this.state);
    if (fault) throw fault;
  };
}

/** Something in a page fails the check, whatever the step was about. Waiting does not mend it. */
export class PageFault extends Error {}

export function faultIn({ users }: PlayState): PageFault | undefined {
  for (const { name, context } of users.values()) {
    const fault = context?.log.fault;
    if (fault) return new PageFault(users.size > 1 ? `for the user ${name}, ${fault}` : fault);
  }
  return undefined;
}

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
  /** Holds the cookies while there is no browser context: a check of an API starts no browser. */
  readonly #jar = new Map<string, Cookie>();
  #closed = false;

  constructor(name: string) {
    this.name = name;
  }

  async enter(browser: Browser, origin: string, network: Network | undefined): Promise<Context> {
    if (!this.context) {
      const context = await browser.newContext(network !== undefined);
      if (this.#closed) await context.close();
      this.context = context;
      await context.setCookies(this.#liveCookies().map((cookie) => ({ ...cookie, url: origin })));
    }
    this.context.origin = origin;
    this.context.network = network;
    return this.context;
  }

  tab(): Promise<Tab> | undefined {
    return this.arrived ? this.context?.tab() : undefined;
  }

  /** The Cookie header for a request by this user. */
  async cookiesFor(url: URL): Promise<string> {
    const own = (await this.context?.cookies())?.filter(({ domain }) => domain.replace(/^\./, "") === url.hostname);
    const cookies = (own ?? this.#liveCookies()).filter(({ path }) => url.pathname.startsWith(path));
    return cookies.map(({ name, value }) => `${name}=${value}`).join("; ");
  }

  async keepCookies(cookies: Cookie[], url: URL): Promise<void> {
    for (const cookie of cookies) this.#jar.set(`${cookie.name} ${cookie.path}`, cookie);
    await this.context?.setCookies(cookies.map((cookie) => ({ ...cookie, url: url.origin })));
  }

  /** A browser context ages its own. */
  ageCookies(ms: number): void {
    for (const cookie of this.#jar.values()) if (cookie.expires) cookie.expires -= ms / 1000;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.context?.close();
  }

  #liveCookies(): Cookie[] {
    return [...this.#jar.values()].filter(({ expires }) => expires === undefined || expires > Date.now() / 1000);
  }
}

/** `offsetMs` is how far the server's clock is ahead. */
export async function cookiesIn(response: Response, url: URL, offsetMs: number): Promise<Cookie[]> {
  if (!response.headers.has("set-cookie")) return [];
  const { parseCookie } = await import("undici");
  return response.headers.getSetCookie().flatMap((header) => {
    const cookie = parseCookie(header);
    if (!cookie) return [];
    const { name, value, path, httpOnly = false, maxAge, expires } = cookie;
    const end = maxAge === undefined ? expires && Number(expires) - offsetMs : Date.now() + maxAge * 1000;
    // The protocol takes a time of 0 to mean no time at all.
    const seconds = end === undefined || Number.isNaN(end) ? undefined : Math.max(1, Math.floor(end / 1000));
    return [{ name, value, httpOnly, path: path ?? (url.pathname.replace(/\/[^/]*$/, "") || "/"), expires: seconds }];
  });
}
