import { Exit } from "../platform/errors.ts";
import type { Scorecard, Scores } from "../views/eval/scorecard.ts";
import { readLabels } from "./labels.ts";
import { eachMetric, measure, spreadOf, sum } from "./metrics.ts";
import { type EvalRun, type Results, spentOn, type Trial, trialName } from "./results.ts";

/** From this score up, the judge counts as calling a session good. */
const GOOD_SCORE = 4;

/** Derives a run's scores from its trials. Only the trials are stored, so the two cannot disagree. */
export function scoreRun(run: EvalRun): Scorecard {
  const { results } = run;
  const { trials, setup } = results;
  const tasks = [...trialsByTask(results)];
  const sessions = trials.flatMap((trial) => trial.sessions);
  const labels = readLabels(run);
  const compared = sessions.flatMap(({ id, judge }) =>
    judge && labels[id] ? [judge.score >= GOOD_SCORE === (labels[id].label === "good")] : [],
  );
  return {
    run: run.name,
    dir: run.dir,
    suite: results.suite.name,
    models: [...new Set(trials.flatMap(({ models }) => models))].sort(),
    sandbox: setup.sandbox,
    planned: Object.keys(setup.tasks).length * results.trials_each,
    out_of_budget: trials.filter(({ exit_code }) => exit_code === Exit.budgetSpent).map(trialName),
    cost_usd: spentOn(results),
    unpriced_tokens: sum(trials.map((trial) => trial.unpriced_tokens)),
    all: scoresOf(tasks.map(([, trials]) => trials)),
    tasks: tasks.map(([task, trials]) => ({ task, ...scoresOf([trials]) })),
    failures: trials.flatMap((trial) =>
      trial.checks
        .filter(({ result }) => result !== "pass")
        .map(({ id, vouched, message }) => ({ trial: trialName(trial), check: id, false_pass: vouched, message })),
    ),
    judges: [...new Set(sessions.flatMap(({ judge }) => judge?.model ?? []))],
    labels: {
      good: Object.values(labels).filter(({ label }) => label === "good").length,
      bad: Object.values(labels).filter(({ label }) => label === "bad").length,
      judged: compared.length,
      agreed: compared.filter(Boolean).length,
    },
  };
}

/** The tasks that have a finished trial. */
export function trialsByTask({ setup, trials }: Results): Map<string, Trial[]> {
  const tasks = Object.keys(setup.tasks).map((name) => [name, trials.filter(({ task }) => task === name)] as const);
  return new Map(tasks.filter(([, trials]) => trials.length > 0));
}

function scoresOf(tasks: Trial[][]): Scores {
  const checks = tasks.flat().flatMap((trial) => trial.checks);
  return {
    trials: tasks.flat().length,
    checks: checks.length,
    vouched: checks.filter(({ vouched }) => vouched).length,
    metrics: eachMetric((metric) => ({ value: measure(metric, tasks), spread: spreadOf(metric, tasks) })),
  };
}
