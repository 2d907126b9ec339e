import { join, resolve } from "node:path";
import { Argument, type Command, InvalidArgumentError } from "commander";
import { compareRuns } from "../../evals/compare.ts";
import { judgeRun, readRubric } from "../../evals/judge.ts";
import { type EvalRun, findRun, labelSession, listRuns, listSessions, spentOn } from "../../evals/results.ts";
import { runBatch } from "../../evals/run.ts";
import { scoreRun } from "../../evals/scorecard.ts";
import { readEvalSuite } from "../../evals/suite.ts";
import type { EvalContext } from "../../evals/trial.ts";
import { readVariant } from "../../evals/variant.ts";
import { Exit, type ExitCode, LhaError } from "../../platform/errors.ts";
import { readSettings } from "../../platform/settings.ts";
import { timeStamp } from "../../platform/time.ts";
import { tryFindProject } from "../../project/project.ts";
import { renderComparison, renderScorecard, renderTraces } from "../../views/eval.ts";
import { withNotices } from "../../views/live.ts";
import { colorsFor, jsonLine } from "../../views/terminal.ts";
import { addExamples, type Define, type Invocation, positiveNumber, wholeNumber } from "../command.ts";
import { watchInterrupts } from "../interrupts.ts";

interface EvalFlags {
  out: string;
  json?: boolean;
  trials: number;
  jobs: number;
  budget?: number;
  task?: string[];
  name?: string;
  model?: string;
  config?: string;
  roles?: string;
  judge?: boolean;
  judgeModel?: string;
  rubric?: string;
  run?: string;
  note?: string;
}

type Handler = (invocation: Invocation, flags: EvalFlags, ...args: string[]) => Promise<void> | void;

const JUDGE_USD = 5;

export const define: Define = (command, action) => {
  // Commander gives an option that two levels share to the upper one, so a handler gets those of both.
  const bind = (to: Command, handler: Handler, ...examples: string[]): void => {
    const start = async (invocation: Invocation): Promise<ExitCode> => {
      const flags = to.optsWithGlobals<EvalFlags>();
      await handler(invocation, { ...flags, out: resolve(invocation.cwd, flags.out) }, ...to.args);
      return Exit.done;
    };
    to.option("--out <dir>", "the folder that holds the runs", "lha-evals").option("--json", "print JSON");
    addExamples(to, ...examples).action(action(start));
  };
  const subcommand = (usage: string, summary: string): Command =>
    command.command(usage).description(summary).configureHelp({ showGlobalOptions: false });

  command
    .argument("<suite>", 'a folder of tasks, or "starter" for the five that come with lha')
    .option("--trials <n>", "how often to run each task", wholeNumber, 1)
    .option("--budget <usd>", "the total, shared equally by the trials (default: $10 a trial)", positiveNumber)
    .option("--task <name>", "run only this task; may be repeated", (name, all: string[] = []) => [...all, name])
    .option("--jobs <n>", "trials at once", wholeNumber, 1)
    .option("--name <name>", "the run's name; an unfinished run of that name goes on", runName)
    .option("--model <model>", "the model of every role")
    .option("--config <file>", "settings to lay over each task's .lha/config.json")
    .option("--roles <dir>", "role files, such as coder.md, to use in place of lha's")
    .option("--judge", "also have a model score each session's trace");
  bind(
    addJudgeFlags(command),
    evaluate,
    "lha eval starter --trials 3 --name before",
    "lha eval starter --trials 3 --name after --roles my-roles",
    "lha eval compare before after",
  );

  bind(subcommand("show [run]", "Show a run's scores (default: the newest run)"), show, "lha eval show before");
  bind(subcommand("compare <a> <b>", "Set two runs side by side"), compare, "lha eval compare before after");
  const judging = subcommand("judge [run]", "Have a model score a run's traces against a rubric");
  judging.option("--budget <usd>", `the most that the judge may spend (default: $${JUDGE_USD})`, positiveNumber);
  bind(addJudgeFlags(judging), judge, "lha eval judge before --rubric rubric.md");
  const labelling = subcommand("label [session]", "Mark a session's trace good or bad, or list a run's sessions")
    .addArgument(new Argument("[label]").choices(["good", "bad", "none"]))
    .option("--run <run>", "the run to list or to look in")
    .option("--note <text>", "the reason");
  bind(labelling, label, "lha eval label --run before", 'lha eval label 3f9a bad --note "weakened its check"');
};

function addJudgeFlags(command: Command): Command {
  return command
    .option("--judge-model <model>", "the judge's model (default: lha's default model)")
    .option("--rubric <file>", "the judge's rubric (default: the suite's rubric.md, else lha's own)");
}

async function evaluate(invocation: Invocation, flags: EvalFlags, path: string): Promise<void> {
  const { trials, jobs, budget, judgeModel } = flags;
  const at = (file: string | undefined): string | undefined => file && resolve(invocation.cwd, file);
  const suite = readEvalSuite(invocation.cwd, path, flags.task);
  const rubric = flags.judge || judgeModel || flags.rubric ? readRubric(suite.dir, at(flags.rubric)) : undefined;
  const name = flags.name ?? `${suite.name}-${timeStamp()}`;
  const run = await withEvalContext(invocation, async (context) => {
    const model = flags.model ?? context.settings.model;
    const variant = readVariant({ model, config: at(flags.config), roles: at(flags.roles) });
    const run = await runBatch({ suite, variant, dir: join(flags.out, name), trials, jobs, budget }, context);
    const left = budget === undefined ? JUDGE_USD : budget - spentOn(run.results);
    return rubric ? judgeRun(run, { rubric, model: judgeModel, budget: left }, context) : run;
  });
  printScores(run, flags);
}

function show({ cwd }: Invocation, flags: EvalFlags, name?: string): void {
  printScores(findRun(cwd, flags.out, name), flags);
}

function compare({ cwd }: Invocation, { out, json }: EvalFlags, a: string, b: string): void {
  const comparison = compareRuns(findRun(cwd, out, a), findRun(cwd, out, b));
  print(json, comparison, renderComparison(comparison, colorsFor(process.stdout)));
}

async function judge(invocation: Invocation, flags: EvalFlags, name?: string): Promise<void> {
  const { cwd } = invocation;
  const run = findRun(cwd, flags.out, name);
  const rubric = readRubric(run.results.suite.dir, flags.rubric && resolve(cwd, flags.rubric));
  const options = { rubric, model: flags.judgeModel, budget: flags.budget ?? JUDGE_USD };
  printScores(await withEvalContext(invocation, (context) => judgeRun(run, options, context)), flags);
}

async function label({ cwd }: Invocation, flags: EvalFlags, session?: string, mark?: string): Promise<void> {
  const { out, json, run, note } = flags;
  if (session === undefined) {
    const entries = listSessions(findRun(cwd, out, run));
    return print(json, entries, renderTraces(entries));
  }
  if (mark === undefined) throw new LhaError("the label is missing", "Give it as: lha eval label SESSION good|bad");
  const runs = run === undefined ? listRuns(out) : [findRun(cwd, out, run)];
  const entry = await labelSession(
    runs,
    session,
    mark === "good" || mark === "bad" ? { label: mark, note } : undefined,
  );
  print(json, entry, renderTraces([entry]));
}

function withEvalContext<T>({ cwd, env }: Invocation, work: (context: EvalContext) => Promise<T>): Promise<T> {
  const settings = readSettings(env, tryFindProject(cwd) ?? cwd);
  return withNotices(env, (notify) => {
    const { stop, release } = watchInterrupts((message) => notify({ type: "warning", message }));
    return work({ settings, notify, stop }).finally(release);
  });
}

function printScores(run: EvalRun, { json }: EvalFlags): void {
  const card = scoreRun(run);
  print(json, card, renderScorecard(card, colorsFor(process.stdout)));
}

function print(json: boolean | undefined, value: unknown, text: string): void {
  process.stdout.write(json ? `${jsonLine(value)}\n` : text);
}

function runName(text: string): string {
  if (/^\w[\w.-]{0,99}$/.test(text)) return text;
  throw new InvalidArgumentError("Expected letters, digits, dots and dashes.");
}
