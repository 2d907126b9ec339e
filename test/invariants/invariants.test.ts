// A few of the histories that `npm run bench -- invariants` plays by the thousand.
import { afterAll, expect, test } from "vitest";
import { describeHistory } from "./history.ts";
import { startPlayer, TESTED_SEEDS } from "./player.ts";

const player = await startPlayer();
afterAll(() => player.close());

test.each(TESTED_SEEDS)("history %i keeps the invariants", async (seed) => {
  const result = await player.play(seed);
  expect(result.violations, describeHistory(result)).toEqual([]);
  expect(result.counts.landings).toBeGreaterThan(0);
});
