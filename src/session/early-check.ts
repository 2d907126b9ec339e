import { setTimeout as sleep } from "node:timers/promises";
import type { Tool } from "../agent/tool.ts";
import { IF_ALREADY_BUILT, PASSES_ALREADY } from "../gate/own-check.ts";
import { withAbort } from "../platform/tasks.ts";
import type { Draft } from "../tools/session/draft.ts";
import type { GateClient } from "./session.ts";

/** A check that passes mostly does so within this time. One that fails sits out a time-out, in the background. */
const PATIENCE_MS = 2000;

/** Tries rule 1 from the moment that the check is set, so that the gate finds it done. */
export class EarlyCheck {
  readonly #begin: (signal: AbortSignal) => Promise<string | undefined> | undefined;
  readonly #signal: AbortSignal;
  #running: { cancel: AbortController; ended: Promise<void> } | undefined;
  #news: string | undefined;

  constructor(feature: string, base: string, draft: Draft, gate: GateClient, signal: AbortSignal) {
    this.#signal = signal;
    this.#begin = (signal) => {
      const check = draft.suite.checks.get(feature);
      if (!check || draft.proposals.alreadyBuilt) return undefined;
      return gate.failsOn(base, check, draft.suite, signal).then(({ detail }) => detail);
    };
  }

  /** A tool that changes the check starts it. The next result of any tool says if the check passes already. */
  wrap<Value>(tool: Tool<Value>): Tool<Value> {
    return {
      ...tool,
      run: async (input, call) => {
        const result = await tool.run(input, call);
        if (!result.error && (tool.name === "set_check" || tool.name === "set_flow")) await this.#restart();
        const news = this.#news;
        this.#news = undefined;
        return news && tool.name !== "submit" ? { ...result, text: `${result.text}\n\n${news}` } : result;
      },
    };
  }

  async close(): Promise<void> {
    this.#running?.cancel.abort();
    await this.#running?.ended;
    this.#news = undefined;
  }

  async #restart(): Promise<void> {
    await this.close();
    let cancel = new AbortController();
    // The gate meets any fault again, and reports it.
    const ended = withAbort(this.#signal, async (own) => {
      cancel = own;
      if ((await this.#begin(own.signal)) === PASSES_ALREADY) this.#news = `${PASSES_ALREADY} ${IF_ALREADY_BUILT}`;
    }).catch(() => {});
    this.#running = { cancel, ended };
    await sleep(PATIENCE_MS, undefined, { signal: cancel.signal }).catch(() => {});
  }
}
