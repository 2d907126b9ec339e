import { makeCandidate } from "../gate/candidate.ts";
import type { RuleResult } from "../gate/verdict.ts";
import { changedPaths } from "../platform/git.ts";
import { recordPath } from "../project/layout.ts";
import type { Wait } from "../project/ledger.ts";
import { readRecords } from "../project/records.ts";
import { buildCommit } from "../repo/commits.ts";
import { findWaitingWork } from "../repo/history.ts";
import { type Repository, uncommittedPaths } from "../repo/repository.ts";
import { fingerprint, readFilesAt } from "../repo/state.ts";
import { featureOf, type WorkJob } from "../session/job.ts";
import type { Offer } from "../session/session.ts";
import { arrivalId } from "./work.ts";

/** Whether the user's uncommitted edits no longer stand in the way of the work that `record` left waiting. */
export async function canLand(repository: Repository, record: Wait, tip: string): Promise<boolean> {
  const work = await findWaitingWork(repository, record, tip, record.approved);
  if (!work) return true;
  const [edited, changed] = await Promise.all([
    uncommittedPaths(repository),
    changedPaths(repository, work.fork, work.head),
  ]);
  return !changed.some((path) => edited.some((edit) => edit === path || (edit.endsWith("/") && path.startsWith(edit))));
}

/**
 * All that is on a waiting branch, a person's commits included, as one candidate. It has no verdict, and the reviewer's
 * approval stands only if nobody has changed it. What a person has approved is offered as they saw it, and needs no other
 * review. Gives nothing if the branch is gone.
 */
export async function offerWaiting(repository: Repository, job: WorkJob, record: Wait): Promise<Offer | undefined> {
  const work = await findWaitingWork(repository, record, job.base, record.approved);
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
  const isAsJudged = print === (arrival?.judged ?? arrival?.verified);
  const review = (isAsJudged && record.verdict?.reason) || (record.approved && "A person approved it.");
  const earlier = [...(isAsJudged ? [met(1, "As at the submission.")] : []), ...(review ? [met(5, review)] : [])];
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
  return { kind: "offered", candidate, earlier };
}
