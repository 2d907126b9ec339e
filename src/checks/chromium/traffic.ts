import { setTimeout as sleep } from "node:timers/promises";
import type { CDPSession, Protocol } from "puppeteer-core";
import { isInApp } from "../address.ts";
import { Condition } from "../waiting.ts";
import type { Context } from "./context.ts";

type Paused = Protocol.Fetch.RequestPausedEvent;

/** A frame's first request may be heard of before the frame is. */
const NEW_FRAME_MS = 2000;

/** Decides on the requests of the whole browser: keeps tabs within their app, and lets stubs answer for other sites. */
export class Traffic {
  readonly #root: CDPSession;
  readonly #contexts: ReadonlyMap<string, Context>;

  constructor(root: CDPSession, contexts: ReadonlyMap<string, Context>) {
    this.#root = root;
    this.#contexts = contexts;
    root.on("Fetch.requestPaused", (event) => {
      const { requestId } = event;
      // It fails if the page has gone, or a stub's header is one that the browser will not take.
      this.#decide(event)
        .catch(() => root.send("Fetch.failRequest", { requestId, errorReason: "Failed" }))
        .catch(() => {});
    });
  }

  /** Only documents, and what some check stubs or asks about, are held up. */
  async watch(): Promise<void> {
    const stubbed = new Set([...this.#contexts.values()].flatMap(({ sites }) => sites?.patterns ?? []));
    const patterns = [...stubbed].map((urlPattern) => ({ urlPattern }));
    await this.#root.send("Fetch.enable", { patterns: [{ resourceType: "Document" }, ...patterns] });
  }

  /** A stub never answers for the app itself: a check would then prove nothing about it. */
  async #decide({ requestId, request, frameId, resourceType }: Paused): Promise<void> {
    const context = await this.#ownerOf(frameId, request.url);
    const pass = (): Promise<void> => this.#root.send("Fetch.continueRequest", { requestId });
    if (!context?.origin || isInApp(request.url, context.origin)) return pass();
    const { sites, origin } = context;
    if (sites?.issuer && isInApp(request.url, sites.issuer)) return pass();

    const rule = sites?.ruleFor(request.url);
    if (rule && context.emulation.offline)
      return this.#root.send("Fetch.failRequest", { requestId, errorReason: "InternetDisconnected" });
    sites?.note(request);
    if (sites && rule) {
      const reply = sites.answer(rule, request, origin);
      if (rule.delay_ms) await sleep(rule.delay_ms, undefined, { ref: false });
      return this.#root.send("Fetch.fulfillRequest", { requestId, ...reply });
    }
    // A tab's main frame has the tab's id. Frames within a page may show what they like.
    if (resourceType !== "Document" || !context.holds(frameId)) return pass();
    context.block(frameId, request.url);
    return this.#root.send("Fetch.failRequest", { requestId, errorReason: "Aborted" });
  }

  async #ownerOf(frameId: string, url: string): Promise<Context | undefined> {
    const all = (): Context[] => [...this.#contexts.values()];
    const find = (): Context | undefined => all().find((next) => next.holds(frameId) || next.log.frames.has(frameId));
    if (find() || !all().some(({ sites }) => sites?.concerns(url))) return find();
    // A worker asks under its own id.
    const worker = await this.#root.send("Target.getTargetInfo", { targetId: frameId }).catch(() => undefined);
    if (worker) return this.#contexts.get(worker.targetInfo.browserContextId ?? "");
    await new Condition().until(() => find() !== undefined, NEW_FRAME_MS);
    return find();
  }
}
