import { basename, dirname, join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { Exit, LhaError } from "../platform/errors.ts";
import { listFolder, readUserText } from "../platform/files.ts";
import { formatJson, parseVersioned } from "../platform/json.ts";
import { tryLock, withLock } from "../platform/lock.ts";
import { FILES } from "../project/layout.ts";
import type { TraceEntry } from "../views/eval.ts";
import { variantSchema } from "./variant.ts";

export const RESULTS_FORMAT = 1;
const LABELS_FORMAT = 1;

const RESULTS_FILE = "results.json";
/** Apart from the results, so that a person can label while the run is still going. */
const LABELS_FILE = "labels.json";
const amount = z.number().nonnegative();
const spend = { cost_usd: amount, unpriced_tokens: amount, steps: amount };
const place = { task: z.string(), number: z.int().positive() };

const trialSchema = z.object({
  ...place,
  /** Of `lha run`. */
  exit_code: z.int(),
  seconds: amount,
  ...spend,
  /** The models that answered. */
  models: z.array(z.string()),
  features: amount,
  /** Features that the gate passed in this trial, and that still pass at its end. */
  verified: amount,
  checks: z.array(
    z.object({
      id: z.string(),
      result: z.enum(["pass", "fail", "error"]),
      message: z.string(),
      /** lha says that what this check tests is done. */
      vouched: z.boolean(),
    }),
  ),
  sessions: z.array(
    z.object({
      id: z.string(),
      kind: z.string(),
      feature: z.string().optional(),
      outcome: z.string(),
      /** A model's opinion, from 1 to 5. `rubric` is a digest of what it was asked. */
      judge: z.object({ score: z.number(), reason: z.string(), model: z.string(), rubric: z.string() }).optional(),
    }),
  ),
});

const resultsSchema = z.object({
  format: z.literal(RESULTS_FORMAT),
  suite: z.object({ name: z.string(), dir: z.string() }),
  started: z.string(),
  /** A run goes on only while this stays the same. */
  setup: variantSchema.extend({
    lha: z.string(),
    sandbox: z.enum(["auto", "off"]),
    jobs: z.int().positive(),
    tasks: z.record(z.string(), z.object({ digest: z.string(), budget_usd: amount })),
  }),
  trials_each: z.int().positive(),
  trials: z.array(trialSchema),
  /** Trials that have begun, and what they have used so far. With an exit code, only the hidden checks are left. */
  unfinished: z.array(
    z.object({
      ...place,
      seconds: amount,
      cost_usd: amount,
      exit_code: z.int().optional(),
      /** The history that came with the starting repository, which is not the trial's. */
      inherited: z.object({ sessions: z.array(z.string()), cost_usd: amount }),
    }),
  ),
  judge_usd: amount,
});

const labelSchema = z.object({ label: z.enum(["good", "bad"]), note: z.string().optional() });
const labelsSchema = z.object({ format: z.literal(LABELS_FORMAT), sessions: z.record(z.string(), labelSchema) });

export type Results = z.infer<typeof resultsSchema>;
export type Trial = z.infer<typeof trialSchema>;
export type TrialPlace = Pick<Trial, "task" | "number">;
export type Label = z.infer<typeof labelSchema>;

/** One run of a suite: a folder with its results and each trial's project. */
export interface EvalRun {
  name: string;
  dir: string;
  results: Results;
}

/** Finds a run by its name in `folder`, or by the path of its folder or its results. With no name, the newest. */
export function findRun(cwd: string, folder: string, name: string | undefined): EvalRun {
  const at = (path: string): EvalRun | undefined => readRun(basename(path) === RESULTS_FILE ? dirname(path) : path);
  const run = name === undefined ? listRuns(folder).at(-1) : (at(resolve(folder, name)) ?? at(resolve(cwd, name)));
  if (run) return run;
  const known = listRuns(folder).map((each) => each.name);
  const hint = known.length > 0 ? `There are: ${known.join(", ")}` : "Make one with: lha eval starter";
  throw new LhaError(`there is no run ${name === undefined ? "" : `"${name}" `}in ${folder}`, hint);
}

/** Oldest first. */
export function listRuns(folder: string): EvalRun[] {
  const runs = listFolder(folder).flatMap((name) => readRun(join(folder, name)) ?? []);
  return runs.sort((a, b) => a.results.started.localeCompare(b.results.started));
}

export function readRun(dir: string): EvalRun | undefined {
  const name = join(dir, RESULTS_FILE);
  const text = readUserText(name, 200e6);
  if (text === undefined) return undefined;
  return { name: basename(dir), dir, results: parseVersioned({ name, text }, resultsSchema, RESULTS_FORMAT) };
}

export function saveRun({ dir, results }: EvalRun): void {
  writeFileAtomic.sync(join(dir, RESULTS_FILE), formatJson(results));
}

/** Only one process at a time may add to a run. */
export async function withRunLock<T>(dir: string, work: () => Promise<T>): Promise<T> {
  const lock = await tryLock(join(dir, "lock"));
  if ("release" in lock) return work().finally(lock.release);
  const cause = `another lha (process ${lock.owner.pid}) is working on the run ${basename(dir)}`;
  throw new LhaError(cause, "Wait for it, or choose another --name.", Exit.locked);
}

export function trialName({ task, number }: TrialPlace): string {
  return `${task}-${number}`;
}

/** Where a finished trial's project is kept, with its history and traces. */
export function trialFolder(run: Pick<EvalRun, "dir">, trial: TrialPlace): string {
  return join(run.dir, "trials", trialName(trial));
}

export function tracesFolder(run: EvalRun, trial: TrialPlace): string {
  return join(trialFolder(run, trial), FILES.traces);
}

/** All that the run has cost, the judge and unfinished trials included. */
export function spentOn({ trials, unfinished, judge_usd }: Results): number {
  return [...trials, ...unfinished].reduce((sum, { cost_usd }) => sum + cost_usd, judge_usd);
}

/** Marks the session whose id holds `part`, in whichever of `runs` it is. With no label, its mark is taken away. */
export async function labelSession(runs: EvalRun[], part: string, label: Label | undefined): Promise<TraceEntry> {
  const matches = runs.flatMap((run) =>
    listSessions(run).flatMap((entry) => (entry.id.includes(part) ? [{ run, entry }] : [])),
  );
  const [match] = matches;
  if (!match || matches.length > 1) {
    const cause = `${match ? `${matches.length} sessions match` : "no session matches"} "${part}"`;
    throw new LhaError(cause, "List the sessions of a run with: lha eval label --run RUN");
  }
  const { run, entry } = match;
  await withLock(join(run.dir, "labels-lock"), async () => {
    const sessions = { ...readLabels(run), [entry.id]: label };
    await writeFileAtomic(join(run.dir, LABELS_FILE), formatJson({ format: LABELS_FORMAT, sessions }));
  });
  return { ...entry, label };
}

export function listSessions(run: EvalRun): TraceEntry[] {
  const labels = readLabels(run);
  return run.results.trials.flatMap((trial) =>
    trial.sessions.map((session) => ({
      ...session,
      trial: trialName(trial),
      dir: trialFolder(run, trial),
      label: labels[session.id],
    })),
  );
}

/** By session id. */
export function readLabels(run: EvalRun): Record<string, Label> {
  const name = join(run.dir, LABELS_FILE);
  const text = readUserText(name, 20e6);
  return text === undefined ? {} : parseVersioned({ name, text }, labelsSchema, LABELS_FORMAT).sessions;
}
