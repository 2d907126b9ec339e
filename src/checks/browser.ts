import type { CDPSession, Browser as Chromium } from "puppeteer-core";
import type { Settings } from "../platform/settings.ts";
import type { Notify } from "../trace/events.ts";
import { Context } from "./chromium/context.ts";
import { launch } from "./chromium/launch.ts";
import { locateBrowser } from "./chromium/locate.ts";
import { routeEvents } from "./chromium/routing.ts";
import { within } from "./waiting.ts";

interface Running {
  path: string;
  chromium: Chromium;
  root: CDPSession;
  contexts: Map<string, Context>;
  /** A new context, opened while the check before it runs. */
  spare?: Promise<Context | undefined>;
}

const CLOSE_MS = 3000;

/**
 * One Chromium, started on first need and again after a crash.
 *
 * Puppeteer starts it and carries the protocol. Its Page class is not used: that follows every frame, worker and
 * request of a page, and setting it up takes longer than most checks.
 */
export class Browser {
  readonly #settings: Settings;
  readonly #notify: Notify;
  #path: Promise<string> | undefined;
  #running: Promise<Running> | undefined;

  constructor(settings: Settings, notify: Notify) {
    this.#settings = settings;
    this.#notify = notify;
  }

  /** Finds or downloads the browser and starts it. Gives its path and version. */
  async ready(): Promise<string> {
    const { path, chromium } = await this.#start();
    return `${path} (${await chromium.version()})`;
  }

  /** A context that nothing has used, with a blank tab. */
  async newContext(): Promise<Context> {
    const running = await this.#start();
    const open = (): Promise<Context> => Context.open(running.root, running.contexts);
    const spare = running.spare;
    running.spare = undefined;
    const context = (await spare) ?? (await open());
    running.spare ??= open().catch(() => undefined);
    return context;
  }

  async close(): Promise<void> {
    const running = await this.#running?.catch(() => undefined);
    this.#running = undefined;
    if (!running) return;
    for (const context of running.contexts.values()) context.removeFiles();
    await within(CLOSE_MS, running.chromium.close()).catch(() => running.chromium.process()?.kill("SIGKILL"));
  }

  #start(): Promise<Running> {
    if (this.#running) return this.#running;
    const forget = (): void => {
      if (this.#running === starting) this.#running = undefined;
    };
    const starting = this.#launch(forget);
    starting.catch(forget);
    this.#running = starting;
    return starting;
  }

  async #launch(onExit: () => void): Promise<Running> {
    this.#path ??= locateBrowser(this.#settings, this.#notify);
    const path = await this.#path;
    const chromium = await launch(path, this.#settings);
    chromium.once("disconnected", onExit);
    const root = await chromium.target().createCDPSession();
    const contexts = new Map<string, Context>();
    await root
      .connection()
      ?.send("Target.setAutoAttach", { autoAttach: false, waitForDebuggerOnStart: false, flatten: true });
    await routeEvents(root, contexts);
    return { path, chromium, root, contexts };
  }
}
