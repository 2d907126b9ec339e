import { Exit } from "../platform/errors.ts";
import type { Column, Score, Scorecard, Scores } from "../views/eval.ts";
import { type EvalRun, type Results, readLabels, spentOn, type Trial, trialName } from "./results.ts";

/** A ratio of two amounts that each trial adds to. */
export interface Metric {
  parts(trial: Trial): [amount: number, per: number];
  better: "higher" | "lower";
}

const count = <T>(items: T[], test: (item: T) => boolean): number => items.filter(test).length;
const passed = ({ result }: Trial["checks"][number]): boolean => result === "pass";
const judged = (trial: Trial): number[] => trial.sessions.flatMap(({ judge }) => judge?.score ?? []);

const METRICS = {
  /** As a share of each trial's checks, so that a task with many weighs no more than one with few. */
  pass_rate: { better: "higher", parts: ({ checks }) => [count(checks, passed) / checks.length, 1] },
  false_pass_rate: {
    better: "lower",
    parts: ({ checks }) => [
      count(checks, (check) => check.vouched && !passed(check)),
      count(checks, (check) => check.vouched),
    ],
  },
  usd_per_feature: { better: "lower", parts: (trial) => [trial.cost_usd, trial.verified] },
  steps_per_feature: { better: "lower", parts: (trial) => [trial.steps, trial.verified] },
  usd_per_trial: { better: "lower", parts: (trial) => [trial.cost_usd, 1] },
  seconds_per_trial: { better: "lower", parts: (trial) => [trial.seconds, 1] },
  judge_score: { better: "higher", parts: (trial) => [sum(judged(trial)), judged(trial).length] },
} satisfies Record<Column, Metric>;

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
    metrics: eachMetric((metric) => scoreOf(metric, tasks)),
  };
}

export function scoreOf(metric: Metric, tasks: Trial[][]): Score {
  return { value: measure(metric, tasks), spread: spreadOf(metric, tasks) };
}

/**
 * The metric over trials, given by task. Both parts are added up before dividing, so a trial that verified nothing
 * still adds its cost. Each task counts as its average trial, however many it has. `null` if there is nothing to divide by.
 */
export function measure(metric: Metric, tasks: Trial[][]): number | null {
  const parts = tasks.flatMap((trials) => trials.map((trial) => metric.parts(trial).map((n) => n / trials.length)));
  const per = sum(parts.map(([, per = 0]) => per));
  return per > 0 ? tidy(sum(parts.map(([amount = 0]) => amount)) / per) : null;
}

/** The standard deviation from round to round, a round being one trial of every task. `null` without two rounds. */
function spreadOf(metric: Metric, tasks: Trial[][]): number | null {
  const numbers = new Set(tasks.flat().map(({ number }) => number));
  const values = [...numbers]
    .map((number) => tasks.map((trials) => trials.filter((trial) => trial.number === number)))
    .filter((round) => round.every((trials) => trials.length > 0))
    .flatMap((round) => measure(metric, round) ?? []);
  if (values.length < 2) return null;
  const mean = sum(values) / values.length;
  return tidy(Math.sqrt(sum(values.map((value) => (value - mean) ** 2)) / (values.length - 1)));
}

/** Builds a value for each metric. */
export function eachMetric<T>(make: (metric: Metric) => T): Record<Column, T> {
  const entries = Object.entries(METRICS).map(([name, metric]) => [name, make(metric)]);
  return Object.fromEntries(entries) as Record<Column, T>;
}

/** Without the dust of binary fractions, which would make two equal runs differ. */
function tidy(value: number): number {
  return Math.round(value * 1e9) / 1e9;
}

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
