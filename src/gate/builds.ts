import type { Browser } from "../checks/browser.ts";
import type { ReplayEnvironment } from "../checks/replay.ts";
import type { CheckResult } from "../checks/result.ts";
import type { Suite } from "../checks/suite.ts";
import type { ProjectRepo } from "../platform/git.ts";
import { codeFingerprint } from "../repo/state.ts";
import type { Notify } from "../trace/events.ts";
import { App, modeOnceBuilt } from "../workspace/app.ts";
import type { BuildRequest } from "../workspace/builds.ts";
import { AppPool, poolSize } from "../workspace/pool.ts";
import type { Sandbox } from "../workspace/sandbox.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { type ProofFile, Proofs } from "./proofs.ts";
import type { Criteria } from "./verdict.ts";

/** Somewhere to run commits. */
export interface Runner {
  workspace: Pick<Workspace, "gate" | "builds" | "secrets">;
  proofs: ProofFile;
  browser: Browser;
  signal: AbortSignal;
  notify: Notify;
}

/** A commit, with all that it takes to run it. */
export interface Build extends BuildRequest {
  source: ProjectRepo;
  runner: Runner;
  config: Criteria["config"];
  /** The checks and flows that the commit holds. */
  suite: Suite;
  /** What has been seen to hold on its code. */
  proofs: Proofs;
}

/** A build's files, and instances of it. */
export interface Running extends ReplayEnvironment {
  sandbox: Sandbox;
  /** One that is not started. The caller closes it. It shares the network of the app that it is `beside`. */
  newApp(beside?: App): App;
}

export async function buildOf(
  source: ProjectRepo,
  commit: string | undefined,
  { runner, config, suite }: Pick<Build, "runner" | "config" | "suite">,
): Promise<Build> {
  const { builds } = runner.workspace;
  const request = { code: await codeFingerprint(source, commit), commit, source, app: config.app };
  return { ...request, runner, config, suite, proofs: new Proofs(runner.proofs, builds.keyOf(request), config) };
}

/** Gives `work` clean files, whatever ran before, and builds them if nobody has. No instance outlives it. */
export function withBuild<T>(build: Build, work: (running: Running) => Promise<T>): Promise<T> {
  const { runner, config, suite, proofs } = build;
  const { browser, signal, workspace } = runner;
  return workspace.builds.use(build, signal, async ({ sandbox, failure, buildMs }) => {
    const mode = await modeOnceBuilt(sandbox, config.app);
    const newApp = (beside?: App): App => new App(sandbox, config.app, mode, beside);
    const pool = new AppPool(newApp, poolSize(config, sandbox.settings), { signal, failure });
    const timeoutMs = config.checks.timeout_ms;
    try {
      return await work({ browser, pool, flows: suite.flows, timeoutMs, signal, sandbox, newApp });
    } finally {
      await pool.close();
      proofs.save(pool.startMs, buildMs);
    }
  });
}

/** An abort or a browser that will not start is thrown. Neither says anything about the code. */
export async function assertCouldRun({ runner, config }: Build, results: readonly CheckResult[]): Promise<void> {
  runner.signal.throwIfAborted();
  if (config.app !== false && results.some(({ result }) => result === "error"))
    await runner.browser.ready(runner.workspace.gate.sandbox.network !== undefined);
}
