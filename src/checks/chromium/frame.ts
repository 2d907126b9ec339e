// lha's script sees through same-origin frames by itself. Into any other, a target is followed from outside.
import type { CDPSession, Protocol } from "puppeteer-core";
import { messageOf } from "../../platform/errors.ts";
import type { Clip, PageReply } from "../page/capture.ts";
import type { Point } from "../page/geometry.ts";
import type { PageApi } from "../page/main.ts";
import { StepFailure } from "../result.ts";
import type { Target } from "../target.ts";
import { PageNotReady } from "../waiting.ts";

export type PageValue<Name extends keyof PageApi> = Awaited<ReturnType<PageApi[Name]>>;

/** A target in the words of the frame that holds it. */
export interface Located {
  frame: Frame;
  target: Target;
}

interface Matches extends Located {
  count: number;
}

const DOCUMENT_GONE = /context was destroyed|find context|uniqueContextId not found|navigated or closed|was collected/i;

/** A page, or a frame of another origin in one. */
export class Frame {
  readonly #session: CDPSession;
  readonly #worlds: ReadonlyMap<string, string>;
  readonly #id: string;
  readonly #holder: { frame: Frame; index: number } | undefined;

  /** `worlds` has the context of lha's script in each of the tab's frames. */
  constructor(
    session: CDPSession,
    worlds: ReadonlyMap<string, string>,
    id: string,
    holder?: { frame: Frame; index: number },
  ) {
    this.#session = session;
    this.#worlds = worlds;
    this.#id = id;
    this.#holder = holder;
  }

  get isPage(): boolean {
    return !this.#holder;
  }

  /** Calls a function of src/checks/page/. If the page is not as that needs it, this is a StepFailure. */
  async call<Name extends keyof PageApi>(name: Name, ...args: Parameters<PageApi[Name]>): Promise<PageValue<Name>> {
    const list = args.map((arg) => JSON.stringify(arg) ?? "undefined").join();
    let reply: PageReply = (await this.evaluate(`lha.begin(() => lha.api.${name}(${list}))`)).value;
    while ("capture" in reply) {
      const png = await this.#capture(reply.capture).catch(async (error) => {
        await this.evaluate('lha.resume("")');
        throw error;
      });
      reply = (await this.evaluate(`lha.resume("${png}")`)).value;
    }
    if ("value" in reply) return reply.value as PageValue<Name>;
    if ("miss" in reply) throw new StepFailure(reply.miss);
    if ("invalid" in reply) throw new StepFailure(reply.invalid);
    return undefined as PageValue<Name>;
  }

  /** Runs JavaScript in lha's world of the frame. */
  async evaluate(expression: string, returnByValue = true): Promise<Protocol.Runtime.RemoteObject> {
    const uniqueContextId = this.#worlds.get(this.#id);
    if (!uniqueContextId) throw new PageNotReady("the page is still loading");
    try {
      const options = { expression, uniqueContextId, awaitPromise: true, returnByValue };
      const { result, exceptionDetails } = await this.#session.send("Runtime.evaluate", options);
      if (exceptionDetails) throw new PageNotReady(exceptionDetails.exception?.description ?? exceptionDetails.text);
      return result;
    } catch (error) {
      const tabGone = this.#session.detached;
      throw tabGone || DOCUMENT_GONE.test(messageOf(error)) ? new PageNotReady("the page went away") : error;
    }
  }

  /** Where a point of this frame is in the tab's window. It fails if the pages around it keep the pointer out. */
  async toWindow({ x, y }: Point): Promise<Point> {
    if (!this.#holder) return { x, y };
    const { frame, index } = this.#holder;
    return frame.toWindow(await frame.call("pointFromFrame", index, { x, y }));
  }

  /** The one frame in which to look for a target. The page's own matches come first. */
  async locate(target: Target): Promise<Located> {
    const all = await this.locateAll(target);
    const [first, second] = all.filter(({ count }) => count > 0);
    if (second && !first?.frame.isPage)
      throw new StepFailure('it matches in several frames; name one with "within", or narrow the target with "nth"');
    // With no match, the frame that `within` names can best say what is there instead.
    const named = all.find((next) => depthOf(next.target) < depthOf(target));
    return first ?? named ?? { frame: this, target };
  }

  /** Every frame that could hold the target. `nth` counts through the page, then through its frames. */
  async locateAll(target: Target): Promise<Matches[]> {
    if (this.#worlds.size === 1) return [{ frame: this, target, count: 1 }];
    const { nth, ...every } = target;
    const all = await this.#survey(every);
    if (nth === undefined) return all;
    const each = all.flatMap(({ frame, target, count }) =>
      Array.from({ length: count }, (_, nth) => ({ frame, target: { ...target, nth }, count: 1 })),
    );
    return [each.at(nth) ?? { frame: this, target, count: 0 }];
  }

  /** The frames inside this one, or a part of it, at any depth: those of other origins, or those of its own. */
  async inner(origin: "other" | "same", within?: Target): Promise<Frame[]> {
    const found = this.#worlds.size > 1 ? await this.call("framesOf", origin, within) : [];
    const frames = (await Promise.all(found.map((index) => this.#child(index)))).flat();
    const deeper = origin === "other" ? await Promise.all(frames.map((frame) => frame.inner(origin))) : [];
    return [...frames, ...deeper.flat()];
  }

  async #survey(target: Target): Promise<Matches[]> {
    const { count, frames } = await this.call("survey", target);
    const all = [{ frame: this as Frame, target, count }];
    for (const { index, rest } of frames) {
      for (const child of await this.#child(index)) all.push(...(await child.#survey(rest).catch(noneWhileLoading)));
    }
    return all;
  }

  /** A frame that has loaded nothing yet is left out. */
  async #child(index: number): Promise<Frame[]> {
    const { objectId } = await this.evaluate(`lha.api.frameAt(${index})`, false);
    const { frameId = "" } = (await this.#session.send("DOM.describeNode", { objectId }).catch(() => {}))?.node ?? {};
    return this.#worlds.has(frameId) ? [new Frame(this.#session, this.#worlds, frameId, { frame: this, index })] : [];
  }

  async #capture(clip: Clip): Promise<string> {
    if (this.#holder) {
      const { frame, index } = this.#holder;
      return frame.#capture(await frame.call("clipFromFrame", index, clip));
    }
    const options = { clip: { ...clip, scale: 1 }, optimizeForSpeed: true };
    return (await this.#session.send("Page.captureScreenshot", options)).data;
  }
}

function depthOf({ within }: Target): number {
  return within ? 1 + depthOf(within) : 0;
}

function noneWhileLoading(error: unknown): [] {
  if (!(error instanceof PageNotReady)) throw error;
  return [];
}
