import { mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import pLimit from "p-limit";
import { chooseModel } from "../model/choice.ts";
import { Models } from "../model/model.ts";
import { Exit, LhaError } from "../platform/errors.ts";
import { packageVersion } from "../platform/paths.ts";
import type { Settings } from "../platform/settings.ts";
import { dollars, oneLine, plural } from "../platform/text.ts";
import { assertSandbox } from "../workspace/confine/confiner.ts";
import { hideFromAgents } from "./project.ts";
import { type EvalRun, RESULTS_FORMAT, type Results, readRun, saveRun, spentOn, withRunLock } from "./results.ts";
import type { EvalSuite, EvalTask } from "./suite.ts";
import { type EvalContext, runTrial } from "./trial.ts";
import { configOf, differences, type Variant } from "./variant.ts";

export interface Batch {
  suite: EvalSuite;
  variant: Variant;
  /** The run's folder. If it holds a run, that one goes on. */
  dir: string;
  trials: number;
  /** Trials at once. */
  jobs: number;
  /** Dollars for all trials together. */
  budget?: number;
}

const DEFAULT_TRIAL_USD = 10;

/** Runs every trial that the run lacks. Each result is saved as it comes, so whatever stops the batch loses nothing. */
export async function runBatch(batch: Batch, context: EvalContext): Promise<EvalRun> {
  const { settings, notify } = context;
  await assertSandbox(settings);
  const config = configOf(batch.variant);
  // Without a usable key this throws, before anything is made.
  new Models(settings, config).get(chooseModel({ name: "coder" }, config, { ...settings, model: batch.variant.model }));
  if (settings.sandbox === "off") {
    notify({ type: "warning", message: "With LHA_SANDBOX=off, an agent's shell can read the hidden checks." });
  }
  return withRunLock(batch.dir, async () => {
    const run = openRun(batch, settings);
    const most = Object.values(run.results.setup.tasks).reduce((sum, task) => sum + task.budget_usd, 0) * batch.trials;
    notify({ type: "phase", name: `Run ${run.name}, with a budget of ${dollars(most)}` });
    const hiding = await hideFromAgents(settings, batch.suite, run);
    await runTrials(run, batch, { ...context, settings: hiding }).catch((error: unknown) => {
      throw error instanceof LhaError ? withWayOn(error, run) : error;
    });
    return run;
  });
}

async function runTrials(run: EvalRun, { suite, trials, jobs, budget }: Batch, context: EvalContext): Promise<void> {
  const failure = new AbortController();
  const stop = { ...context.stop, soon: AbortSignal.any([context.stop.soon, failure.signal]) };
  const attempt = async (task: EvalTask, number: number): Promise<void> => {
    if (run.results.trials.some((trial) => trial.task === task.name && trial.number === number)) return;
    stop.soon.throwIfAborted();
    assertAffordable(run.results, budget);
    await runTrial(run, task, number, { ...context, stop });
  };
  // Round by round, so that a run that is cut short has still seen every task.
  const rounds = Array.from({ length: trials }, (_, index) => suite.tasks.map((task) => ({ task, number: index + 1 })));
  const limit = pLimit(jobs);
  const onFailure = (error: unknown): void => failure.abort(error);
  await Promise.all(rounds.flat().map(({ task, number }) => limit(() => attempt(task, number).catch(onFailure))));
  stop.soon.throwIfAborted();
}

/** Each trial keeps to its share, but for the replies that were under way. Those must not add up unseen. */
function assertAffordable(results: Results, budget = Number.POSITIVE_INFINITY): void {
  const spent = spentOn(results);
  if (spent < budget) return;
  const cause = `the budget of ${dollars(budget)} is spent (${dollars(spent)} so far)`;
  throw new LhaError(cause, "Start a new run with a higher --budget.", Exit.budgetSpent);
}

function withWayOn({ message, hint, exitCode }: LhaError, { name, results }: EvalRun): LhaError {
  const kept = `The run is kept, with ${plural(results.trials.length, "finished trial")} (lha eval show ${name}).`;
  const again = exitCode === Exit.budgetSpent ? "" : ` To go on, run the same command with --name ${name}`;
  const ownHint = exitCode === Exit.interrupted || exitCode === Exit.terminated ? "" : `${hint}\n`;
  return new LhaError(message, `${ownHint}${kept}${again}`, exitCode);
}

function openRun(batch: Batch, settings: Settings): EvalRun {
  const { suite, dir, trials } = batch;
  const setup = setupOf(batch, settings);
  const fresh: Results = {
    format: RESULTS_FORMAT,
    suite: { name: suite.name, dir: suite.dir },
    started: new Date().toISOString(),
    setup,
    trials_each: trials,
    trials: [],
    unfinished: [],
    judge_usd: 0,
  };
  const earlier = readRun(dir)?.results;
  const hasBegun = earlier && (earlier.trials.length > 0 || spentOn(earlier) > 0);
  const run = { name: basename(dir), dir, results: hasBegun ? earlier : fresh };
  const [change] = differences(run.results.setup, setup);
  if (change) {
    const cause = `the run ${run.name} exists, and its ${change.name} was ${oneLine(change.a)}, not ${oneLine(change.b)}`;
    throw new LhaError(cause, "To go on with it, give the same options and suite. For a new run, give another --name.");
  }
  run.results.trials_each = Math.max(run.results.trials_each, trials);
  // The trials are repositories of their own, which the user's git would take for submodules.
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, ".gitignore"), "/*/\n");
  saveRun(run);
  return run;
}

/** Every trial gets an equal share. Were it first come, first served, a score would depend on the order. */
function setupOf({ suite, variant, trials, jobs, budget }: Batch, settings: Settings): Results["setup"] {
  const share = budget === undefined ? undefined : budget / (suite.tasks.length * trials);
  const tasks = suite.tasks.map(({ name, digest, budget_usd = share ?? DEFAULT_TRIAL_USD }) => [
    name,
    { digest, budget_usd: Math.min(budget_usd, share ?? budget_usd) },
  ]);
  return { ...variant, lha: packageVersion(), sandbox: settings.sandbox, jobs, tasks: Object.fromEntries(tasks) };
}
