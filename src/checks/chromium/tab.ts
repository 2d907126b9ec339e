import { readFileSync } from "node:fs";
import type { CDPSession, Protocol } from "puppeteer-core";
import { messageOf } from "../../platform/errors.ts";
import { packagePath } from "../../platform/paths.ts";
import type { Clip, PageReply } from "../page/capture.ts";
import type { PageApi } from "../page/main.ts";
import { StepFailure } from "../result.ts";
import { PageNotReady } from "../waiting.ts";
import { Navigation } from "./navigation.ts";
import type { PageLog } from "./page-log.ts";

export interface Emulation {
  width: number;
  height: number;
  offline: boolean;
  color_scheme: string;
}

const WORLD = "lha";
const SETTLE_MS = 250;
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
