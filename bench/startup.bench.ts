// How long the quick commands take, as multiples of a Node that does nothing. Runs are interleaved.
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { FILES } from "../src/project/layout.ts";
import { wordingOf } from "../src/project/plan/edit.ts";
import { feature, projectDir } from "../test/project/fixtures.ts";
import { BIN } from "../test/support/lha.ts";
import { scratchEnv, writeFiles } from "../test/support/scratch.ts";

const ROUNDS = 41;

export default async function startup() {
  // Extra certificates slow down the start of every Node, which would flatter the ratios.
  const env = scratchEnv({ NODE_EXTRA_CA_CERTS: undefined, NODE_OPTIONS: undefined });
  const [small, large] = [agedProject(200), agedProject(2000)];
  const cases = [
    { name: "node -e 0", args: ["-e", "0"] },
    { name: "lha --version", args: [BIN, "--version"], target: 1.5 },
    { name: "lha status, 200", args: [BIN, "-C", small, "status"], target: 4 },
    { name: "lha status --json, 200", args: [BIN, "-C", small, "status", "--json"], target: 4 },
    { name: "lha status, 2,000", args: [BIN, "-C", large, "status"], target: 3 },
    { name: "lha status --json, 2,000", args: [BIN, "-C", large, "status", "--json"], target: 3 },
    { name: "lha status, 2,000, no cache", args: [BIN, "-C", large, "status"], cold: true },
  ].map((entry) => ({ ...entry, times: [] as number[] }));

  for (let round = 0; round < ROUNDS; round++) {
    for (const { name, args, cold, times } of cases) {
      if (cold) rmSync(join(large, FILES.local, "status"), { recursive: true, force: true });
      const start = performance.now();
      const { status, stderr } = spawnSync(process.execPath, args, { env, maxBuffer: 1e8 });
      times.push(performance.now() - start);
      if (status !== 0) throw new Error(`${name} exited with ${status}: ${stderr}`);
    }
  }

  const bare = median(cases[0].times);
  console.log(`Median of ${ROUNDS} runs. The number is that of features, and also of sessions.`);
  for (const { name, times, target } of cases) {
    const ratio = median(times) / bare;
    const verdict = target ? `  target ${target}x: ${ratio <= target ? "met" : "MISSED"}` : "";
    console.log(`${name.padEnd(29)}${median(times).toFixed(0).padStart(5)} ms  ${ratio.toFixed(2)}x${verdict}`);
  }
}

/** A project with a record and a trace for each feature. One session in ten failed. */
function agedProject(size: number) {
  const sentence = "The user opens the conversation, sends a message and sees it appear for the other user. ";
  const features = Array.from({ length: size }, (_, index) => ({
    ...feature(`F${String(index + 1).padStart(3, "0")}`),
    category: `area ${index % 8}`,
    description: `${sentence}(${index})`,
    steps: Array.from({ length: 7 }, (_, step) => `Step ${step}: ${sentence.slice(0, 50)}`),
    passes: index % 10 !== 9,
    depends_on: [],
  }));
  const records = features.map((entry) => ({
    feature: entry.id,
    wording: wordingOf(entry),
    outcome: entry.passes ? ("passed" as const) : ("failed" as const),
    cost_usd: 0.05,
    steps: 30,
    usage: { input: 900, output: 12_000, cache_read: 700_000, cache_write: 40_000 },
    summary: sentence.repeat(4),
    lessons: [sentence, sentence],
    verdict: { approve: entry.passes, reason: sentence.repeat(2) },
  }));
  const dir = projectDir({ features, records, checks: features.filter(({ passes }) => passes).map(({ id }) => id) });
  writeFiles(dir, Object.fromEntries(records.map((_, index) => [`.lha/local/traces/s${index + 1}/trace.jsonl`, ""])));
  return dir;
}

function median(values: number[]) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}
