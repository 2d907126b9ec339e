import { appendFileSync, cpSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { type Stop, throwIfStopped } from "../agent/stop.ts";
import { replayWorkingTree } from "../operations/verify.ts";
import { Exit, LhaError } from "../platform/errors.ts";
import { parseStrictJson } from "../platform/json.ts";
import { packagePath } from "../platform/paths.ts";
import type { Env, Settings } from "../platform/settings.ts";
import { clipStart, dollars, oneLine, plural } from "../platform/text.ts";
import { readConfig } from "../project/config.ts";
import { FILES } from "../project/layout.ts";
import type { Notify, TraceEvent } from "../trace/events.ts";
import { removeTree } from "../workspace/folders.ts";
import { foldersFor, prepareProject, readOutcome, type TrialFolders, type TrialOutcome, trialEnv } from "./project.ts";
import { type EvalRun, type Results, saveRun, type Trial, trialFolder, trialName } from "./results.ts";
import type { EvalTask } from "./suite.ts";

/** Where a trial or the judge gets its settings, tells of its progress, and learns that it must stop. */
export interface EvalContext {
  settings: Settings;
  notify: Notify;
  stop: Stop;
}

type UnfinishedTrial = Results["unfinished"][number];
type HiddenResult = Omit<Trial["checks"][number], "vouched">;

interface Child {
  dir: string;
  task: EvalTask;
  /** What is left for this trial. `budget` is the project's total. */
  limits: { budget: number; sessions: number; minutes?: number };
  env: Env;
  say(text: string): void;
}

/** These say how the work went. Any other exit says nothing about the agents, and must not be scored against them. */
const SCORED: readonly number[] = [Exit.done, Exit.failed, Exit.needsPerson, Exit.budgetSpent];
const STOP_WITHIN_MS = 10_000;

/** Lets lha build one task, runs the hidden checks on what it built, and adds the trial to the run. */
export async function runTrial(run: EvalRun, task: EvalTask, number: number, context: EvalContext): Promise<void> {
  const { results } = run;
  const place = { task: task.name, number };
  const folders = foldersFor(run, place, context.settings);
  // A trial whose folder is gone starts again.
  const earlier = existsSync(folders.project) ? results.unfinished : [];
  const progress = earlier.find((trial) => trial.task === task.name && trial.number === number) ?? {
    ...place,
    seconds: 0,
    cost_usd: 0,
    inherited: await prepareProject(task, folders, results.setup, context.settings),
  };
  const others = (): UnfinishedTrial[] => results.unfinished.filter((trial) => trialName(trial) !== trialName(place));
  const say = (text: string): void => context.notify({ type: "phase", name: `${trialName(place)}: ${text}` });
  const outcome = (): TrialOutcome => readOutcome(folders.project, task, progress.inherited.sessions);

  async function build(): Promise<number> {
    results.unfinished = [...others(), progress];
    saveRun(run);
    say(progress.seconds > 0 ? "resumed" : "started");
    const limits = {
      budget: progress.inherited.cost_usd + (results.setup.tasks[task.name]?.budget_usd ?? 0),
      sessions: task.max_sessions - outcome().sessions.filter(isFinishedWork).length,
      minutes: task.max_minutes && task.max_minutes - progress.seconds / 60,
    };
    const env = trialEnv(context.settings, folders, results.setup);
    const started = performance.now();
    try {
      progress.exit_code = await runLha({ dir: folders.project, task, limits, env, say }, context);
      return progress.exit_code;
    } finally {
      progress.seconds += Math.round(performance.now() - started) / 1000;
      progress.cost_usd = outcome().cost_usd;
      saveRun(run);
    }
  }

  const exit_code = progress.exit_code ?? (await build());
  const { vouchesFor, ...built } = outcome();
  const hidden = await runHiddenChecks(folders, task, context);
  const checks = hidden.map((check) => ({ ...check, vouched: vouchesFor(check.id) }));
  removeTree(trialFolder(run, place));
  cpSync(folders.project, trialFolder(run, place), { recursive: true, verbatimSymlinks: true });
  results.trials.push({ ...place, exit_code, seconds: progress.seconds, ...built, checks });
  results.unfinished = others();
  saveRun(run);
  removeTree(folders.base);
  say(`${checks.filter(({ result }) => result === "pass").length} of ${plural(checks.length, "hidden check")} passed`);
}

/** They run only once the agents have ended, in a checkout of their own, and with their own flows. */
async function runHiddenChecks(folders: TrialFolders, task: EvalTask, context: EvalContext): Promise<HiddenResult[]> {
  const dir = folders.project;
  if (!existsSync(join(dir, FILES.init))) {
    return [...task.hidden.checks.keys()].map((id) => ({ id, result: "error", message: `there is no ${FILES.init}` }));
  }
  const settings = { ...context.settings, dirs: { ...context.settings.dirs, work: folders.work } };
  const options = { settings, notify: () => {}, signal: context.stop.soon };
  const outcomes = await replayWorkingTree({ dir, config: readConfig(dir) }, task.hidden, options);
  return [...outcomes.values()].map(({ id, result, message }) => ({ id, result, message }));
}

function isFinishedWork({ kind, outcome }: Trial["sessions"][number]): boolean {
  return kind !== "init" && outcome !== "interrupted";
}

/** Runs `lha run` as a user would, and gives its exit code. */
async function runLha({ dir, task, limits, env, say }: Child, { stop, notify }: EvalContext): Promise<number> {
  throwIfStopped(stop);
  const { budget, sessions, minutes } = limits;
  if (sessions <= 0 || (minutes !== undefined && minutes <= 0)) return Exit.failed;
  const args = [
    ...["run", "--json", "--budget", String(budget), "--max-sessions", String(sessions)],
    ...(minutes === undefined ? [] : ["--max-minutes", String(minutes)]),
    ...(task.features || !task.prompt ? [] : ["--", task.prompt]),
  ];
  const child = execa(process.execPath, [packagePath("bin/lha.js"), ...args], {
    cwd: dir,
    env,
    extendEnv: false,
    stdin: "ignore",
    buffer: { stdout: false },
    reject: false,
    cancelSignal: stop.now,
    forceKillAfterDelay: STOP_WITHIN_MS,
    // Were the terminal's Ctrl-C to reach it too, it would count two, and drop the reply that it is paying for.
    detached: true,
  });
  const interrupt = (): void => void child.kill("SIGINT");
  stop.soon.addEventListener("abort", interrupt);
  const follow = async (): Promise<void> => {
    for await (const line of child) {
      const event = parseStrictJson(line) as TraceEvent | undefined;
      if (event?.type === "session_finished") say(`${oneLine(event.message, 100)} (${dollars(event.cost_usd)})`);
      if (event?.type === "warning") notify({ type: "warning", message: `${task.name}: ${event.message}` });
    }
  };
  const [{ exitCode, stderr }] = await Promise.all([child, follow()]);
  stop.soon.removeEventListener("abort", interrupt);
  mkdirSync(join(dir, FILES.local), { recursive: true });
  appendFileSync(join(dir, FILES.local, "eval.log"), `${stderr}\n`);
  if (exitCode !== undefined && SCORED.includes(exitCode)) return exitCode;
  throwIfStopped(stop);
  throw stoppedShort(task, exitCode, stderr);
}

function stoppedShort(task: EvalTask, exitCode: number | undefined, stderr: string): LhaError {
  const complaint = clipStart(stderr.slice(stderr.lastIndexOf("\nerror: ") + 1).replace(/^error: /, ""), 2000);
  const passedOn = [Exit.locked, Exit.serviceUnavailable, Exit.interrupted, Exit.terminated];
  return new LhaError(
    `task ${task.name}: ${exitCode === undefined ? "lha was killed" : complaint}`,
    "The trial was not scored.",
    passedOn.find((code) => code === exitCode) ?? Exit.badInput,
  );
}
