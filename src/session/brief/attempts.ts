import type { Repo } from "../../platform/git.ts";
import { clip } from "../../platform/text.ts";
import type { SessionRecord } from "../../project/records.ts";
import { findBranch } from "../../repo/refs.ts";
import { copyCommit } from "../../workspace/clone.ts";
import { featureOf, type Job } from "../job.ts";
import { section } from "./sections.ts";

/** What earlier sessions on the same task left: reflections, a person's answers, and code to reuse. Newest first. */
export async function attemptsSection(
  job: Job,
  records: SessionRecord[],
  repository: Repo,
  clone: Repo,
): Promise<string> {
  const feature = featureOf(job);
  const own = records.filter((record) => (feature ? record.feature === feature.id : record.kind === job.kind));
  const sincePass = own.slice(own.findLastIndex(({ outcome }) => outcome === "passed" || outcome === "done") + 1);
  const answers = own.flatMap((record, index) => {
    const question = own.slice(0, index).findLast((earlier) => earlier.question)?.question;
    return record.outcome === "answered"
      ? [`- Asked: ${clip(question ?? "", 400)}\n  The user: ${record.summary}`]
      : [];
  });
  const lines = [await keptCode(sincePass, repository, clone), ...sincePass.reverse().map(describeAttempt)];
  return (
    section("The user's answers", answers.reverse().join("\n"), 2000) +
    section("Earlier attempts, newest first", lines.filter(Boolean).join("\n"), 3000)
  );
}

function describeAttempt({ outcome, summary, reflection, added }: SessionRecord): string {
  if (outcome === "failed") return `- Failed: ${clip(reflection ?? summary, 1200)}`;
  if (outcome === "conflict") return `- ${clip(summary, 600)}`;
  if (outcome === "retried" && summary) return `- Reopened by the user: ${clip(summary, 600)}`;
  if (outcome !== "split") return "";
  return `- It was split into ${added?.join(", ")}, which are built. If nothing is missing, use already_built.`;
}

async function keptCode(records: SessionRecord[], repository: Repo, clone: Repo): Promise<string> {
  const branch = records.findLast((record) => record.branch)?.branch;
  const commit = branch && (await findBranch(repository, branch));
  if (!commit) return "";
  await copyCommit(repository, clone, commit);
  const short = commit.slice(0, 12);
  return `The last one's code is on ${branch}. See it with \`git show ${short}\`; to take it over, pipe that to \`git apply\`.`;
}
