import { existsSync } from "node:fs";
import { join } from "node:path";
import type { CDPSession, Browser as Chromium, Protocol } from "puppeteer-core";
import type { Settings } from "../platform/settings.ts";
import type { Notify } from "../trace/events.ts";
import { isInApp } from "./address.ts";
import { Context } from "./chromium/context.ts";
import { launch, locateBrowser } from "./chromium/launch.ts";
import { within } from "./waiting.ts";

interface Running {
  path: string;
  chromium: Chromium;
  root: CDPSession;
  contexts: Map<string, Context>;
  /** A new context, opened while the check before it runs. */
  spare?: Promise<Context | undefined>;
}

type TargetInfo = Protocol.Target.TargetInfo;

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

/** Hands the events of the whole browser to the contexts that they concern. */
async function routeEvents(root: CDPSession, contexts: Map<string, Context>): Promise<void> {
  root.on("Target.targetCreated", ({ targetInfo }) => adoptPopup(targetInfo, contexts));
  root.on("Fetch.requestPaused", (event) => void guardNavigation(event, root, contexts).catch(() => {}));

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

  await root.send("Target.setDiscoverTargets", { discover: true, filter: [{ type: "page" }] });
  await root.send("Fetch.enable", { patterns: [{ resourceType: "Document" }] });
}

function adoptPopup({ targetId, browserContextId = "" }: TargetInfo, contexts: Map<string, Context>): void {
  const context = contexts.get(browserContextId);
  if (!context?.origin) return;
  // A tab that only starts a download closes before it can be attached.
  context.adopt(targetId).catch(() => {});
  context.log.popupsDue--;
  context.log.changed.notify();
}

/** A tab's main frame has the tab's id. Frames within a page may show what they like. */
function guardNavigation(
  { requestId, request, frameId }: Protocol.Fetch.RequestPausedEvent,
  root: CDPSession,
  contexts: Map<string, Context>,
): Promise<void> {
  const context = [...contexts.values()].find((next) => next.holds(frameId));
  if (!context?.origin || isInApp(request.url, context.origin))
    return root.send("Fetch.continueRequest", { requestId });
  context.block(frameId, request.url);
  return root.send("Fetch.failRequest", { requestId, errorReason: "Aborted" });
}
