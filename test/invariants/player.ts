import { cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { commitAll } from "../support/lha.ts";
import { scratch } from "../support/scratch.ts";
import { startStandIn } from "../support/stand-in.ts";
import { FIRST_QUEUE_SEED, History } from "./history.ts";
import { LhaProcess } from "./lha-process.ts";
import { Repository } from "./repository.ts";
import { firstFiles } from "./shelf.ts";

/** Between them, these find each of the faults that bench/invariants-mutants.bench.ts plants. The last two use the queue. */
export const TESTED_SEEDS = [2, 28, 39, 10_000, 10_001];

/** Plays one history after another, each on a new copy of the project. `dist` is the build of lha to try. */
export async function startPlayer(dist = join(import.meta.dirname, "../../dist")) {
  const root = scratch();
  const [dir, work, testLog] = ["shelf", "work", "tests.log"].map((name) => join(root, name));
  const [usual, withLongReplays] = [{}, { long_replay_seconds: 0 }].map((checks) => {
    const template = scratch(firstFiles(testLog, checks));
    commitAll(template, "Start the shelf");
    rmSync(join(template, ".git/hooks"), { recursive: true, force: true });
    return template;
  });

  let history: History;
  const model = await startStandIn((request) => history.answer(request), { keep: false, thinking: false });
  const env = {
    ...model.env,
    PATH: process.env.PATH,
    HOME: scratch(),
    GIT_CONFIG_GLOBAL: "/dev/null",
    LHA_WORK_DIR: work,
    LHA_SANDBOX: "off",
  };
  const lha = new LhaProcess(join(dist, "program.js"), env, join(root, "output.log"));

  return {
    async play(seed: number) {
      for (const folder of [dir, work]) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
      cpSync(seed >= FIRST_QUEUE_SEED && seed % 2 === 0 ? withLongReplays : usual, dir, { recursive: true });
      writeFileSync(testLog, "");
      const repository = new Repository(dir);
      history = new History(seed, lha, repository, testLog);
      const result = await history.play().finally(() => repository.close());
      for (const reason of model.rejected.splice(0)) {
        result.violations.push("the stand-in rejected a request");
        result.steps.push(`VIOLATION the stand-in rejected a request: ${reason}`);
      }
      return result;
    },
    async close() {
      await lha.kill();
      await model.close();
    },
  };
}
