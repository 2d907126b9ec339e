import type { Browser } from "../checks/browser.ts";
import type { CheckEnvironment } from "../checks/play/scope.ts";
import type { CheckResult } from "../checks/result.ts";
import type { Suite } from "../checks/suite.ts";
import type { Repo } from "../platform/git.ts";
import type { Notify } from "../trace/events.ts";
import { App } from "../workspace/app.ts";
import type { Checkout } from "../workspace/checkout.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Criteria } from "./verdict.ts";

/** Somewhere to run commits. */
export interface Runner {
  workspace: Pick<Workspace, "gate" | "base" | "secrets">;
  browser: Browser;
  signal: AbortSignal;
  notify: Notify;
}

/** A commit, with all that it takes to run it. */
export interface Build {
  runner: Runner;
  checkout: Checkout;
  commit: string | undefined;
  /** A repository that has the commit. */
  source: Repo;
  config: Criteria["config"];
  /** The checks and flows that the commit holds. */
  suite: Suite;
}

/** One running copy of a build. */
export interface Instance {
  environment: CheckEnvironment;
  /** Why the app does not start, if it does not. */
  startFailure?: string;
}

/** Starts the app from clean files and on empty data, whatever ran before, and stops it after `work`. */
export function withInstance<T>(build: Build, work: (instance: Instance) => Promise<T>): Promise<T> {
  return withCleanFiles(build, async (environment) => {
    const start = await environment.app.start({ signal: environment.signal });
    return work({ environment, startFailure: start.ok ? undefined : start.reason });
  });
}

/** Like `withInstance`, but leaves it to `work` whether to start the app. */
export async function withCleanFiles<T>(build: Build, work: (environment: CheckEnvironment) => Promise<T>): Promise<T> {
  const { runner, checkout, config, suite } = build;
  const { browser, signal } = runner;
  await checkout.reset(build.commit, build.source);
  const app = new App(checkout.sandbox, config.app);
  try {
    return await work({ browser, app, flows: suite.flows, timeoutMs: config.checks.timeout_ms, signal });
  } finally {
    await app.close();
  }
}

/** An abort or a browser that will not start is thrown. Neither says anything about the code. */
export async function assertCouldRun({ runner, config }: Build, results: readonly CheckResult[]): Promise<void> {
  runner.signal.throwIfAborted();
  if (config.app !== false && results.some(({ result }) => result === "error")) await runner.browser.ready();
}
