// The browser can neither move a page's clock nor tell of its notifications. For those, src/checks/page/shims/ runs in
// the app's own world, in the tabs of checks that need it.
import { readFileSync } from "node:fs";
import type { CDPSession } from "puppeteer-core";
import { packagePath } from "../../platform/paths.ts";
import type { ShimOptions } from "../page/shims/main.ts";
import type { Emulation } from "./emulation.ts";
import { Workers } from "./workers.ts";

let script: string | undefined;

/** Keeps the shims in every document and worker of one tab. */
export class Shims {
  readonly #session: CDPSession;
  readonly #documents = new Set<string>();
  readonly #workers: Workers;
  #options: ShimOptions = {};
  #installed: Promise<{ identifier: string }> | undefined;

  constructor(session: CDPSession) {
    this.#session = session;
    this.#workers = new Workers(session, () => sourceFor({ clockOffsetMs: this.#options.clockOffsetMs }));
    session.on("Runtime.executionContextCreated", ({ context }) => {
      if (context.auxData?.isDefault) this.#documents.add(context.uniqueId);
    });
    session.on("Runtime.executionContextDestroyed", (gone) => this.#documents.delete(gone.executionContextUniqueId));
    session.on("Runtime.executionContextsCleared", () => this.#documents.clear());
  }

  async update(emulation: Emulation): Promise<void> {
    await Promise.all([this.#install(emulation), this.#workers.update(emulation)]);
  }

  /** Brings the open documents to the time that `update` has given to new ones. */
  async moveClock(everyTick: boolean): Promise<void> {
    const expression = `globalThis[Symbol.for("lha.clock")]?.(${this.#options.clockOffsetMs}, ${everyTick})`;
    await Promise.all([this.#inEachDocument(expression), this.#workers.evaluate(expression)]);
  }

  /** Says whether there was one to click. */
  async clickNotification(): Promise<boolean> {
    return (await this.#inEachDocument('globalThis[Symbol.for("lha.notifications")]?.clickLast()')).includes(true);
  }

  async #install({ clockOffsetMs, notifications }: ShimOptions): Promise<void> {
    if (this.#options.clockOffsetMs === clockOffsetMs && this.#options.notifications === notifications) return;
    this.#options = { clockOffsetMs, notifications };
    const source = sourceFor(this.#options);
    const earlier = this.#installed;
    this.#installed = this.#session.send("Page.addScriptToEvaluateOnNewDocument", { source, runImmediately: true });
    const { identifier } = (await earlier) ?? {};
    await Promise.all([
      this.#installed,
      identifier && this.#session.send("Page.removeScriptToEvaluateOnNewDocument", { identifier }),
    ]);
  }

  /** What is run may take its document away, and then gives no value. */
  #inEachDocument(expression: string): Promise<unknown[]> {
    const run = (uniqueContextId: string): Promise<unknown> =>
      this.#session.send("Runtime.evaluate", { expression, uniqueContextId, awaitPromise: true }).then(
        ({ result }) => result.value,
        () => undefined,
      );
    return Promise.all([...this.#documents].map(run));
  }
}

function sourceFor(options: ShimOptions): string {
  script ??= readFileSync(packagePath("dist", "shims.js"), "utf8");
  return `(() => { ${script}; shims.install(${JSON.stringify(options)}) })()`;
}
