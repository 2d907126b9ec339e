import { existsSync } from "node:fs";
import { join } from "node:path";
import type { CDPSession, Browser as Chromium } from "puppeteer-core";
import type { Settings } from "../platform/settings.ts";
import type { Notify } from "../trace/events.ts";
import { isInApp } from "./address.ts";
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

/** What would go past a context's proxy: WebRTC's packets, under the names of two builds, and look-ups of names. */
const CLOSED_FLAGS = [
  "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/**
 * One Chromium, started on first need and again after a crash. Apps in a closed network have one of their own.
 *
 * Puppeteer starts it and carries the protocol. Its Page class is not used: that follows every frame, worker and
 * request of a page, and setting it up takes longer than most checks.
 */
export class Browser {
  readonly #settings: Settings;
  readonly #notify: Notify;
  #path: Promise<string> | undefined;
  /** By whether it is closed. */
  readonly #running = new Map<boolean, Promise<Running>>();

  constructor(settings: Settings, notify: Notify) {
    this.#settings = settings;
    this.#notify = notify;
  }

  /** Finds or downloads the browser and starts it. Gives its path and version. */
  async ready(isClosed = false): Promise<string> {
    const { path, chromium } = await this.#start(isClosed);
    return `${path} (${await chromium.version()})`;
  }

  /** A context that nothing has used, with a blank tab. A closed one reaches nothing until it is given a network. */
  async newContext(isClosed = false): Promise<Context> {
    const running = await this.#start(isClosed);
    const open = (): Promise<Context> => Context.open(running.root, running.contexts, isClosed);
    const spare = running.spare;
    running.spare = undefined;
    const context = (await spare) ?? (await open());
    running.spare ??= open().catch(() => undefined);
    return context;
  }

  /** Takes up the addresses that stubs have come to answer. */
  async watchSites(): Promise<void> {
    for (const running of [...this.#running.values()]) await (await running).traffic.watch();
  }

  async close(): Promise<void> {
    const all = await Promise.all([...this.#running.values()].map((starting) => starting.catch(() => [])));
    this.#running.clear();
    for (const { contexts, chromium } of all.flat()) {
      for (const context of contexts.values()) context.release();
      await within(CLOSE_MS, chromium.close()).catch(() => chromium.process()?.kill("SIGKILL"));
    }
  }

  #start(isClosed: boolean): Promise<Running> {
    const running = this.#running.get(isClosed);
    if (running) return running;
    const forget = (): void => {
      if (this.#running.get(isClosed) === starting) this.#running.delete(isClosed);
    };
    const starting = this.#launch(isClosed, forget);
    starting.catch(forget);
    this.#running.set(isClosed, starting);
    return starting;
  }

  async #launch(isClosed: boolean, onExit: () => void): Promise<Running> {
    this.#path ??= locateBrowser(this.#settings, this.#notify);
    const path = await this.#path;
    const chromium = await launch(path, this.#settings, isClosed ? CLOSED_FLAGS : []);
    chromium.once("disconnected", onExit);
    const root = await chromium.target().createCDPSession();
    const contexts = new Map<string, Context>();
    await root
      .connection()
      ?.send("Target.setAutoAttach", { autoAttach: false, waitForDebuggerOnStart: false, flatten: true });
    await Promise.all([routeEvents(root, contexts), trustApps(root, contexts)]);
    const traffic = new Traffic(root, contexts);
    await traffic.watch();
    return { path, chromium, root, contexts, traffic };
  }
}

/** An app's own certificate is accepted at its own address. The newer `setIgnoreCertificateErrors` would accept any, anywhere. */
async function trustApps(root: CDPSession, contexts: Map<string, Context>): Promise<void> {
  root.on("Security.certificateError", ({ eventId, requestURL }) => {
    const address = requestURL.replace(/^wss:/, "https:");
    const isApp = [...contexts.values()].some(({ origin }) => origin && isInApp(address, origin));
    root.send("Security.handleCertificateError", { eventId, action: isApp ? "continue" : "cancel" }).catch(() => {});
  });
  await root.send("Security.enable");
  await root.send("Security.setOverrideCertificateErrors", { override: true });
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
