import { makeCandidate } from "../gate/candidate.ts";
import type { RuleResult } from "../gate/verdict.ts";
import { changedPaths, git, tryGit } from "../platform/git.ts";
import { recordPath } from "../project/layout.ts";
import { readRecords, type SessionRecord } from "../project/records.ts";
import { buildCommit } from "../repo/commits.ts";
import { findBranch } from "../repo/refs.ts";
import { type Repository, uncommittedPaths } from "../repo/repository.ts";
import { fingerprint, readFilesAt } from "../repo/state.ts";
import { featureOf, type WorkJob } from "../session/job.ts";
import type { Offer } from "../session/session.ts";
import { arrivalId } from "./work.ts";

/** Whether the user's uncommitted edits no longer stand in the way of the work that `record` left waiting. */
export async function canLand(repository: Repository, record: SessionRecord, tip: string): Promise<boolean> {
  const work = await findWork(repository, record, tip);
  if (!work) return true;
  const [edited, changed] = await Promise.all([
    uncommittedPaths(repository),
    changedPaths(repository, work.fork, work.head),
  ]);
  return !changed.some((path) => edited.some((edit) => edit === path || (edit.endsWith("/") && path.startsWith(edit))));
}

/**
 * All that is on a waiting branch, a person's commits included, as one candidate. It has no verdict, and the reviewer's
 * approval stands only if nobody has changed it. Gives nothing if the branch is gone.
 */
export async function offerWaiting(
  repository: Repository,
  job: WorkJob,
  record: SessionRecord,
): Promise<Offer | undefined> {
  const work = await findWork(repository, record, job.base);
  if (!work) return undefined;
  const { fork, head } = work;
  const [commit, print, files] = await Promise.all([
    // Without the branch's plan and records, which could conflict with newer ones.
    buildCommit(repository, { parent: fork, code: head, withSuite: true, changes: {}, message: job.title }),
    fingerprint(repository, head),
    readFilesAt(repository, head, [recordPath(arrivalId(record.id))]),
  ]);
  const [arrival] = readRecords(files);
  const met = (rule: 1 | 5, detail: string): RuleResult => ({ rule, ok: true, detail, ms: 0 });
  const earlier = [met(1, "As at the submission."), ...(record.verdict ? [met(5, record.verdict.reason)] : [])];
  const feature = featureOf(job);
  const candidate = makeCandidate({
    ...{
      kind: job.kind,
      feature: feature?.id,
      base: fork,
      commit,
      summary: record.summary,
      alreadyBuilt: feature?.passes && !record.steadies,
    },
    reasons: Object.fromEntries(record.amendments?.map(({ target, reason }) => [target, reason]) ?? []),
  });
  return { kind: "offered", candidate, earlier: print === (arrival?.judged ?? arrival?.verified) ? earlier : [] };
}

/** The branch's commit, and the one at which it leaves the user's own work. */
async function findWork(
  repository: Repository,
  { id, branch = "" }: SessionRecord,
  tip: string,
): Promise<{ fork: string; head: string } | undefined> {
  const head = await findBranch(repository, branch);
  if (!head) return undefined;
  // If the user has rewritten their branch since, the commits that they dropped lie beneath that of the record.
  const recorded = await git(repository, ["rev-list", "--max-count=1", head, "--", `:(literal)${recordPath(id)}`]);
  const { exitCode, stdout } = await tryGit(repository, ["merge-base", head, tip, ...(recorded ? [recorded] : [])]);
  return exitCode === 0 ? { fork: stdout, head } : undefined;
}
