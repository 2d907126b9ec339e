import { expect, test } from "vitest";
import { compareRuns } from "../../src/evals/compare.ts";
import { renderComparison } from "../../src/views/eval.ts";
import { colorsFor } from "../../src/views/terminal.ts";
import { runOf, trial } from "./runs.ts";

const repeat = (task: string, count: number, checks: string, fields = {}) =>
  Array.from({ length: count }, (_, index) => trial(task, index + 1, checks, fields));

test("a change that holds over tasks and trials is called better or worse", () => {
  const before = runOf("before", [...repeat("x", 3, "PF"), ...repeat("y", 3, "FF")]);
  const dearer = { cost_usd: 2 };
  const after = runOf("after", [...repeat("x", 3, "PP", dearer), ...repeat("y", 3, "PF", dearer)]);
  const comparison = compareRuns(before, after);
  expect(comparison.all).toMatchObject({
    pass_rate: { a: { value: 0.25 }, b: { value: 0.75 }, change: 0.5, verdict: "better" },
    false_pass_rate: { verdict: "better" },
    usd_per_feature: { verdict: "worse" },
    seconds_per_trial: { p: 1, verdict: "noise" },
    judge_score: { verdict: "unknown" },
  });
  // Of the 20 × 20 ways to deal these trials, two give as large a change.
  expect(comparison.all.pass_rate.p).toBeCloseTo(2 / 400, 2);
  const text = renderComparison(comparison, colorsFor({}));
  expect(text).toMatch(/Hidden pass +25% ±0% +75% ±0% +\+50% +0.00\d +B is better/);
  expect(text).toMatch(/x +50% → 100%/);
});

test.each([
  [1, 1],
  [2, 2 / 6],
  [3, 2 / 20],
])("%i trials of one task prove nothing, however they came out", (count, exact) => {
  const { pass_rate } = compareRuns(runOf("a", repeat("x", count, "F")), runOf("b", repeat("x", count, "P"))).all;
  expect(pass_rate.verdict).toBe("noise");
  expect(pass_rate.p).toBeCloseTo(exact, 1);
});

test("only tasks that both ran unchanged are compared, and the settings that differ are named", () => {
  const a = runOf("a", [trial("same", 1, "P"), trial("edited", 1, "F"), trial("extra", 1, "F")]);
  const tasks = { same: { digest: "same", budget_usd: 5 }, edited: { digest: "other", budget_usd: 5 } };
  const setup = { tasks, config: { limits: { attempts: 1 } }, roles: { "coder.md": "Be brief." } };
  const comparison = compareRuns(a, runOf("b", [trial("same", 1, "P"), trial("edited", 1, "P")], setup));
  expect(comparison).toMatchObject({ left_out: ["edited", "extra"], all: { pass_rate: { change: 0 } } });
  const names = comparison.differences.map(({ name }) => name);
  expect(names.sort()).toEqual(["config.limits.attempts", "roles.coder.md", "trial_budget_usd"]);
  expect(() => compareRuns(a, runOf("c", [trial("other", 1, "P")]))).toThrow("no finished task in common");
});
