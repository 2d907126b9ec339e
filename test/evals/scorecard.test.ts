import { expect, test } from "vitest";
import { labelSession, type Trial } from "../../src/evals/results.ts";
import { scoreRun } from "../../src/evals/scorecard.ts";
import { renderScorecard } from "../../src/views/eval.ts";
import { colorsFor } from "../../src/views/terminal.ts";
import { runOf, trial } from "./runs.ts";

const metricsOf = (...trials: Trial[]) => scoreRun(runOf("run", trials)).all.metrics;
const shown = (...trials: Trial[]) => renderScorecard(scoreRun(runOf("run", trials)), colorsFor({}));

test("only a failure that lha vouched for is a false pass", () => {
  const { pass_rate, false_pass_rate } = metricsOf(trial("a", 1, "PPPFffpp"));
  expect([pass_rate.value, false_pass_rate.value]).toEqual([5 / 8, 1 / 4]);
});

test("a run that claims nothing has no false-pass rate, not a perfect one", () => {
  const idle = trial("a", 1, "ff", { verified: 0 });
  expect(metricsOf(idle)).toMatchObject({ false_pass_rate: { value: null }, usd_per_feature: { value: null } });
  expect(shown(idle)).toMatch(/All +1 +0% +- +- +- +\$1.00/);
});

test("a trial that verified nothing still adds its cost and steps", () => {
  const metrics = metricsOf(trial("a", 1, "P"), trial("a", 2, "f", { verified: 0, cost_usd: 5, steps: 30 }));
  expect([metrics.usd_per_feature.value, metrics.steps_per_feature.value]).toEqual([3, 20]);
});

test("a task weighs the same however many checks and trials it has", () => {
  expect(metricsOf(trial("a", 1, "PPPPPP"), trial("a", 2, "PPPPPP"), trial("b", 1, "F")).pass_rate.value).toBe(0.5);
});

test("the spread is between whole rounds, not between an easy and a hard task", () => {
  const steady = [1, 2].flatMap((number) => [trial("easy", number, "PP"), trial("hard", number, "ff")]);
  expect(metricsOf(...steady, trial("easy", 3, "ff")).pass_rate.spread).toBe(0);
  const varied = ["ff", "Pf", "PP"].map((checks, index) => trial("a", index + 1, checks));
  expect(metricsOf(...varied).pass_rate).toEqual({ value: 0.5, spread: 0.5 });
  expect(shown(...varied)).toContain("50% ±50%");
  expect(shown(trial("a", 1, "P"))).toContain("One round shows no spread");
});

test("what weakens a score is said beside it", () => {
  const text = shown(trial("a", 1, "P", { unpriced_tokens: 5000, exit_code: 5 }), trial("b", 2, "P"));
  for (const note of ["2 of 4 trials", "no known price", "Ended by their budget: a-1"]) expect(text).toContain(note);
});

test("text from an app cannot steer the terminal", () => {
  const checks = [{ id: "x", result: "fail" as const, message: "saw \u001b[2Jnothing\nAll 100%", vouched: true }];
  expect(shown(trial("a", 1, "", { checks }))).toContain("false pass  a-1 x: saw [2Jnothing All 100%\n");
});

test("the judge is shown as a model's score, and held against a person's labels", async () => {
  const sessions = [5, 4, 1].map((score) => {
    const judge = { score, reason: "", model: "the-judge", rubric: "r" };
    return { id: `session-${score}`, kind: "feature", outcome: "passed", judge };
  });
  const run = runOf("run", [trial("a", 1, "P", { sessions })]);
  const marks = { "n-5": "good", "n-4": "bad", "n-1": "bad" } as const;
  await Promise.all(Object.entries(marks).map(([part, label]) => labelSession([run], part, { label })));
  const text = renderScorecard(scoreRun(run), colorsFor({}));
  expect(text).toContain("Model's score: the opinion of the-judge");
  expect(text).toContain("1 good, 2 bad. The judge agrees with 2 of 3.");

  await labelSession([run], "n-4", undefined);
  expect(scoreRun(run).labels).toEqual({ good: 1, bad: 1, judged: 2, agreed: 2 });
  await expect(labelSession([run], "session", undefined)).rejects.toThrow("3 sessions match");
  await expect(labelSession([run], "other", undefined)).rejects.toThrow("no session matches");
});
