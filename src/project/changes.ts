import { formatJson } from "../platform/json.ts";
import { FILES, type FileChanges, recordPath } from "./layout.ts";
import type { Plan } from "./plan/plan.ts";
import { renderProgress } from "./progress.ts";
import type { Project } from "./project.ts";
import type { SessionRecord } from "./records.ts";
import { inOrder } from "./records.ts";

/** The state files after one more record, which replaces one of the same id. `checks` are the newly stored ones. */
export function stateChanges(
  project: Project,
  record: SessionRecord,
  { plan = project.plan, checks = [] }: { plan?: Plan; checks?: string[] } = {},
): FileChanges {
  const attempted = record.outcome === "failed" ? plan.features.find(({ id }) => id === record.feature) : undefined;
  const stored = attempted ? { ...record, claimed: attempted.passes } : record;
  const records = [...project.records.filter(({ id }) => id !== record.id), stored].sort(inOrder);
  const planChanged = plan.converted || plan.text !== project.plan.text || record.kind === "init";
  return {
    [recordPath(record.id)]: formatJson(stored),
    [FILES.progress]: renderProgress({ ...project, plan, records, checks: new Set([...project.checks, ...checks]) }),
    ...(planChanged && { [FILES.plan]: plan.text }),
  };
}
