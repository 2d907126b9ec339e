import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Stop } from "../../agent/stop.ts";
import { withLocalServer } from "../../fleet/local.ts";
import type { Run, Step, StepResult } from "../../fleet/protocol.ts";
import { type FleetContext, Sdk } from "../../fleet/sdk.ts";
import { installRuntime, serve, type Work } from "../../fleet/serve.ts";
import { connectConfig, Temporal, workflowIdOf } from "../../fleet/temporal.ts";
import { LhaError } from "../../platform/errors.ts";
import { packageVersion } from "../../platform/paths.ts";
import { type Env, readSettings } from "../../platform/settings.ts";
import { withAbort } from "../../platform/tasks.ts";
import { outsideSession } from "../../trace/notices.ts";
import { assertSandbox } from "../../workspace/confine/confiner.ts";
import type { SessionOptions, WithEnv } from "../options.ts";
import { OpenSites } from "./open-sites.ts";
import { scheduleOnSite } from "./scheduling.ts";
import { runSessionsOnSite } from "./sessions.ts";
import { replayShardOnSite } from "./shards.ts";
import { type Host, haltOf, Site } from "./site.ts";

export interface WorkerOptions extends WithEnv<SessionOptions> {
  /** Sessions at once. */
  slots: number;
  /** Starts a server of its own, and ends when that has had nothing to do for a while. */
  withServer?: boolean;
}

const IDLE_MS = 30_000;

/** Does the work of any project's run, until a signal. */
export async function worker(options: WorkerOptions): Promise<void> {
  const { dir, env, signal, pauseSignal, onEvent } = options;
  const idle = new AbortController();
  const stop = {
    now: AbortSignal.any([signal ?? []].flat()),
    soon: AbortSignal.any([signal ?? [], pauseSignal ?? [], idle.signal].flat()),
  };
  const settings = readSettings(env, dir);
  const context: FleetContext = { settings, signal: stop.soon, notify: (event) => onEvent?.(outsideSession(event)) };
  await assertSandbox(settings);
  const sdk = await Sdk.open(context);
  installRuntime(sdk, context);
  if (!options.withServer) return takeWork(sdk, env, options, stop, context);
  await withLocalServer(sdk, dir, settings, (address) =>
    takeWork(
      sdk,
      { TEMPORAL_ADDRESS: address },
      options,
      stop,
      context,
      (temporal) => void abortWhenIdle(temporal, idle),
    ),
  );
}

async function takeWork(
  sdk: Sdk,
  env: Env,
  options: WorkerOptions,
  stop: Stop,
  context: FleetContext,
  onConnect?: (temporal: Temporal) => void,
): Promise<void> {
  const config = connectConfig(sdk, env);
  if (!config.connectionOptions.address) {
    throw new LhaError(
      "a worker needs a Temporal server, and none is set",
      "Set TEMPORAL_ADDRESS. To try a fleet on this machine alone: lha run --fleet",
    );
  }
  const temporal = await Temporal.connect(sdk, config);
  onConnect?.(temporal);
  const { slots } = options;
  const host: Host = {
    name: `${hostname()}:${process.pid}`,
    slots,
    options,
    settings: context.settings,
    temporal,
    stop,
  };
  const sites = new OpenSites<Site>();
  const onSite = <T>(
    run: Run,
    signal: AbortSignal,
    work: (site: Site, signal: AbortSignal) => Promise<T>,
  ): Promise<T> =>
    withAbort(stop.now, (own) => {
      signal.addEventListener("abort", () => own.abort(new Error("Temporal has given this step to another worker")));
      const open = (): Promise<Site> => Site.open(host, run);
      return sites.use(workflowIdOf(run), open, (site) => work(site, own.signal));
    });
  const work: Work = {
    perform: (step, signal) =>
      onSite(step.run, signal, (site, own) => perform(site, step, own)).catch((error: unknown) => {
        return { sessions: {}, halt: haltOf(error, host) };
      }),
    replayShard: (shard, signal) => onSite(shard.run, signal, (site, own) => replayShardOnSite(site, shard, own)),
  };
  try {
    await serve(sdk, config, { name: host.name, version: packageVersion(), slots }, work, context);
  } finally {
    await Promise.allSettled([temporal.close(), sites.close()]);
  }
}

function perform(site: Site, step: Step, signal: AbortSignal): Promise<StepResult> {
  const { run, task } = step;
  return task.kind === "schedule"
    ? scheduleOnSite(site, run, task, signal)
    : runSessionsOnSite(site, step, task.sessions, signal);
}

async function abortWhenIdle(temporal: Temporal, idle: AbortController): Promise<void> {
  for (let quiet = 0; quiet < 2; quiet = (await temporal.hasRunning().catch(() => false)) ? 0 : quiet + 1)
    await sleep(IDLE_MS, undefined, { ref: false });
  idle.abort();
}
