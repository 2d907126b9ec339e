// The fleet beside one machine, with a model that takes REPLY_MS (5,000) a reply and 15 replies a feature.
import { cpus } from "node:os";
import { cloneOf, kill, projectWithRemote, start, startTemporal, startWorker } from "../test/fleet/fleet.ts";
import { APPROVE, build, featureOf, passesOf, SUBMIT } from "../test/support/cheap-project.ts";
import { scratchEnv } from "../test/support/scratch.ts";
import { call, startStandIn } from "../test/support/stand-in.ts";

const REPLY_MS = Number(process.env.REPLY_MS ?? 5000);
/** One slot takes the same time for each feature, so a few stand for all 64. */
const RUNS = [
  { name: "16 slots on 4 workers", features: 64, workers: 4, slots: 4 },
  { name: "1 slot", features: 2, workers: 1, slots: 1 },
  { name: "4 slots", features: 8, workers: 1, slots: 4 },
  { name: "--parallel 4, no fleet", features: 8, workers: 0, slots: 4 },
];

export default async function fleet() {
  const rows: Awaited<ReturnType<typeof measure>>[] = [];
  for (const run of RUNS) rows.push(await measure(run));
  console.table(rows);
  const [wide, single, four, alone] = rows.map(({ seconds, features }) => seconds / features);
  console.log(`16 slots over 1: ${(single / wide).toFixed(1)}x (target: 12x)`);
  console.log(`4 slots over --parallel 4: ${(four / alone).toFixed(2)}x the time (target: at most 1.15x)`);
}

async function measure({ name, features, workers: count, slots }: (typeof RUNS)[number]) {
  const model = await startStandIn(
    (request) => {
      const [plan, check, code] = build(featureOf(request));
      const special = { 0: plan, 1: check, 8: code, 13: SUBMIT }[request.turn];
      const step = special ? call(...special) : call("bash", { command: `echo step ${request.turn}` });
      return { ...(request.role === "reviewer" ? APPROVE : step), delayMs: REPLY_MS };
    },
    { keep: false },
  );
  const temporal = await startTemporal();
  const env = { ...model.env, ...temporal.env };
  const workers = await Promise.all(Array.from({ length: count }, (_, at) => startWorker(`w${at}`, slots, env)));
  const { dir, remote } = projectWithRemote({ features });
  const flags = ["--parallel", String(slots * (count || 1)), ...(count > 0 ? ["--fleet"] : [])];
  const [began, idleBefore] = [performance.now(), idleMs()];
  const { exitCode, output } = await start(dir, ["run", ...flags], scratchEnv(env)).ended;
  const seconds = (performance.now() - began) / 1000;
  const busy = 1 - (idleMs() - idleBefore) / cpus().length / seconds / 1000;
  let events = 0;
  for await (const { type, historyLength } of temporal.client.workflow.list())
    events += type === "project" ? historyLength : 0;
  await kill(...workers);
  await Promise.all([temporal.close(), model.close()]);
  if (exitCode !== 0 || !passesOf(count > 0 ? cloneOf(remote) : dir).every(Boolean)) throw new Error(output);
  const row = {
    name,
    features,
    seconds: Math.round(seconds),
    "cores busy": busy.toFixed(2),
    "events a feature": Math.round(events / features),
  };
  console.log(row);
  return row;
}

function idleMs() {
  return cpus().reduce((sum, { times }) => sum + times.idle, 0);
}
