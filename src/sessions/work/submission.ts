import type { ToolResult } from "../../agent/tool.ts";
import { plural } from "../../platform/text.ts";
import type { Role } from "../../session/roles.ts";
import type { Draft } from "../../tools/session/draft.ts";
import type { Submission } from "../../tools/session/submit.ts";
import type { Candidate } from "../gate/candidate.ts";
import { type Entry, runGate } from "../gate/gate.ts";
import type { Job } from "../job.ts";
import type { Session } from "../session.ts";

export interface Passed extends Submission {
  kind: "passed";
  candidate: Candidate;
}

export interface Failed {
  kind: "failed";
  reason: string;
  reflection?: string;
}

/** The result of `submit`: the end of the work, or a rejection with its evidence. */
export async function judgeSubmission(
  session: Session,
  entry: Entry & Submission,
): Promise<ToolResult<Passed | Failed>> {
  const { job, trace, config } = session;
  const missing = missingSteps(job, entry.role, entry.draft);
  if (missing) return { error: true, text: missing };

  const result = await runGate(session, entry);
  const { summary, lessons } = entry;
  if (result.ok) {
    return { text: "The gate is passed.", value: { kind: "passed", summary, lessons, candidate: result.candidate } };
  }
  // By the call's id, so that one that is gated again after a crash counts once.
  const rejected = new Set([...(trace.saved<string[]>("rejected") ?? []), entry.id]);
  trace.save("rejected", [...rejected]);
  const left = config.limits.rejections - rejected.size;
  const reason = `The gate rejected the work ${plural(rejected.size, "time")}.`;
  return {
    error: true,
    text: `Rejected. ${result.detail}\n\n${left > 0 ? `You may submit ${plural(left, "more time")}.` : reason}`,
    images: result.images,
    value: left > 0 ? undefined : { kind: "failed", reason },
  };
}

/** Plan, then the check, then the code: says which of the first two is still to come. */
export function missingSteps(job: Job, role: Role, draft: Draft): string | undefined {
  const missing = [
    ...(role.tools.includes("plan") && !draft.proposals.plan ? ["plan"] : []),
    ...(job.feature && !draft.suite.checks.has(job.feature.id) ? ["set_check"] : []),
  ];
  return missing.length > 0 ? `Not yet: call ${missing.join(" and ")} first.` : undefined;
}
