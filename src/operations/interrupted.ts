import { join } from "node:path";
import { FILES, recordPath } from "../project/layout.ts";
import { readRecords, type SessionRecord } from "../project/records.ts";
import { BranchGone } from "../repo/branch.ts";
import type { Repository } from "../repo/repository.ts";
import { readFilesAt } from "../repo/state.ts";
import { withBranch } from "../repo/transaction.ts";
import { jobCheckpoint } from "../session/checkpoints.ts";
import type { Job } from "../session/job.ts";
import { endOf, listTraces, readCheckpoint, readTrace } from "../trace/read.ts";
import { Trace } from "../trace/trace.ts";
import type { Runtime } from "./runtime.ts";

export interface Interrupted {
  id: string;
  job: Job;
}

/**
 * The interrupted sessions that `wanted` accepts, oldest first. Counts the spend of all, and closes the trace of any
 * that was killed just after it had landed.
 */
export async function findInterrupted(
  { repository, tracesDir, spending }: Pick<Runtime, "repository" | "tracesDir" | "spending">,
  wanted: (job: Job) => boolean,
): Promise<Interrupted[]> {
  const found: Interrupted[] = [];
  for (const id of listTraces(tracesDir).filter((id) => !endOf(tracesDir, id))) {
    const events = readTrace(tracesDir, id);
    const job = readCheckpoint(events, jobCheckpoint(repository.branch));
    spending.countTrace(id, events);
    if (job && wanted(job) && !(await closeIfLanded({ repository, tracesDir }, job, id))) found.push({ id, job });
  }
  return found;
}

/** Whether the session has its final record. If so, its trace is given an end. */
export async function closeIfLanded(
  { repository, tracesDir }: Pick<Runtime, "repository" | "tracesDir">,
  job: Job,
  id: string,
): Promise<boolean> {
  const record = await landedRecord(repositoryOf(repository, job), id);
  if (!record) return false;
  const { outcome, summary: message, cost_usd } = record;
  const trace = new Trace(tracesDir, id, { secrets: [], listener: () => {} });
  if (!endOf(tracesDir, id)) trace.emit({ type: "session_finished", outcome, message, cost_usd });
  return true;
}

/** The user's repository, with the branch on which `job` began. */
export function repositoryOf(repository: Repository, { branch, base }: Job): Repository {
  if (base === undefined) return Object.assign(repository, { branch, unborn: true });
  return branch === repository.branch ? repository : { ...repository, branch };
}

/** Whether the last session in `dir` is an `init` that has not ended. It may have been killed halfway through landing. */
export function hasBegunInit(dir: string): boolean {
  const traces = join(dir, FILES.traces);
  const last = listTraces(traces).at(-1);
  const events = last ? readTrace(traces, last) : [];
  const [first] = events;
  return first?.type === "session_started" && first.kind === "init" && events.at(-1)?.type !== "session_finished";
}

/** Read under the branch's lock, which first completes a landing that was killed halfway. */
async function landedRecord(repository: Repository, id: string): Promise<SessionRecord | undefined> {
  try {
    const files = await withBranch(repository, (tip) => readFilesAt(repository, tip, [recordPath(id)]));
    return readRecords(files).find(({ outcome }) => outcome !== "interrupted");
  } catch (error) {
    if (error instanceof BranchGone) return undefined;
    throw error;
  }
}
