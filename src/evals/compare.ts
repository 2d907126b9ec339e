import { LhaError } from "../platform/errors.ts";
import type { MetricChange, RunComparison } from "../views/eval.ts";
import type { EvalRun, Trial } from "./results.ts";
import { eachMetric, type Metric, measure, scoreOf, trialsByTask } from "./scorecard.ts";
import { differences } from "./variant.ts";

/** One task's trials in each run. */
type Pair = [a: Trial[], b: Trial[]];

const SHUFFLES = 2000;
const SIGNIFICANT = 0.05;

/** Sets two runs side by side, on the tasks that both ran unchanged. */
export function compareRuns(a: EvalRun, b: EvalRun): RunComparison {
  const [inA, inB] = [trialsByTask(a.results), trialsByTask(b.results)];
  const names = [...new Set([...inA.keys(), ...inB.keys()])];
  const digest = (run: EvalRun, task: string): string | undefined => run.results.setup.tasks[task]?.digest;
  const shared = names.filter((task) => inA.has(task) && inB.has(task) && digest(a, task) === digest(b, task));
  if (shared.length === 0) {
    const cause = `${a.name} and ${b.name} have no finished task in common, or the tasks were edited between them`;
    throw new LhaError(cause, "Run both on the same suite. To see one alone: lha eval show RUN");
  }
  const pairOf = (task: string): Pair => [inA.get(task) ?? [], inB.get(task) ?? []];
  const pairs = shared.map(pairOf);
  return {
    a: a.name,
    b: b.name,
    trials: { a: sideOf(pairs, 0).flat().length, b: sideOf(pairs, 1).flat().length },
    differences: differences(conditionsOf(a, shared), conditionsOf(b, shared)),
    left_out: names.filter((task) => !shared.includes(task)),
    all: eachMetric((metric) => changeIn(metric, pairs)),
    tasks: shared.map((task) => ({ task, metrics: eachMetric((metric) => sides(metric, [pairOf(task)])) })),
  };
}

function conditionsOf({ results: { setup, trials } }: EvalRun, tasks: string[]): object {
  const distinct = (values: string[]): string | undefined => [...new Set(values)].sort().join(", ") || undefined;
  const judges = trials.flatMap(({ sessions }) => sessions.flatMap(({ judge }) => judge ?? []));
  return {
    ...setup,
    model: distinct(trials.flatMap(({ models }) => models)) ?? setup.model,
    tasks: undefined,
    trial_budget_usd: distinct(tasks.map((task) => String(Number(setup.tasks[task]?.budget_usd.toPrecision(4))))),
    judge: distinct(judges.map(({ model, rubric }) => `${model} with rubric ${rubric}`)),
    // Dollars leave these out, so where they differ the costs cannot be compared.
    has_unpriced_tokens: trials.some((trial) => trial.unpriced_tokens > 0),
  };
}

function changeIn(metric: Metric, pairs: Pair[]): MetricChange {
  const change = changeOf(metric, pairs);
  if (change === null) return { ...sides(metric, pairs), change, p: null, verdict: "unknown" };
  const p = chanceOf(change, metric, pairs);
  const direction = change > 0 === (metric.better === "higher") ? "better" : "worse";
  return { ...sides(metric, pairs), change, p, verdict: p < SIGNIFICANT ? direction : "noise" };
}

function sides(metric: Metric, pairs: Pair[]): Pick<MetricChange, "a" | "b"> {
  return { a: scoreOf(metric, sideOf(pairs, 0)), b: scoreOf(metric, sideOf(pairs, 1)) };
}

function changeOf(metric: Metric, pairs: Pair[]): number | null {
  const [a, b] = [measure(metric, sideOf(pairs, 0)), measure(metric, sideOf(pairs, 1))];
  return a === null || b === null ? null : b - a;
}

function sideOf(pairs: Pair[], side: 0 | 1): Trial[][] {
  return pairs.map((pair) => pair[side]);
}

/**
 * A permutation test: how often chance gives as large a change, when each task's trials are dealt to the two runs at
 * random. It assumes no distribution, so it stays honest with the few trials that anyone can afford.
 */
function chanceOf(change: number, metric: Metric, pairs: Pair[]): number {
  const random = seededRandom();
  const deal = ([a, b]: Pair): Pair => {
    const cards = [...a, ...b].map((trial) => ({ trial, key: random() })).sort((x, y) => x.key - y.key);
    const trials = cards.map(({ trial }) => trial);
    return [trials.slice(0, a.length), trials.slice(a.length)];
  };
  const changes = Array.from({ length: SHUFFLES }, () => changeOf(metric, pairs.map(deal)) ?? Number.POSITIVE_INFINITY);
  const asLarge = changes.filter((other) => Math.abs(other) >= Math.abs(change) - 1e-8).length;
  return (asLarge + 1) / (SHUFFLES + 1);
}

/** Lehmer's generator, so that the same two runs always get the same verdict. */
function seededRandom(): () => number {
  let state = 20_240_229;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state;
  };
}
