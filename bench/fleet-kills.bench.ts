// A fleet's run, in which workers, the client and the server are killed at seeded moments. KILLS=N and SEED=N change it.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { readRecords } from "../src/project/records.ts";
import { listTraces, readTrace } from "../src/trace/read.ts";
import { falsePassesIn } from "../test/end-to-end/faults/audit.ts";
import { cloneOf, kill, projectWithRemote, start, startTemporal, startWorker } from "../test/fleet/fleet.ts";
import { Dice } from "../test/invariants/dice.ts";
import { APPROVE, build, featureOf, SUBMIT } from "../test/support/cheap-project.ts";
import { lha, userGit } from "../test/support/lha.ts";
import { scratchEnv } from "../test/support/scratch.ts";
import { call, type StandInRequest, startStandIn } from "../test/support/stand-in.ts";

const KILLS = Number(process.env.KILLS ?? 100);
const FEATURES = Math.ceil(KILLS * 0.6);
const [WORKERS, SLOTS] = [3, 2];
const VICTIMS = { worker: 12, client: 5, server: 2, "server and its database": 1 };

export default async function fleetKills() {
  const dice = new Dice(process.env.SEED ?? "1");
  /** Each reply, and whether a later request has shown that lha got it. */
  const replies = new Map<string, boolean>();
  const answer = (request: StandInRequest) => {
    for (const seen of JSON.stringify(request.body.messages).match(/Reply \d+\./g) ?? []) replies.set(seen, true);
    const text = `Reply ${replies.size}.`;
    replies.set(text, false);
    const steps = [...build(featureOf(request)), ["bash", { command: "true" }] as [string, unknown]];
    const own = /interrupted|Not yet|Rejected/.test(request.last)
      ? { calls: [...steps, SUBMIT] }
      : call(...(steps[request.turn] ?? SUBMIT));
    return { ...(request.role === "reviewer" ? APPROVE : own), text, delayMs: 500 };
  };
  const [model, temporal] = await Promise.all([startStandIn(answer, { keep: false }), startTemporal()]);
  const env = { ...model.env, ...temporal.env };
  const homes = Array.from({ length: WORKERS }, () => scratchEnv(env));
  const hire = (at: number) => startWorker(`w${at}`, SLOTS, homes[at]);
  const workers = await Promise.all(homes.map((_, at) => hire(at)));
  const { dir, remote } = projectWithRemote({ features: FEATURES });
  const attach = () => start(dir, ["run", "--fleet", "--parallel", String(WORKERS * SLOTS)], scratchEnv(env));
  let client = attach();
  const tips: string[] = [];
  const kills: Record<string, number> = {};

  while (tips.length < KILLS && landingsIn(remote).length < FEATURES) {
    await sleep(dice.below(8000));
    const [victim, at] = [dice.weighted(VICTIMS), dice.below(WORKERS)];
    kills[victim] = (kills[victim] ?? 0) + 1;
    if (victim === "worker") workers[at] = await kill(workers[at]).then(() => hire(at));
    else if (victim === "client") client = await kill(client).then(attach);
    else await temporal.restart({ forget: victim !== "server" });
    tips.push(userGit(remote, "rev-parse", "main"));
  }
  console.log({ kills, "landed by the last kill": landingsIn(remote).length });
  let end = await client.ended;
  // It may have begun while the server was down.
  if (end.exitCode === 7) end = await attach().ended;
  await kill(...workers);
  await Promise.all([temporal.close(), model.close()]);
  if (end.exitCode !== 0) console.log(end.output.slice(-3000));
  console.log({ exitCode: end.exitCode, ...(await audit(remote, tips, replies)), refused: model.rejected });
}

async function audit(remote: string, tips: string[], replies: Map<string, boolean>) {
  const dir = cloneOf(remote);
  await lha(dir, ["trace", "F001"]);
  const tracesDir = join(dir, ".lha/local/traces");
  const traced = listTraces(tracesDir).flatMap((id) =>
    readTrace(tracesDir, id).filter((event) => event.type === "reply"),
  );
  const kept = new Set(traced.flatMap(({ content }) => content.map(({ text }) => text)));
  const lost = [...replies].filter(([text]) => !kept.has(text));
  const [history, landings, records] = [
    userGit(dir, "rev-list", "HEAD").split("\n"),
    landingsIn(remote),
    readRecords(dir),
  ];
  return {
    replies: replies.size,
    "lost in flight": lost.filter(([, seen]) => !seen).length,
    "failed attempts": records.filter(({ outcome }) => outcome === "failed").length,
    "lost landings": FEATURES - new Set(landings).size + tips.filter((tip) => !history.includes(tip)).length,
    "doubled landings": landings.length - new Set(landings).size,
    "false passes":
      history.flatMap((commit) => falsePassesIn(dir, commit)).length + Number((await lha(dir, ["verify"])).failed),
    "lost after they were used": lost.filter(([, seen]) => seen).length,
    "in a trace, but in no record": traced.length - records.reduce((sum, { steps }) => sum + steps, 0),
  };
}

function landingsIn(remote: string) {
  return userGit(remote, "log", "--format=%s", "main").match(/^F\d+(?=:)/gm) ?? [];
}
