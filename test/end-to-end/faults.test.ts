import { expect, test } from "vitest";
import { TEXT_SEARCH_ONLY } from "../support/project.ts";
import { faultRun } from "./faults/fault-run.ts";
import { fillDisk } from "./faults/full-disk.ts";

// The short versions of what bench/faults.bench.ts does at length.

test("kills, API faults, torn traces and lost workspaces do no harm", async () => {
  const { done, harm } = await faultRun({ seed: 1, features: 2, kills: 5, faultRate: 0.1, memory: TEXT_SEARCH_ONLY });
  expect(Object.entries(harm).filter(([, cases]) => cases.length > 0)).toEqual([]);
  expect(done.kills).toBeGreaterThanOrEqual(3);
});

test("a full disk is named as such, and costs no attempt", async () => {
  const { tries, requests, outcomes, uncommitted } = await fillDisk({
    stepKb: 12,
    workspaces: false,
    memory: TEXT_SEARCH_ONLY,
  });
  expect(tries.pop()).toMatch(/^[03]$/);
  expect(tries.length).toBeGreaterThan(1);
  for (const failure of tries) expect(failure).toMatch(/^2 error: the disk is full/);
  expect([requests, outcomes, uncommitted]).toEqual([2, ["passed"], ""]);
});
