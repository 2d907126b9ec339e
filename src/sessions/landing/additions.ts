import { formatCheck } from "../../checks/suite.ts";
import { checkPath, type FileChanges } from "../../project/layout.ts";
import { addFeatures, nextIds } from "../../project/plan/edit.ts";
import type { Plan } from "../../project/plan/plan.ts";
import type { Addition } from "../../tools/session/draft.ts";

/**
 * Appends a session's features to the plan as it is at the landing. The ids that the model saw may have been taken
 * since, and a feature that one depends on may have been deleted.
 */
export function withAdditions(plan: Plan, added: Addition[]): { plan: Plan; ids: string[]; checks: FileChanges } {
  if (added.length === 0) return { plan, ids: [], checks: {} };
  const ids = nextIds(plan, added.length);
  const finalIds = new Map([
    ...plan.features.map(({ id }) => [id, id] as const),
    ...added.map(({ id }, index) => [id, ids[index] as string] as const),
  ]);
  const features = added.map(({ category, description, steps, depends_on }, index) => ({
    id: ids[index] as string,
    category,
    description,
    steps,
    depends_on: depends_on?.flatMap((id) => finalIds.get(id) ?? []),
  }));
  const checks = added.flatMap(({ check }, index) =>
    check ? [[checkPath(ids[index] as string), formatCheck(check)]] : [],
  );
  return { plan: addFeatures(plan, features), ids, checks: Object.fromEntries(checks) };
}
