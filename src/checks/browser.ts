import { existsSync } from "node:fs";
import { join } from "node:path";
import type { CDPSession, Browser as Chromium } from "puppeteer-core";
import type { Settings } from "../platform/settings.ts";
import type { Notify } from "../trace/events.ts";
import { Context } from "./chromium/context.ts";
import { launch, locateBrowser } from "./chromium/launch.ts";
import { Traffic } from "./chromium/traffic.ts";
import { within } from "./waiting.ts";

interface Running {
  path: string;
  chromium: Chromium;
  root: CDPSession;
  contexts: Map<string, Context>;
  traffic: Traffic;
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

  /** Takes up the addresses that stubs have come to answer. */
  async watchSites(): Promise<void> {
    await (await this.#start()).traffic.watch();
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
    const traffic = new Traffic(root, contexts);
    await traffic.watch();
    return { path, chromium, root, contexts, traffic };
  }
}

/** Hands the events of the whole browser to the contexts that they concern. */
async function routeEvents(root: CDPSession, contexts: Map<string, Context>): Promise<void> {
  root.on("Target.attachedToTarget", ({ sessionId, targetInfo: { targetId, browserContextId = "" } }) => {
    const [session, context] = [root.connection()?.session(sessionId), contexts.get(browserContextId)];
    if (session && context) context.adopt(targetId, session);
    else session?.send("Runtime.runIfWaitingForDebugger").catch(() => {});
  });

  const names = new Map<string, string>();
  root.on("Browser.downloadWillBegin", ({ guid, suggestedFilename }) => names.set(guid, suggestedFilename));
  root.on("Browser.downloadProgress", ({ guid, state }) => {
    if (state === "inProgress") return;
    for (const { folder, downloads } of state === "completed" ? contexts.values() : []) {
      const path = join(folder, guid);
      if (existsSync(path)) downloads.push({ name: names.get(guid) ?? "", path });
    }
    names.delete(guid);
  });

  // A new tab is held back, or a pop-up's first page would run before it has its user's clock and device.
  const filter = [{ type: "page" }];
  await root.send("Target.setAutoAttach", { autoAttach: true, waitForDebuggerOnStart: true, flatten: true, filter });
}
