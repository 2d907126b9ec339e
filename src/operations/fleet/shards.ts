// A long replay, spread over the workers. A shard can only add passes: whatever it has not seen to pass, the worker that
// lands replays itself, and so flakes and excuses are settled as on one machine.
import { createHmac, randomUUID } from "node:crypto";
import { z } from "zod";
import { readSuite } from "../../checks/suite.ts";
import { commitFiles } from "../../fleet/checkpoints.ts";
import type { Run, Shard, ShardResult } from "../../fleet/protocol.ts";
import { type Build, buildOf } from "../../gate/builds.ts";
import { isLong, replayMs, unproven } from "../../gate/regressions.ts";
import { passOf, rememberPass, runSuite } from "../../gate/suite-run.ts";
import { messageOf } from "../../platform/errors.ts";
import { parseJsonAs } from "../../platform/json.ts";
import { unlessAborted } from "../../platform/tasks.ts";
import { readConfig } from "../../project/config.ts";
import { readBlobs, readFilesAt } from "../../repo/state.ts";
import type { Site } from "./site.ts";

const ORDER_FILE = "replay.json";
/** It travels by git. Results are sealed with its secret, since Temporal may let anyone complete an activity. */
const orderSchema = z.object({ commit: z.string(), ids: z.array(z.string()), secret: z.string() });
/** Each shard pays for a build. */
const FEWEST_CHECKS = 4;

export async function shareReplay(
  { host, clone: { refs } }: Site,
  run: Run,
  build: Build,
  guarded: string[],
): Promise<void> {
  const { proofs, runner, config, commit = "" } = build;
  // One that is in doubt must pass several times, which only this worker knows.
  const ids = unproven(build, guarded).filter((id) => !proofs.habitsOf(id).doubted);
  if (!isLong(replayMs(build, ids), config)) return;
  try {
    const workers = (await host.temporal.workers()).filter(({ version }) => version === run.version);
    const total = Math.min(workers.length, Math.floor(ids.length / FEWEST_CHECKS));
    if (total < 2) return;
    const secret = randomUUID();
    const order = await commitFiles(
      refs.repo,
      new Map([[ORDER_FILE, Buffer.from(JSON.stringify({ commit, ids, secret }))]]),
      [commit],
    );
    await refs.push([{ ref: refs.name("replay"), from: (await refs.list("replay")).get("last"), to: order }]);
    const shards = Array.from({ length: total }, (_, index) => ({ run, commit: order, index, total }));
    for (const { passed, seal } of await unlessAborted(host.temporal.replay(run, shards), runner.signal))
      for (const id of seal === sealOf(passed, secret) ? passed : []) rememberPass(build, id);
  } catch (error) {
    runner.signal.throwIfAborted();
    runner.notify({
      type: "warning",
      message: `The replay could not be shared out, and runs here: ${messageOf(error)}`,
    });
  }
}

export async function replayShardOnSite(
  site: Site,
  { run, commit: order, index, total }: Shard,
  signal: AbortSignal,
): Promise<ShardResult> {
  const runtime = site.runtime(run, { stop: { soon: signal, now: signal } });
  const { repository } = runtime;
  if ((await site.clone.refs.read("replay")).get("last") !== order) throw new Error("a later replay has begun");
  const [text] = await readBlobs(repository, [`${order}:${ORDER_FILE}`]);
  const { commit, ids, secret } = parseJsonAs({ name: ORDER_FILE, text: String(text) }, orderSchema);
  const files = await readFilesAt(repository, commit);
  const config = readConfig(files);
  const runner = runtime.runner(await runtime.workspace(0, config));
  const build = await buildOf(repository, commit, { runner, config, suite: readSuite(files) });
  const own = ids.filter((_, at) => at % total === index);
  await runSuite(build, { ids: unproven(build, own), commands: false }, 1);
  // A pass with a warning is for the lander to see for itself.
  const passed = own.filter((id) => Object.keys(passOf(build, id) ?? { none: true }).length === 0);
  return { passed, seal: sealOf(passed, secret) };
}

function sealOf(passed: string[], secret: string): string {
  return createHmac("sha256", secret).update(JSON.stringify(passed)).digest("hex");
}
