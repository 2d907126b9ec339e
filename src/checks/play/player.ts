import { randomInt } from "node:crypto";
import { LhaError, messageOf } from "../../platform/errors.ts";
import { clip } from "../../platform/text.ts";
import { describeStep } from "../describe.ts";
import { StepFailure } from "../result.ts";
import type { PlacedStep, PlainStep } from "../suite.ts";
import { eventually, TimedOut, within } from "../waiting.ts";
import { act, flush } from "./actions.ts";
import { expect } from "./expectations.ts";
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
const EVIDENCE_MS = 10_000;
const NAVIGATIONS = ["goto", "reload", "back"];
const NO_PAGE = ["restart_app", "request", "run", "stub", "response", "output", "received"];

const PLACEHOLDER = /(\\?)\{\{\s*([A-Za-z_][\w-]*)\s*\}\}/g;

/** Plays steps, and holds the users and the values that they leave. */
export class Player {
  readonly state: PlayState = { variables: new Map([["unique", newUnique()]]), users: new Map(), looks: [] };
  /** The user of the latest step on a page. */
  current: User | undefined;
  /** For each step that has passed: how long it took, and whether a page sent a write meanwhile. */
  readonly trail: { ms: number; wrote: boolean }[] = [];
  #writes = 0;
  #staleClipboard: boolean;

  /** `emptyClipboard` keeps what an earlier check copied from passing this one. */
  constructor({ emptyClipboard = false } = {}) {
    this.#staleClipboard = emptyClipboard;
  }

  /** Throws only on an abort. */
  async play(steps: PlacedStep[], environment: CheckEnvironment): Promise<FailedStep | undefined> {
    for (const [index, { step: written, number, place, withholdsWrites, patienceMs }] of steps.entries()) {
      let step = written;
      // Not AbortSignal.any: on Node 20 each call leaves a reference on the run's signal, which lives for days.
      const done = new AbortController();
      const abort = (): void => done.abort(environment.signal?.reason);
      environment.signal?.addEventListener("abort", abort);
      try {
        environment.signal?.throwIfAborted();
        const user = this.#userOf(written);
        step = substitute(written, new Map([["user", user.name], ...this.state.variables]));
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

/** Lower-case letters and digits, a letter first: valid in a user name, an address or a file name. */
function newUnique(): string {
  return `u${randomInt(36 ** 7, 36 ** 8).toString(36)}`;
}

/** A copy of `value` with each `{{NAME}}` in its strings replaced. In a pattern, the replacement matches as it stands. */
export function substitute<T>(value: T, variables: ReadonlyMap<string, string>, key = ""): T {
  if (Array.isArray(value)) return value.map((item) => substitute(item, variables)) as T;
  if (typeof value === "object" && value !== null) {
    const entries = Object.entries(value).map(([name, item]) => [
      substitute(name, variables),
      substitute(item, variables, name),
    ]);
    return Object.fromEntries(entries);
  }
  if (typeof value !== "string" || key === "note") return value;
  return value.replace(PLACEHOLDER, (whole, escaped: string, name: string) => {
    if (escaped) return whole.slice(1);
    const found = variables.get(name);
    if (found === undefined)
      throw new StepFailure(`no earlier step saved {{${name}}}. For the braces themselves, write \\\\{{`);
    return key === "matches" || key === "pick" ? found.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") : found;
  }) as T;
}

/** The console errors and failed requests of every user, as sections of text. Each is given once. */
export function takePageErrors({ state: { users } }: Player): string[] {
  const gather = (list: "consoleErrors" | "failedRequests"): string[] =>
    [...users.values()].flatMap(({ name, context }) =>
      (context?.log[list].splice(0) ?? []).map((line) => (users.size > 1 ? `${name}: ${line}` : line)),
    );
  return [
    section("Console errors", clip(gather("consoleErrors").join("\n"), 1200)),
    section("Failed requests", clip(gather("failedRequests").join("\n"), 800)),
  ];
}

/** The accessibility tree of the page that was used last, if it can still tell. */
export async function outlineOf(player: Player, maxBytes: number): Promise<string> {
  const outline = await tolerantly(async () => (await player.current?.tab())?.call("outline"));
  const whose = player.state.users.size > 1 ? ` of ${player.current?.name}` : "";
  return section(`The page${whose}`, clip(outline ?? "", maxBytes));
}

export function screenshotOf(player: Player): Promise<Uint8Array | undefined> {
  return tolerantly(async () => {
    const tab = await player.current?.tab();
    await tab?.call("restAnimations").catch(() => {});
    return tab?.screenshot();
  });
}

export function section(title: string, text: string): string {
  return text.trim() && `${title}:\n${text.trimEnd().replace(/^/gm, "  ")}`;
}

/** Evidence that cannot be had is left out: the failure itself has been found already. */
function tolerantly<T>(work: () => Promise<T>): Promise<T | undefined> {
  return within(EVIDENCE_MS, work()).catch(() => undefined);
}
