import { readFileSync } from "node:fs";
import type { CDPSession, Protocol } from "puppeteer-core";
import { messageOf } from "../../platform/errors.ts";
import { packagePath } from "../../platform/paths.ts";
import type { Clip, PageReply } from "../page/capture.ts";
import type { PageApi } from "../page/main.ts";
import { StepFailure } from "../result.ts";
import { Condition, PageNotReady } from "../waiting.ts";
import type { PageLog } from "./page-log.ts";

export interface Emulation {
  width: number;
  height: number;
  offline: boolean;
  color_scheme: string;
}

const WORLD = "lha";
const SETTLE_MS = 250;
/** How long a navigation that a page asked for may take to start. One to `mailto:` never does. */
const START_MS = 1000;
/** How long a parsed page waits for its images and fonts. */
const ASSETS_MS = 2000;
const DOCUMENT_GONE = /context was destroyed|find context|uniqueContextId not found|navigated or closed|was collected/i;

let script: string | undefined;

/** One tab, and lha's script in it. */
export class Tab {
  readonly session: CDPSession;
  readonly navigation: Navigation;
  #world: string | undefined;
  #inFront = true;

  static async attach(root: CDPSession, targetId: string, log: PageLog, emulation: Emulation): Promise<Tab> {
    const session = await root.connection()?.createSession({ targetId } as Protocol.Target.TargetInfo);
    if (!session) throw new Error("the browser has gone");
    const tab = new Tab(session, targetId);
    log.follow(session, targetId);
    await Promise.all([
      session.send("Page.enable"),
      session.send("Runtime.enable"),
      session.send("Network.enable"),
      session.send("Log.enable"),
      session.send("Page.addScriptToEvaluateOnNewDocument", {
        source: pageScript(),
        worldName: WORLD,
        runImmediately: true,
      }),
      session.send("Emulation.setFocusEmulationEnabled", { enabled: true }),
      tab.emulate(emulation),
    ]);
    return tab;
  }

  private constructor(session: CDPSession, mainFrame: string) {
    this.session = session;
    this.navigation = new Navigation(session, mainFrame);
    session.on("Runtime.executionContextCreated", ({ context }) => {
      if (context.name === WORLD && context.auxData?.frameId === mainFrame) this.#world = context.uniqueId;
    });
  }

  get closed(): boolean {
    return this.session.detached;
  }

  /** Calls a function of src/checks/page/. If the page is not as that needs it, this is a StepFailure. */
  async call<Name extends keyof PageApi>(
    name: Name,
    ...args: Parameters<PageApi[Name]>
  ): Promise<Awaited<ReturnType<PageApi[Name]>>> {
    if (!(await this.navigation.settle(SETTLE_MS))) throw new PageNotReady("the page is still loading");
    if (this.navigation.unreachable) throw new StepFailure(`${this.navigation.unreachable} did not load`);
    const list = args.map((arg) => JSON.stringify(arg) ?? "undefined").join();
    let reply: PageReply = (await this.evaluate(`lha.begin(() => lha.api.${name}(${list}))`)).value;
    while ("capture" in reply)
      reply = (await this.evaluate(`lha.resume("${await this.#capture(reply.capture)}")`)).value;
    if ("value" in reply) return reply.value as Awaited<ReturnType<PageApi[Name]>>;
    if ("miss" in reply) throw new StepFailure(reply.miss);
    if ("invalid" in reply) throw new StepFailure(reply.invalid);
    return undefined as Awaited<ReturnType<PageApi[Name]>>;
  }

  /** Runs JavaScript in lha's world of the page. */
  async evaluate(expression: string, returnByValue = true): Promise<Protocol.Runtime.RemoteObject> {
    if (!this.#world) throw new PageNotReady("the page is still loading");
    try {
      const options = { expression, uniqueContextId: this.#world, awaitPromise: true, returnByValue };
      const { result, exceptionDetails } = await this.session.send("Runtime.evaluate", options);
      if (exceptionDetails) throw new PageNotReady(exceptionDetails.exception?.description ?? exceptionDetails.text);
      return result;
    } catch (error) {
      const tabGone = this.closed;
      throw tabGone || DOCUMENT_GONE.test(messageOf(error)) ? new PageNotReady("the page went away") : error;
    }
  }

  async emulate({ width, height, offline, color_scheme }: Emulation): Promise<void> {
    await Promise.all([
      this.session.send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false }),
      this.session.send("Emulation.setEmulatedMedia", {
        features: [{ name: "prefers-color-scheme", value: color_scheme }],
      }),
      this.session.send("Network.emulateNetworkConditions", {
        offline,
        latency: 0,
        downloadThroughput: -1,
        uploadThroughput: -1,
      }),
    ]);
  }

  /** A tab in the background has no focus, is told that it is hidden, and draws nothing. */
  async setInFront(inFront: boolean): Promise<void> {
    if (inFront === this.#inFront) return;
    this.#inFront = inFront;
    const { windowId } = await this.session.send("Browser.getWindowForTarget");
    const bounds = { windowState: inFront ? "normal" : "minimized" } as const;
    await this.session.send("Browser.setWindowBounds", { windowId, bounds });
    await this.session.send("Emulation.setFocusEmulationEnabled", { enabled: inFront });
  }

  /** A PNG of the window. */
  async screenshot(): Promise<Uint8Array> {
    await this.setInFront(true);
    return Buffer.from((await this.session.send("Page.captureScreenshot")).data, "base64");
  }

  async #capture(clip: Clip): Promise<string> {
    const options = { clip: { ...clip, scale: 1 }, optimizeForSpeed: true };
    const shot = await this.session.send("Page.captureScreenshot", options).catch(async (error) => {
      await this.evaluate('lha.resume("")');
      throw error;
    });
    return shot.data;
  }
}

/** src/checks/page/ as the one script that the build makes of it. */
function pageScript(): string {
  script ??= readFileSync(packagePath("dist", "page.js"), "utf8");
  return script;
}

/** Moves a tab between documents, and knows when it is between two. */
class Navigation {
  /** The address that would not load, while the tab shows the browser's error page. */
  unreachable: string | undefined;
  readonly #session: CDPSession;
  readonly #changed = new Condition();
  #arrivals = 0;
  #leavingUntil = 0;
  #loadingUntil = 0;

  constructor(session: CDPSession, mainFrame: string) {
    this.#session = session;
    const update = (frameId: string, change: () => void): void => {
      if (frameId === mainFrame) change();
      this.#changed.notify();
    };
    session.on("Page.frameRequestedNavigation", ({ frameId, disposition }) => {
      if (frameId === mainFrame && disposition === "currentTab") this.#leavingUntil = performance.now() + START_MS;
    });
    session.on("Page.frameStartedLoading", ({ frameId }) => {
      if (frameId === mainFrame) this.#leavingUntil = Number.POSITIVE_INFINITY;
    });
    session.on("Page.frameNavigated", ({ frame }) =>
      update(frame.id, () => {
        this.#arrivals++;
        this.unreachable = frame.unreachableUrl;
        this.#leavingUntil = 0;
        this.#loadingUntil = Number.POSITIVE_INFINITY;
      }),
    );
    session.on("Page.navigatedWithinDocument", ({ frameId }) =>
      update(frameId, () => {
        this.#arrivals++;
        this.#leavingUntil = 0;
      }),
    );
    session.on("Page.domContentEventFired", () => {
      this.#loadingUntil = performance.now() + ASSETS_MS;
    });
    session.on("Page.frameStoppedLoading", ({ frameId }) =>
      update(frameId, () => {
        this.#leavingUntil = 0;
        this.#loadingUntil = 0;
      }),
    );
  }

  get hasLoaded(): boolean {
    return this.#arrivals > 0;
  }

  /** Whether the tab came to rest within `ms`. */
  settle(ms: number): Promise<boolean> {
    const resting = (): boolean => Math.max(this.#leavingUntil, this.#loadingUntil) <= performance.now();
    return this.#changed.until(() => resting() || this.#session.detached, ms);
  }

  /** A page with an error status has loaded all the same. An address that is a download leaves the tab as it is. */
  goto(url: string, ms: number): Promise<void> {
    return this.#move(ms, async () => {
      const { errorText, isDownload } = await this.#session.send("Page.navigate", { url });
      if (errorText && !isDownload && errorText !== "net::ERR_HTTP_RESPONSE_CODE_FAILURE") {
        throw new StepFailure(`${url} did not load: ${errorText}`);
      }
      return !isDownload;
    });
  }

  async reload(ms: number): Promise<void> {
    await this.#move(ms, () => this.#session.send("Page.reload").then(() => true));
    if (this.unreachable) throw new StepFailure(`${this.unreachable} did not load`);
  }

  async back(ms: number): Promise<void> {
    const { currentIndex, entries } = await this.#session.send("Page.getNavigationHistory");
    const entry = entries[currentIndex - 1];
    if (!entry || entry.url === "about:blank") throw new StepFailure("there is no earlier page of the app");
    await this.#move(ms, () =>
      this.#session.send("Page.navigateToHistoryEntry", { entryId: entry.id }).then(() => true),
    );
  }

  async #move(ms: number, start: () => Promise<boolean>): Promise<void> {
    const before = this.#arrivals;
    if (!(await start())) return;
    const arrived = await this.#changed.until(() => this.#arrivals > before || this.#session.detached, ms);
    if (!arrived || !(await this.settle(ms))) throw new StepFailure(`the page did not finish loading in ${ms} ms`);
  }
}
