import type { CDPSession } from "puppeteer-core";
import { within } from "../waiting.ts";
import { applyNetwork, type Emulation } from "./emulation.ts";

const START_MS = 10_000;

/** A tab's workers, which its own settings do not reach. They are followed only once a check needs that. */
export class Workers {
  readonly #session: CDPSession;
  /** Gives the script that a new worker is to run first. */
  readonly #prelude: () => string;
  readonly #dedicated = new Map<string, Promise<CDPSession>>();
  readonly #serving = new Map<string, CDPSession>();
  #emulation: Emulation | undefined;

  constructor(session: CDPSession, prelude: () => string) {
    this.#session = session;
    this.#prelude = prelude;
    session.on("Target.attachedToTarget", ({ sessionId, targetInfo: { type }, waitingForDebugger }) => {
      const worker = session.connection()?.session(sessionId);
      if (!worker) return;
      if (type === "worker" && waitingForDebugger) this.#dedicated.set(sessionId, this.#start(worker));
      else if (type === "service_worker") this.#serving.set(sessionId, this.#connect(worker));
      else worker.send("Runtime.runIfWaitingForDebugger").catch(() => {});
    });
    session.on("Target.detachedFromTarget", ({ sessionId }) => {
      for (const workers of [this.#dedicated, this.#serving]) workers.delete(sessionId);
    });
  }

  /** A service worker that stayed online would make any page look as if it worked offline. */
  async update(emulation: Emulation): Promise<void> {
    const followed = this.#emulation !== undefined;
    if (!followed && !emulation.offline && emulation.clockOffsetMs === undefined) return;
    this.#emulation = emulation;
    for (const worker of this.#serving.values()) this.#connect(worker);
    await this.#session.send("Target.setAutoAttach", { autoAttach: true, waitForDebuggerOnStart: true, flatten: true });
  }

  /** In every worker but service workers. */
  async evaluate(expression: string): Promise<void> {
    const call = { expression, awaitPromise: true };
    const workers = [...this.#dedicated.values()];
    await Promise.allSettled(workers.map(async (worker) => (await worker).send("Runtime.evaluate", call)));
  }

  /** One that has been stopped answers nothing, so nothing waits for it. */
  #connect(worker: CDPSession): CDPSession {
    void Promise.allSettled([
      worker.send("Network.enable"),
      this.#emulation && applyNetwork(worker, this.#emulation),
      worker.send("Runtime.runIfWaitingForDebugger"),
    ]);
    return worker;
  }

  /** A waiting worker has no timers yet, so it is let go as far as the first line of its script. */
  async #start(worker: CDPSession): Promise<CDPSession> {
    const paused = new Promise((resolve) => worker.once("Debugger.paused", resolve));
    await Promise.allSettled([
      worker.send("Debugger.enable"),
      worker.send("Debugger.setInstrumentationBreakpoint", { instrumentation: "beforeScriptExecution" }),
      worker.send("Runtime.runIfWaitingForDebugger"),
      within(START_MS, paused),
    ]);
    await Promise.allSettled([
      worker.send("Runtime.evaluate", { expression: this.#prelude(), disableBreaks: true }),
      worker.send("Debugger.disable"),
    ]);
    return worker;
  }
}
