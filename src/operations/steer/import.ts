import { existsSync, realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { LhaError } from "../../platform/errors.ts";
import type { Env } from "../../platform/settings.ts";
import { oneLine, plural } from "../../platform/text.ts";
import { FILES } from "../../project/layout.ts";
import { readForeignPlan } from "../../project/plan/import.ts";
import { hasPlan } from "../../project/plan/plan.ts";
import { tryFindProject } from "../../project/project.ts";
import { openRepository } from "../../repo/repository.ts";
import { commitExistingFiles, commitState, withBranch } from "../../repo/transaction.ts";
import { assertStateReadable } from "../../repo/user-edits.ts";

/** Makes `file` the plan of a project in `cwd`, and gives the project's folder. The plan is data: nothing in it is run. */
export async function importPlan(cwd: string, env: Env, file: string): Promise<string> {
  const plan = readForeignPlan(file);
  const dir = tryFindProject(cwd) ?? cwd;
  const present = planFileIn(dir);
  if (present && realpathSync(present) !== realpathSync(file)) throw planExists(present);
  assertStateReadable(dir);

  const repository = await openRepository(dir, env, { create: true });
  await commitExistingFiles(repository);
  // A plan that lha reads in place is converted by any command that takes the branch.
  if (present) return withBranch(repository, async () => dir);
  await commitState(repository, () => {
    const arrived = planFileIn(dir);
    if (arrived) throw planExists(arrived);
    const message = `Import ${plural(plan.features.length, "feature")} from ${oneLine(basename(file))}`;
    return { changes: { [FILES.plan]: plan.text }, message };
  });
  return dir;
}

function planFileIn(dir: string): string | undefined {
  if (!hasPlan(dir)) return undefined;
  return join(dir, existsSync(join(dir, FILES.plan)) ? FILES.plan : FILES.ralphPlan);
}

function planExists(path: string): LhaError {
  return new LhaError(
    `there is a plan already: ${path}`,
    'Nothing was changed. Extend it with `lha add "what to add"`, or move it away to start from another.',
  );
}
