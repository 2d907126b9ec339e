import { oneLine, printable } from "../platform/text.ts";
import type { Plan } from "../project/plan/plan.ts";
import { stateChanges } from "../project/progress.ts";
import type { Project } from "../project/project.ts";
import { makeRecord } from "../project/records.ts";
import type { NewCommit } from "../repo/commits.ts";
import type { Repository } from "../repo/repository.ts";
import { readProjectAt } from "../repo/state.ts";
import { commitState } from "../repo/transaction.ts";
import { newSessionId } from "../trace/trace.ts";
import type { RecordFields } from "./records.ts";

/** A decision's record, the subject of its commit, and the plan if it changes that. */
export type DecisionFields = RecordFields & { subject: string; plan?: Plan };

/** Commits a person's decision, so that it holds in every clone. `describe` gets the project as it is at that moment. */
export function landDecision(repository: Repository, describe: (project: Project) => DecisionFields): Promise<string> {
  return commitState(repository, async (tip) => {
    const project = await readProjectAt(repository, tip);
    return decisionCommit(project, describe(project));
  });
}

export function decisionCommit(
  project: Project,
  { subject, plan, ...fields }: DecisionFields,
): Pick<NewCommit, "changes" | "message"> {
  const started = new Date().toISOString();
  const record = makeRecord(project.records, { id: newSessionId(), kind: "decision", started, ...fields });
  // Indented where it could pass for one of lha's trailers.
  const body = printable(record.summary).replace(/^Lha-/gm, " Lha-");
  return { changes: stateChanges(project, record, { plan }), message: `${oneLine(subject, 100)}\n\n${body}` };
}
