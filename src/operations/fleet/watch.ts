import { localAddress } from "../../fleet/local.ts";
import type { RunState } from "../../fleet/protocol.ts";
import { Sdk } from "../../fleet/sdk.ts";
import { connectConfig, Temporal, type WorkerInfo, workflowIdOf } from "../../fleet/temporal.ts";
import { type Env, readSettings } from "../../platform/settings.ts";
import { type FleetView, readFleetView, saveFleetView } from "../../project/fleet-view.ts";
import { locate } from "../../repo/repository.ts";
import { FleetRemote } from "./remote.ts";

const CONNECT_MS = 3000;

export function viewOf(remote: string, workers: WorkerInfo[], state?: RunState): FleetView {
  const sessions = Object.entries(state?.sessions ?? {}).map(([id, { subject, state, worker, cost }]) => {
    return { id, subject, state, worker, cost_usd: cost.cost_usd };
  });
  return { seen: Date.now(), remote, workers, sessions: sessions.filter(({ state }) => state !== "ended") };
}

/** Asks after the run that this clone started or attached to. */
export async function refreshFleetView(dir: string, env: Env): Promise<void> {
  const settings = readSettings(env, dir);
  const remote = await remoteOf(dir, settings.env);
  const sdk = await Sdk.open({ settings, notify: () => {}, signal: new AbortController().signal });
  const own = localAddress(dir);
  const config = connectConfig(sdk, own ? { TEMPORAL_ADDRESS: own } : env);
  if (!remote) return;
  // Its own fleet has ended since.
  if (!config.connectionOptions.address) return saveFleetView(dir, undefined);
  const temporal = await Temporal.connect(sdk, config, CONNECT_MS);
  try {
    const project = workflowIdOf(remote.place);
    const isRunning = (await temporal.statusOf(project)) === "RUNNING";
    saveFleetView(
      dir,
      isRunning ? viewOf(remote.name, await temporal.workers(), (await temporal.view(project)).state) : undefined,
    );
  } finally {
    await temporal.close();
  }
}

/** Copies the traces that lie on the remote, and gives the folder of the sessions that are still open there. */
export async function fetchFleetTraces(dir: string, env: Env): Promise<string | undefined> {
  const remote = await remoteOf(dir, readSettings(env, dir).env);
  await remote?.copyEndedTraces();
  return remote?.copyOpenTraces();
}

async function remoteOf(dir: string, env: Env): Promise<FleetRemote | undefined> {
  const repository = await locate({ dir, env });
  return repository && FleetRemote.of(repository, readFleetView(dir)?.remote ?? "origin").catch(() => undefined);
}
