import { Exit, LhaError } from "../../platform/errors.ts";
import { formatJson } from "../../platform/json.ts";
import { oneLine } from "../../platform/text.ts";
import { stateChanges } from "../../project/changes.ts";
import { FILES, recordPath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import type { SessionRecord } from "../../project/records.ts";
import { makeRecord } from "../../project/records.ts";
import { advance } from "../../repo/advance.ts";
import { buildCommit } from "../../repo/commits.ts";
import { keepBranch } from "../../repo/refs.ts";
import type { Outcome } from "../job.ts";
import type { Session } from "../session.ts";
import type { withAdditions } from "./additions.ts";
import type { Work } from "./land.ts";
import { commitMessage, flip, recordOf } from "./record.ts";

interface Parked {
  work: Work;
  project: Project;
  tip: string;
  added: ReturnType<typeof withAdditions>;
  fields: Partial<SessionRecord>;
  verified: string | undefined;
}

/**
 * Puts verified work on a branch: for a person's review, or because it would overwrite the `edited` files. The
 * session's record lands now. The branch holds the code, the check, the flip and a second record, so a plain
 * `git merge` completes the landing. Gives nothing if the user committed at the same moment.
 */
export async function park(session: Session, parked: Parked, edited: string[]): Promise<Outcome | undefined> {
  const { id, job, services } = session;
  const { repository } = services;
  const { work, project, tip, added, fields, verified } = parked;
  if (job.waiting) return { kind: "waiting", message: describeWait(session, job.waiting.branch, edited), edited };
  const { commit: code, files } = work.candidate;
  const [kind, waits_for] = edited.length > 0 ? (["waiting", "edits"] as const) : (["review", "review"] as const);
  const label = `${job.feature?.id ?? job.role}-${id}`;
  const branch = await keepBranch(repository, kind, label, code ?? tip);

  const record = recordOf(session, project.records, { outcome: "waiting", ...fields, branch, waits_for });
  const waiting = await buildCommit(repository, {
    parent: tip,
    changes: { ...added.checks, ...stateChanges(project, record, { plan: added.plan }) },
    message: commitMessage(session, `Record that ${job.feature?.id ?? "work"} waits on a branch`, branch),
    session: id,
  });

  const arrival = arrivalOf(record, verified);
  // No progress.md: two such branches would conflict in it.
  const state = {
    [FILES.plan]: flip(added.plan, record.feature, true).text,
    [recordPath(arrival.id)]: formatJson(arrival),
  };
  const message = commitMessage(session, job.title, work.summary);
  const commit = await buildCommit(repository, {
    parent: waiting,
    code,
    changes: { ...files, ...state },
    message,
    session: arrival.id,
  });
  await keepBranch(repository, kind, label, commit);

  const result = await advance(repository, tip, waiting);
  if (result.kind === "overwrites") {
    throw new LhaError(
      `lha has to write over your uncommitted changes to ${oneLine(result.paths.join(", "))}`,
      "Commit them, and run lha again: the session is kept.",
      Exit.needsPerson,
    );
  }
  return result.kind === "moved"
    ? undefined
    : { kind: "waiting", message: describeWait(session, branch, edited), edited };
}

/** The record that says, once the branch is merged, that the work of `waiting` has landed. */
function arrivalOf(waiting: SessionRecord, verified: string | undefined): SessionRecord {
  const { id, feature, wording, started, verdict, branch, timing } = waiting;
  const kept = { feature, wording, started, verdict, branch, timing, verified };
  const summary = `Landed from ${branch}.`;
  const outcome = feature ? "passed" : "done";
  return makeRecord([waiting], { id: `${id}-landed`, kind: "decision", outcome, summary, ...kept });
}

function describeWait({ job }: Session, branch: string, edited: string[]): string {
  const lead = `${job.feature?.id ?? job.title} is verified, and waits on ${branch}`;
  if (edited.length === 0) return `${lead} for your review. Land it with: git merge ${branch}`;
  return `${lead}, because it would overwrite your edits to ${oneLine(edited.join(", "))}. Commit or stash them, and it lands on the next run.`;
}
