import { git } from "../platform/git.ts";
import { FILES } from "../project/layout.ts";
import { readPlan } from "../project/plan/plan.ts";
import { renderProgress } from "../project/progress.ts";
import type { Project } from "../project/project.ts";
import { type FeatureStatus, statusOf } from "../project/state.ts";
import { isArrival } from "../repo/history.ts";
import type { Repository } from "../repo/repository.ts";
import { readFilesAt, readProjectAt } from "../repo/state.ts";
import { commitState } from "../repo/transaction.ts";
import { withPasses } from "./records.ts";

/**
 * The base of a pull request never hears that a feature is open for a repair or a change, so a plain `git pull` of the
 * merge brings its record but not its pass. Commits such passes, and tells whether there were any.
 */
export async function completeMerges(repository: Repository, tip: string, project: Project): Promise<boolean> {
  const ids: string[] = [];
  for (const feature of statusOf(project).features) if (await lacksPass(repository, tip, feature)) ids.push(feature.id);
  if (ids.length === 0) return false;
  await commitState(repository, async (tip) => {
    const now = await readProjectAt(repository, tip);
    const plan = ids.reduce((rest, id) => withPasses(rest, id, true), now.plan);
    const changes = { [FILES.plan]: plan.text, [FILES.progress]: renderProgress({ ...now, plan }) };
    return { changes, message: `Record the merge of ${ids.join(", ")}` };
  });
  return true;
}

/** Only where lha took the pass away. Its commits rewrite the progress file too, and a person's edit of the plan does not. */
async function lacksPass(repository: Repository, tip: string, feature: FeatureStatus): Promise<boolean> {
  const { id, state, demoted, history } = feature;
  const last = history.findLast(({ pull }) => !pull);
  if (state !== "failing" || demoted || !last || !isArrival(last) || !history.some(({ pull }) => pull)) return false;
  let opening = tip;
  for (const commit of (await git(repository, ["rev-list", "--first-parent", tip, "--", FILES.plan])).split("\n")) {
    const plan = await readFilesAt(repository, commit, [FILES.plan]);
    if (plan.size > 0 && readPlan(plan).features.some((then) => then.id === id && then.passes))
      return (await git(repository, ["diff-tree", "-r", "--name-only", opening, "--", FILES.progress])) !== "";
    opening = commit;
  }
  return false;
}
