import { readFileSync } from "node:fs";
import type { CDPSession, Protocol } from "puppeteer-core";
import { packagePath } from "../../platform/paths.ts";
import type { PageApi } from "../page/main.ts";
import { StepFailure } from "../result.ts";
import type { Target } from "../target.ts";
import { PageNotReady } from "../waiting.ts";
import { applyEmulation, type Emulation } from "./emulation.ts";
import { Frame, type Located, type PageValue } from "./frame.ts";
import { Mouse } from "./mouse.ts";
import { Navigation } from "./navigation.ts";
import type { PageLog } from "./page-log.ts";
import { Shims } from "./shims.ts";

const WORLD = "lha";
const SETTLE_MS = 250;

let script: string | undefined;

/** One tab, and lha's script in it. */
export class Tab {
  readonly session: CDPSession;
  readonly navigation: Navigation;
  readonly mouse: Mouse;
  readonly shims: Shims;
  readonly #page: Frame;
  #inFront = true;

  /** A tab that the browser holds back is let go once it has its settings. */
  static async attach(session: CDPSession, targetId: string, log: PageLog, emulation: Emulation): Promise<Tab> {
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
      session.send("Runtime.runIfWaitingForDebugger"),
    ]);
    return tab;
  }

  private constructor(session: CDPSession, mainFrame: string) {
    const worlds = new Map<string, string>();
    this.session = session;
    this.navigation = new Navigation(session, mainFrame);
    this.mouse = new Mouse(session);
    this.shims = new Shims(session);
    this.#page = new Frame(session, worlds, mainFrame);
    session.on("Runtime.executionContextCreated", ({ context }) => {
      if (context.name === WORLD) worlds.set(context.auxData?.frameId, context.uniqueId);
    });
    session.on("Page.frameDetached", ({ frameId }) => {
      if (frameId !== mainFrame) worlds.delete(frameId);
    });
  }

  get closed(): boolean {
    return this.session.detached;
  }

  /** The page, once it has come to rest. */
  async page(): Promise<Frame> {
    if (!(await this.navigation.settle(SETTLE_MS))) throw new PageNotReady("the page is still loading");
    if (this.navigation.unreachable) throw new StepFailure(`${this.navigation.unreachable} did not load`);
    return this.#page;
  }

  async call<Name extends keyof PageApi>(name: Name, ...args: Parameters<PageApi[Name]>): Promise<PageValue<Name>> {
    return (await this.page()).call(name, ...args);
  }

  async locate(target: Target): Promise<Located> {
    return (await this.page()).locate(target);
  }

  /** Runs JavaScript in lha's world of the page, at rest or not. */
  evaluate(expression: string): Promise<Protocol.Runtime.RemoteObject> {
    return this.#page.evaluate(expression);
  }

  async emulate(emulation: Emulation): Promise<void> {
    await Promise.all([applyEmulation(this.session, emulation), this.shims.update(emulation)]);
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
}

/** src/checks/page/ as the one script that the build makes of it. */
function pageScript(): string {
  script ??= readFileSync(packagePath("dist", "page.js"), "utf8");
  return script;
}
