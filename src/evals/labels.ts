import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { LhaError } from "../platform/errors.ts";
import { readUserText } from "../platform/files.ts";
import { formatJson, parseVersioned } from "../platform/json.ts";
import { withLock } from "../platform/lock.ts";
import type { TraceEntry } from "../views/eval/traces.ts";
import { type EvalRun, trialFolder, trialName } from "./results.ts";

const LABELS_FORMAT = 1;
/** Apart from the results, so that a person can label while the run is still going. */
const LABELS_FILE = "labels.json";

const labelSchema = z.object({ label: z.enum(["good", "bad"]), note: z.string().optional() });
const fileSchema = z.object({ format: z.literal(LABELS_FORMAT), sessions: z.record(z.string(), labelSchema) });

export type Label = z.infer<typeof labelSchema>;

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
  return text === undefined ? {} : parseVersioned({ name, text }, fileSchema, LABELS_FORMAT).sessions;
}
