import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { replayWorkingTree } from "../operations/verify/verify.ts";
import { plural } from "../platform/text.ts";
import { readConfig } from "../project/config.ts";
import { FILES } from "../project/layout.ts";
import { removeTree } from "../workspace/folders.ts";
import { runLha } from "./child.ts";
import { type Scratch, scratchFor, trialEnv } from "./isolation.ts";
import { type Outcome, readOutcome } from "./outcome.ts";
import { type Results, type Run, saveRun, type Trial, trialFolder, trialName } from "./results.ts";
import type { Services } from "./run.ts";
import { prepareProject } from "./start.ts";
import type { Task } from "./suite.ts";

type Progress = Results["unfinished"][number];
type HiddenResult = Omit<Trial["checks"][number], "vouched">;

/** Lets lha build one task, runs the hidden checks on what it built, and adds the trial to the run. */
export async function runTrial(run: Run, task: Task, number: number, services: Services): Promise<void> {
  const { results } = run;
  const place = { task: task.name, number };
  const scratch = scratchFor(run, place, services.settings);
  // A trial whose folder is gone starts again.
  const earlier = existsSync(scratch.project) ? results.unfinished : [];
  const progress = earlier.find((trial) => trial.task === task.name && trial.number === number) ?? {
    ...place,
    seconds: 0,
    cost_usd: 0,
    inherited: await prepareProject(task, scratch, results.setup, services.settings),
  };
  const others = (): Progress[] => results.unfinished.filter((trial) => trialName(trial) !== trialName(place));
  const say = (text: string): void => services.notify({ type: "phase", name: `${trialName(place)}: ${text}` });
  const outcome = (): Outcome => readOutcome(scratch.project, task, progress.inherited.sessions);

  async function build(): Promise<number> {
    results.unfinished = [...others(), progress];
    saveRun(run);
    say(progress.seconds > 0 ? "resumed" : "started");
    const limits = {
      budget: progress.inherited.cost_usd + (results.setup.tasks[task.name]?.budget_usd ?? 0),
      sessions: task.max_sessions - outcome().sessions.filter(isFinishedWork).length,
      minutes: task.max_minutes && task.max_minutes - progress.seconds / 60,
    };
    const env = trialEnv(services.settings, scratch, results.setup.model);
    const started = performance.now();
    try {
      progress.exit_code = await runLha({ dir: scratch.project, task, limits, env, say }, services);
      return progress.exit_code;
    } finally {
      progress.seconds += Math.round(performance.now() - started) / 1000;
      progress.cost_usd = outcome().cost_usd;
      saveRun(run);
    }
  }

  const exit_code = progress.exit_code ?? (await build());
  const { vouchesFor, ...built } = outcome();
  const hidden = await runHiddenChecks(scratch, task, services);
  const checks = hidden.map((check) => ({ ...check, vouched: vouchesFor(check.id) }));
  removeTree(trialFolder(run, place));
  cpSync(scratch.project, trialFolder(run, place), { recursive: true, verbatimSymlinks: true });
  results.trials.push({ ...place, exit_code, seconds: progress.seconds, ...built, checks });
  results.unfinished = others();
  saveRun(run);
  removeTree(scratch.base);
  say(`${checks.filter(({ result }) => result === "pass").length} of ${plural(checks.length, "hidden check")} passed`);
}

/** They run only once the agents have ended, in a checkout of their own, and with their own flows. */
async function runHiddenChecks(scratch: Scratch, task: Task, services: Services): Promise<HiddenResult[]> {
  const dir = scratch.project;
  if (!existsSync(join(dir, FILES.init))) {
    return [...task.hidden.checks.keys()].map((id) => ({ id, result: "error", message: `there is no ${FILES.init}` }));
  }
  const settings = { ...services.settings, dirs: { ...services.settings.dirs, work: scratch.work } };
  const options = { settings, notify: () => {}, signal: services.stop.soon };
  const outcomes = await replayWorkingTree({ dir, config: readConfig(dir) }, task.hidden, options);
  return [...outcomes.values()].map(({ id, result, message }) => ({ id, result, message }));
}

function isFinishedWork({ kind, outcome }: Trial["sessions"][number]): boolean {
  return kind !== "init" && outcome !== "interrupted";
}
