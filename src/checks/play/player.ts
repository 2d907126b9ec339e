import { randomInt } from "node:crypto";
import { LhaError, messageOf } from "../../platform/errors.ts";
import { describeStep } from "../describe.ts";
import type { PlacedStep, PlainStep } from "../expand.ts";
import { StepFailure } from "../result.ts";
import { eventually, Overdue, within } from "../waiting.ts";
import { act } from "./actions.ts";
import { expect } from "./expectations.ts";
import { flush } from "./page.ts";
import { assertSound, type CheckEnvironment, type Memory, PageFault, Turn } from "./turn.ts";
import { User } from "./user.ts";
import { substitute } from "./variables.ts";

/** Why a list of steps ended early. */
export interface Stop {
  result: "fail" | "error";
  step?: number;
  message: string;
  /** The page answers no more, so it can give no evidence. */
  hung: boolean;
}

const FIRST_USER = "main";
/** Beyond a step's own limits, for a page that is slow to answer at all. */
const GRACE_MS = 7000;
const SLOW_STEP_MS = 60_000;
const NAVIGATIONS = ["goto", "reload", "back"];
const NO_PAGE = ["restart_app", "request", "run", "stub", "response", "output", "received"];

/** Plays steps, and holds the users and the values that they leave. */
export class Player {
  readonly memory: Memory = { variables: new Map([["unique", newUnique()]]), users: new Map(), looks: [] };
  /** The user of the latest step on a page. */
  current: User | undefined;
  #staleClipboard: boolean;

  /** `emptyClipboard` keeps what an earlier check copied from passing this one. */
  constructor({ emptyClipboard = false } = {}) {
    this.#staleClipboard = emptyClipboard;
  }

  /** Throws only on an abort. */
  async play(steps: PlacedStep[], environment: CheckEnvironment): Promise<Stop | undefined> {
    for (const [index, { step: written, number, place }] of steps.entries()) {
      let step = written;
      // Not AbortSignal.any: on Node 20 each call leaves a reference on the run's signal, which lives for days.
      const done = new AbortController();
      const abort = (): void => done.abort(environment.signal?.reason);
      environment.signal?.addEventListener("abort", abort);
      try {
        environment.signal?.throwIfAborted();
        const user = this.#userOf(written);
        step = substitute(written, new Map([["user", user.name], ...this.memory.variables]));
        const turn = new Turn(environment, this.memory, user, done.signal, step.timeout_ms);
        await this.#take(step, turn);
        if (index === steps.length - 1) await this.#flushAll(done.signal);
        assertSound(this.memory);
      } catch (error) {
        environment.signal?.throwIfAborted();
        const { result, reason, hung } = this.#explain(error);
        return { result, step: number, message: `${place} (${describeStep(step)}): ${reason}`, hung };
      } finally {
        environment.signal?.removeEventListener("abort", abort);
        done.abort();
      }
    }
    return undefined;
  }

  async close(): Promise<void> {
    await Promise.all([...this.memory.users.values()].map((user) => user.close()));
  }

  async #take(step: PlainStep, turn: Turn): Promise<void> {
    const work = (): Promise<void> => ("do" in step ? act(step, turn) : expect(step, turn));
    if (!needsPage(step)) return work();
    // Starting, or even downloading, the browser is not the page's time.
    await turn.context();
    this.current = turn.user;
    // All that a person sees of a page in the background is its title.
    if (!("expect" in step && step.expect === "title")) await (await turn.user.tab())?.setInFront(true);
    const navigates = !turn.user.arrived || ("do" in step && NAVIGATIONS.includes(step.do));
    const limit = (navigates ? turn.workMs : turn.timeoutMs) + (("for_ms" in step && step.for_ms) || 0) + GRACE_MS;
    const working = this.#prepareClipboard(step, turn).then(work);
    await within(limit, working, turn.signal).catch(async (error) => {
      if (!(error instanceof Overdue)) throw error;
      // On a busy machine one look can outlast the limit. A page that still answers has not hung.
      const tab = await (await turn.context()).tab();
      await within(GRACE_MS, Promise.race([working, tab.evaluate("0").catch(() => {})]), turn.signal);
      await within(SLOW_STEP_MS, working, turn.signal);
    });
  }

  /** All contexts share one clipboard. It is emptied before the first step that could fill or read it. */
  async #prepareClipboard(step: PlainStep, turn: Turn): Promise<void> {
    if (
      !this.#staleClipboard ||
      ("do" in step && [...NAVIGATIONS, "dialog", "emulate", "close", "blur"].includes(step.do))
    )
      return;
    this.#staleClipboard = false;
    await eventually(async () => (await turn.tab()).call("clearClipboard"), turn);
  }

  /** An exception that the last step set off is still this check's. */
  async #flushAll(signal: AbortSignal): Promise<void> {
    for (const user of this.memory.users.values()) {
      const tab = await user.tab();
      if (tab) await within(3 * GRACE_MS, flush(tab), signal);
    }
  }

  #userOf(step: PlainStep): User {
    const name = substitute(step.as ?? FIRST_USER, this.memory.variables);
    const user = this.memory.users.get(name) ?? new User(name);
    this.memory.users.set(name, user);
    return user;
  }

  /** A fault in a page comes first, since a step that then fails is only its consequence. */
  #explain(thrown: unknown): { result: Stop["result"]; reason: string; hung: boolean } {
    let error = thrown;
    try {
      assertSound(this.memory);
    } catch (fault) {
      error = fault;
    }
    if (this.current?.context?.journal.crashed) return { result: "error", reason: "the page crashed", hung: true };
    const hung = thrown instanceof Overdue;
    if (error instanceof Overdue) return { result: "fail", reason: "the page has stopped responding", hung };
    if (error instanceof StepFailure || error instanceof PageFault)
      return { result: "fail", reason: error.message, hung };
    return {
      result: "error",
      reason: error instanceof LhaError ? `${error.message}. ${error.hint}` : messageOf(error),
      hung,
    };
  }
}

export function needsPage(step: PlainStep): boolean {
  return !NO_PAGE.includes("do" in step ? step.do : step.expect);
}

/** Lower-case letters and digits, a letter first: valid in a user name, an address or a file name. */
function newUnique(): string {
  return `u${randomInt(36 ** 7, 36 ** 8).toString(36)}`;
}
