import { randomInt } from "node:crypto";
import { LhaError, messageOf } from "../../platform/errors.ts";
import { Sites } from "../chromium/sites.ts";
import { describeStep } from "../describe.ts";
import { PLACEHOLDER, substitute } from "../placeholders.ts";
import { StepFailure } from "../result.ts";
import type { PlacedStep, PlainStep } from "../suite.ts";
import { eventually, TimedOut, within } from "../waiting.ts";
import { act } from "./actions.ts";
import { expect } from "./expectations.ts";
import { flush } from "./on-page.ts";
import { type CheckEnvironment, faultIn, PageFault, type PlayState, StepScope, User } from "./scope.ts";

/** Why a list of steps ended early. */
export interface FailedStep {
  result: "fail" | "error";
  step?: number;
  message: string;
  /** The page answers no more, so it can give no evidence. */
  hung: boolean;
}

const FIRST_USER = "main";
const GRACE_MS = 7000;
const SLOW_STEP_MS = 60_000;
const NAVIGATIONS = ["goto", "reload", "back"];
const NO_PAGE = ["restart_app", "request", "run", "stub", "clock", "response", "output", "received", "mail"];

/** Plays steps, and holds the users and the values that they leave. */
export class Player {
  readonly state: PlayState;
  /** The user of the latest step on a page. */
  current: User | undefined;
  /** For each step that has passed: how long it took, and whether a page sent a write meanwhile. */
  readonly trail: { ms: number; wrote: boolean }[] = [];
  #writes = 0;
  #staleClipboard: boolean;

  /** `emptyClipboard` keeps what an earlier check copied from passing this one. `openEnded`: more steps may come, of any kind. */
  constructor({ emptyClipboard = false, openEnded = false } = {}) {
    this.#staleClipboard = emptyClipboard;
    this.state = {
      variables: new Map([["unique", newUnique()]]),
      users: new Map(),
      looks: [],
      sites: new Sites(),
      began: performance.now(),
      shimmed: { clock: openEnded, notifications: openEnded },
    };
  }

  /** Throws only on an abort. */
  async play(steps: PlacedStep[], environment: CheckEnvironment): Promise<FailedStep | undefined> {
    const unprepared = await this.#prepare(steps, environment);
    if (unprepared) return unprepared;
    for (const [index, { step: written, number, place, withholdsWrites, patienceMs }] of steps.entries()) {
      let step = written;
      // Not AbortSignal.any: on Node 20 each call leaves a reference on the run's signal, which lives for days.
      const done = new AbortController();
      const abort = (): void => done.abort(environment.signal?.reason);
      environment.signal?.addEventListener("abort", abort);
      try {
        environment.signal?.throwIfAborted();
        const user = this.#userOf(written);
        step = substitute(
          written,
          new Map([["user", user.name], ["app", environment.app.url ?? ""], ...this.state.variables]),
        );
        const scope = new StepScope(environment, this.state, user, done.signal, step.timeout_ms, patienceMs);
        const start = performance.now();
        if (withholdsWrites && needsPage(step)) await scope.context();
        for (const { context } of this.state.users.values()) await context?.withholdWrites(withholdsWrites);
        await this.#take(step, scope, environment.graceMs);
        if (index === steps.length - 1) await this.#flushAll(done.signal);
        scope.assertSound();
        this.#note(performance.now() - start);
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
    await Promise.all([...this.state.users.values()].map((user) => user.close()));
  }

  /** What a later step needs must be there from the first: a page's timers and a server's memory are lost otherwise. */
  async #prepare(steps: PlacedStep[], { app, browser, signal }: CheckEnvironment): Promise<FailedStep | undefined> {
    const { shimmed, sites } = this.state;
    for (const { step } of steps)
      if ("expect" in step && step.expect === "received" && step.url)
        sites.watched.add(step.url.replace(PLACEHOLDER, "*"));
    // Only a model that explores has pages open already. If their browser has gone, the next step says so.
    if (this.current && sites.watched.size > 0) await browser.watchSites().catch(() => {});
    shimmed.notifications ||= steps.some(({ step }) => ("do" in step ? step.do : step.expect).endsWith("notification"));
    const first = steps.find(({ step }) => movesClock(step));
    if (!first) return undefined;
    shimmed.clock = true;
    try {
      await app.loosenClock(signal);
      return undefined;
    } catch (error) {
      signal?.throwIfAborted();
      const { result, reason } = this.#explain(error);
      return {
        result,
        step: first.number,
        message: `${first.place} (${describeStep(first.step)}): ${reason}`,
        hung: false,
      };
    }
  }

  #note(ms: number): void {
    const writes = [...this.state.users.values()].reduce((sum, { context }) => sum + (context?.log.writes ?? 0), 0);
    this.trail.push({ ms, wrote: writes > this.#writes });
    this.#writes = writes;
  }

  async #take(step: PlainStep, scope: StepScope, graceMs = GRACE_MS): Promise<void> {
    const work = (): Promise<void> => ("do" in step ? act(step.do, step, scope) : expect(step, scope));
    if (!needsPage(step)) return work();
    // Starting, or even downloading, the browser is not the page's time.
    await scope.context();
    this.current = scope.user;
    // All that a person sees of a page in the background is its title.
    if (!("expect" in step && step.expect === "title")) await (await scope.user.tab())?.setInFront(true);
    const navigates = !scope.user.arrived || ("do" in step && NAVIGATIONS.includes(step.do));
    const limit = (navigates ? scope.workMs : scope.timeoutMs) + (("for_ms" in step && step.for_ms) || 0) + graceMs;
    const working = this.#prepareClipboard(step, scope).then(work);
    await within(limit, working, scope.signal).catch(async (error) => {
      if (!(error instanceof TimedOut)) throw error;
      // On a busy machine one look can outlast the limit. A page that still answers has not hung.
      const tab = await (await scope.context()).tab();
      await within(graceMs, Promise.race([working, tab.evaluate("0").catch(() => {})]), scope.signal);
      await within(SLOW_STEP_MS, working, scope.signal);
    });
  }

  /** All contexts share one clipboard. It is emptied before the first step that could fill or read it. */
  async #prepareClipboard(step: PlainStep, scope: StepScope): Promise<void> {
    if (
      !this.#staleClipboard ||
      ("do" in step && [...NAVIGATIONS, "dialog", "emulate", "close", "blur"].includes(step.do))
    )
      return;
    this.#staleClipboard = false;
    await eventually(async () => (await scope.tab()).call("clearClipboard"), scope);
  }

  /** An exception that the last step set off is still this check's. */
  async #flushAll(signal: AbortSignal): Promise<void> {
    for (const user of this.state.users.values()) {
      const tab = await user.tab();
      if (tab) await within(3 * GRACE_MS, flush(tab), signal);
    }
  }

  #userOf(step: PlainStep): User {
    const name = substitute(step.as ?? FIRST_USER, this.state.variables);
    const user = this.state.users.get(name) ?? new User(name);
    this.state.users.set(name, user);
    return user;
  }

  /** A fault in a page comes first, since a step that then fails is only its consequence. */
  #explain(thrown: unknown): { result: FailedStep["result"]; reason: string; hung: boolean } {
    const error = faultIn(this.state) ?? thrown;
    if (this.current?.context?.log.crashed) return { result: "error", reason: "the page crashed", hung: true };
    const hung = thrown instanceof TimedOut;
    if (error instanceof TimedOut) return { result: "fail", reason: "the page has stopped responding", hung };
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

export function movesClock(step: PlainStep): boolean {
  return "do" in step && step.do === "clock";
}

/** Lower-case letters and digits, a letter first: valid in a user name, an address or a file name. */
function newUnique(): string {
  return `u${randomInt(36 ** 7, 36 ** 8).toString(36)}`;
}
