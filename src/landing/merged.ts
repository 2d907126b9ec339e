import { git } from "../platform/git.ts";
import { FILES, recordPath } from "../project/layout.ts";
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

/** If it has had its pass since the merge came in, a person has taken that away on purpose. */
async function lacksPass(repository: Repository, tip: string, feature: FeatureStatus): Promise<boolean> {
  const { id, state, demoted, history } = feature;
  const [last, opened] = [history.findLast(({ pull }) => !pull), history.findLast(({ pull }) => pull)];
  if (state !== "failing" || demoted || !last || !opened || !isArrival(last)) return false;
  const commits = (...args: string[]): Promise<string> => git(repository, ["rev-list", "--first-parent", ...args]);
  const merge = await commits("--max-count=1", tip, "--", recordPath(last.id), recordPath(opened.id));
  const edits = await commits("--reverse", `${merge}..${tip}`, "--", FILES.plan);
  for (const commit of [merge, ...edits.split("\n").filter(Boolean)]) {
    const { features } = readPlan(await readFilesAt(repository, commit, [FILES.plan]));
    if (features.some((then) => then.id === id && then.passes)) return false;
  }
  return true;
}
