import type { App } from "../../workspace/app.ts";
import type { RunResult } from "../../workspace/sandbox.ts";
import type { Browser } from "../browser.ts";
import type { Context } from "../chromium/context.ts";
import type { Tab } from "../chromium/tab.ts";
import type { Flows } from "../expand.ts";
import type { CheckResult } from "../result.ts";
import type { WaitOptions } from "../waiting.ts";
import type { User } from "./user.ts";

/** What checks run on. */
export interface CheckEnvironment {
  browser: Browser;
  app: App;
  flows: Flows;
  /** How long a step waits for its condition. */
  timeoutMs: number;
  /** How long past its limits a step waits for a page that does not answer at all. */
  graceMs?: number;
  signal?: AbortSignal;
}

/** What earlier steps have left for later ones. */
export interface PlayState {
  variables: Map<string, string>;
  users: Map<string, User>;
  looks: CheckResult["looks"];
  answer?: HttpResponse;
  output?: RunResult;
}

export interface HttpResponse {
  status: number;
  headers: Record<string, string>;
  body: string;
}

/** Loading a page or running a command is work, not waiting: a short limit for conditions does not cut it off. */
const LEAST_WORK_MS = 15_000;

/** All that one step has at hand. */
export class StepScope implements WaitOptions {
  readonly app: App;
  readonly timeoutMs: number;
  readonly workMs: number;
  readonly #browser: Browser;

  constructor(
    environment: CheckEnvironment,
    readonly state: PlayState,
    readonly user: User,
    readonly signal: AbortSignal,
    timeoutMs: number | undefined,
  ) {
    this.app = environment.app;
    this.#browser = environment.browser;
    this.timeoutMs = timeoutMs ?? environment.timeoutMs;
    this.workMs = timeoutMs ?? Math.max(environment.timeoutMs, LEAST_WORK_MS);
  }

  get origin(): string {
    const { url } = this.app;
    if (!url) throw new Error('this project has no server ("app": false), so its checks use "run" and "output"');
    return url;
  }

  context(): Promise<Context> {
    return this.user.enter(this.#browser, this.origin);
  }

  /** The user's tab. One who has been sent nowhere starts at the app's front page. */
  async tab(): Promise<Tab> {
    const tab = await (await this.context()).tab();
    if (this.user.arrived) return tab;
    this.user.arrived = true;
    await tab.navigation.goto(this.origin, Math.max(this.workMs, LEAST_WORK_MS));
    return tab;
  }

  /** Lets every user's page finish what it is saving. */
  async quiet(): Promise<void> {
    for (const { context } of this.state.users.values()) await context?.log.quiet();
  }

  readonly assertSound = (): void => assertSound(this.state);
}

/** Something in a page fails the check, whatever the step was about. Waiting does not mend it. */
export class PageFault extends Error {}

export function assertSound({ users }: PlayState): void {
  for (const { name, context } of users.values()) {
    const fault = context?.log.fault;
    if (fault) throw new PageFault(users.size > 1 ? `for the user ${name}, ${fault}` : fault);
  }
}
