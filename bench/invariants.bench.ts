// 1,000 random histories against the six invariants. HISTORIES and SEED, the first seed, change that, and DIST names
// another build of lha to try. A single history is printed whether or not it fails.
import { resolve } from "node:path";
import { describeHistory, type Result } from "../test/invariants/history.ts";
import { startPlayer } from "../test/invariants/player.ts";

const PLAYERS = 2;

export default async function run() {
  const { SEED = 1, HISTORIES = 1000, DIST } = process.env;
  const seeds = Array.from({ length: Number(HISTORIES) }, (_, i) => Number(SEED) + i);
  const [queue, results, start] = [seeds.values(), [] as Result[], performance.now()];
  const playAll = async () => {
    const player = await startPlayer(DIST && resolve(DIST));
    try {
      for (const seed of queue) {
        const result = await player.play(seed);
        results.push(result);
        if (result.violations.length > 0 || seeds.length === 1) console.error(`${describeHistory(result)}\n`);
      }
    } finally {
      await player.close();
    }
  };
  await Promise.all(Array.from({ length: PLAYERS }, playAll));

  console.log(`${seeds.length} histories from seed ${SEED}, in ${Math.round((performance.now() - start) / 1000)} s`);
  const acts = results.flatMap(({ acts }) => acts);
  console.table(tally(acts.sort().map((kind) => [kind, 1])));
  const counts = tally(results.flatMap(({ counts }) => Object.entries(counts)));
  const violations = results.flatMap(({ violations }) => violations);
  console.table({ acts: acts.length, ...counts, violations: violations.length });

  const lines = [...new Set(violations)].sort().map((kind) => {
    const failed = results.filter(({ violations }) => violations.includes(kind)).map(({ seed }) => seed);
    return `${kind} (${failed.length}): seeds ${failed.sort((a, b) => a - b).join(" ")}`;
  });
  if (lines.length > 0) throw new Error(`Histories with violations, by kind:\n${lines.join("\n")}`);
}

function tally(entries: [string, number][]) {
  const totals: Record<string, number> = {};
  for (const [name, count] of entries) totals[name] = (totals[name] ?? 0) + count;
  return totals;
}
