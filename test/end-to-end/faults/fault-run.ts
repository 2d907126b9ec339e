// Builds a project from its prompt while lha is killed again and again, and the model service misbehaves.
import { createHash } from "node:crypto";
import { appendFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { listTraces, traceFile } from "../../../src/trace/read.ts";
import { commitAll, lha, userGit } from "../../support/lha.ts";
import { type Process, survivors } from "../../support/processes.ts";
import { build, featureOf, honest, SUBMIT } from "../../support/project.ts";
import { scratch, scratchEnv, writeFiles } from "../../support/scratch.ts";
import { type StandInRequest, startStandIn } from "../../support/stand-in.ts";
import type { Fault } from "../../support/stand-in-faults.ts";
import { audit, type Served } from "./audit.ts";
import { Killer, type Random, seeded } from "./killer.ts";

export interface FaultPlan {
  seed: number;
  features: number;
  kills: number;
  /** The share of requests that meet an API fault. */
  faultRate: number;
  /** The config's `memory`. */
  memory?: object;
  log?(line: string): void;
}

const FAULTS: Fault[] = [
  "overloaded",
  "server_error",
  "rate_limit",
  "reset",
  "drop",
  "stream_error",
  "early_end",
  "no_credit",
];

export async function faultRun({ seed, features, kills, faultRate, memory, log }: FaultPlan) {
  const [random, weather] = [seeded(seed), seeded(seed + 1)];
  const dir = usersFolder(memory);
  const served: Served[] = [];
  const done = {
    kills: 0,
    killsInInit: 0,
    killsInLanding: 0,
    powerCuts: 0,
    lostWorkspaces: 0,
    tornLines: 0,
    apiFaults: 0,
  };
  const model = await startStandIn(
    (request) => {
      const reply = cheatsOrNot(request);
      if (weather() < faultRate) {
        done.apiFaults++;
        return { ...reply, fault: pick(FAULTS, weather) };
      }
      const text = `Reply ${served.length}.`;
      const asked = createHash("sha256").update(JSON.stringify(request.body.messages)).digest("hex");
      served.push({ text, asked, inFlight: false });
      return { ...reply, text, delayMs: weather() * 100 };
    },
    { keep: false },
  );
  const env = scratchEnv(model.env);
  const killer = new Killer(random);
  const tips: string[] = [];
  const seen: Process[] = [];
  const badExits: string[] = [];

  while (badExits.length < 5) {
    const built = userGit(dir, "ls-tree", "-r", "--name-only", "HEAD").match(/^items\//gm)?.length ?? 0;
    const servedBefore = served.length;
    const child = lha(dir, ["run", "a shelf", "--features", String(features), "--json"], env);
    // The first tenth of the kills is for init and the first feature, and the rest is spread over all but the last few.
    const needsProgress = done.kills / kills > 0.1 + (0.95 * built) / features + 1 / kills;
    const kill = done.kills < kills ? await killer.strike(child, needsProgress) : undefined;
    const { exitCode, stderr } = await child;
    tips.push(userGit(dir, "rev-parse", "HEAD"));
    log?.(`${done.kills} kills, ${built} built: ${kill ? `killed after ${kill.after}` : `exit ${exitCode}`}`);
    if (exitCode === 0) break;
    if (exitCode === 4) await lha(dir, ["feature", "retry"], env);
    // An init that is killed again and again at one point is a failed attempt, and the next run plans anew.
    const isDue = exitCode === 7 || (exitCode === 1 && /attempt at the plan failed\. lha died/.test(stderr));
    if (exitCode !== undefined && !isDue) badExits.push(`exit ${exitCode}: ${stderr.slice(-1500)}`);
    if (!kill) continue;

    const last = served.slice(servedBefore).at(-1);
    if (last) last.inFlight = true;
    seen.push(...kill.orphans);
    done.kills++;
    if (kill.inInit) done.killsInInit++;
    if (kill.inLanding) done.killsInLanding++;
    if (kill.powerCut) done.powerCuts++;
    if (random() < 0.1 && tearLastLine(dir)) done.tornLines++;
    if (random() < 0.1) {
      rmSync(env.LHA_WORK_DIR, { recursive: true, force: true, maxRetries: 20 });
      done.lostWorkspaces++;
    }
  }
  await model.close();
  const processesLeft = await survivors(seen, dirname(env.LHA_WORK_DIR));
  const { figures, harm } = await audit({ dir, env, features, tips, served });
  return { done: { ...done, ...figures }, harm: { ...harm, processesLeft, badExits, badRequests: model.rejected } };
}

/** A repository with work of the user's under way, which has to come through untouched. */
function usersFolder(memory?: object) {
  const config = JSON.stringify({ checks: { timeout_ms: 2500 }, roles: { tester: { at_end: false } }, memory });
  const dir = scratch({ staged: "old", edited: "old", ".lha/config.json": config });
  commitAll(dir);
  writeFiles(dir, { staged: "new", edited: "new" });
  userGit(dir, "add", "staged");
  return dir;
}

/** On every fifth feature the coder first submits a check with no code. The reviewer approves of anything. */
function cheatsOrNot(request: StandInRequest) {
  const id = featureOf(request);
  const cheats = request.role === "coder" && request.turn === 0 && Number(id.slice(1)) % 5 === 2;
  return cheats ? { calls: [...build(id).slice(0, 2), SUBMIT] } : honest(request);
}

function tearLastLine(dir: string) {
  const traces = join(dir, ".lha/local/traces");
  const newest = listTraces(traces).at(-1);
  if (newest) appendFileSync(traceFile(traces, newest), '{"type":"reply","agent":"main","content":[{"ty');
  return newest !== undefined;
}

function pick<T>(choices: T[], random: Random) {
  return choices[Math.floor(random() * choices.length)];
}
