import { type Repo, resolveCommit } from "../../platform/git.ts";
import { clip } from "../../platform/text.ts";
import { FILES } from "../../project/layout.ts";
import type { SessionRecord } from "../../project/records.ts";
import { findBranch } from "../../repo/refs.ts";
import { forkOf } from "../../repo/trees.ts";
import { copyCommit } from "../../workspace/clone.ts";
import { featureOf, type Job } from "../job.ts";
import { section } from "./sections.ts";

const REQUESTS: Partial<Record<SessionRecord["outcome"], string>> = {
  changed: "The feature is built, and the user wants this changed. Keep the rest, and make the check cover the change",
  undone: "The user took the last version back, and its code is reverted",
  rejected: "The last version passed the gate, but a person asked for changes",
  retried: "Reopened by the user",
};

/** Why a person has sent the feature back since it last passed. The coder must meet that, and the reviewer hold it to it. */
export function requestsSection(job: Job, records: SessionRecord[]): string {
  const lines = sinceLastPass(recordsOn(job, records)).flatMap(({ outcome, summary }) => {
    const lead = REQUESTS[outcome];
    return lead && (summary || outcome !== "retried") ? `- ${lead}: ${summary || "no reason was given."}` : [];
  });
  return section("What the user asked for since, newest first", lines.reverse().join("\n"), 7000);
}

/** What earlier sessions on the same task left: reflections, a person's answers, and code to reuse. Newest first. */
export async function attemptsSection(
  job: Job,
  records: SessionRecord[],
  repository: Repo,
  clone: Repo,
): Promise<string> {
  const own = recordsOn(job, records);
  const sincePass = sinceLastPass(own);
  const answers = own.flatMap((record, index) => {
    const question = own.slice(0, index).findLast((earlier) => earlier.question)?.question;
    return record.outcome === "answered"
      ? [`- Asked: ${clip(question ?? "", 400)}\n  The user: ${record.summary}`]
      : [];
  });
  const lines = [await keptCode(sincePass, job, repository, clone), ...sincePass.reverse().map(describeAttempt)];
  return (
    section("The user's answers", answers.reverse().join("\n"), 2000) +
    section("Earlier attempts, newest first", lines.filter(Boolean).join("\n"), 3000)
  );
}

/** Work with no feature is known by its kind, and a decision on it by its branch. */
function recordsOn(job: Job, records: SessionRecord[]): SessionRecord[] {
  const feature = featureOf(job);
  if (feature) return records.filter((record) => record.feature === feature.id);
  const branches = new Set(records.flatMap(({ kind, branch }) => (kind === job.kind && branch) || []));
  return records.filter(({ kind, branch = "" }) => kind === job.kind || branches.has(branch));
}

function sinceLastPass(records: SessionRecord[]): SessionRecord[] {
  return records.slice(records.findLastIndex(({ outcome }) => outcome === "passed" || outcome === "done") + 1);
}

function describeAttempt({ outcome, summary, reflection, added }: SessionRecord): string {
  if (outcome === "failed") return `- Failed: ${clip(reflection ?? summary, 1200)}`;
  if (outcome === "conflict") return `- ${clip(summary, 600)}`;
  if (outcome !== "split") return "";
  return `- It was split into ${added?.join(", ")}, which are built. If nothing is missing, use already_built.`;
}

async function keptCode(records: SessionRecord[], job: Job, repository: Repo, clone: Repo): Promise<string> {
  const { branch, commit: seen } = records.findLast((record) => record.branch) ?? {};
  // What a person turned down may hold commits of their own too.
  const rejected = seen && (await resolveCommit(repository, seen));
  const commit = rejected || (branch && (await findBranch(repository, branch)));
  if (!commit) return "";
  await copyCommit(repository, clone, commit);
  const fork = rejected && job.base && (await forkOf(repository, job.base, rejected));
  const short = commit.slice(0, 12);
  const command = fork ? `git diff ${fork.slice(0, 12)} ${short} -- . ':!.lha' ':!${FILES.plan}'` : `git show ${short}`;
  return `The last one's code is on ${branch}. See it with \`${command}\`; to take it over, pipe that to \`git apply\`.`;
}
