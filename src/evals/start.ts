import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { git } from "../platform/git.ts";
import type { Settings } from "../platform/settings.ts";
import { FILES } from "../project/layout.ts";
import { readRecords } from "../project/records.ts";
import { readSpec } from "../project/spec.ts";
import { commitExistingFiles } from "../repo/first-commit.ts";
import { openRepository } from "../repo/repository.ts";
import { readRole } from "../session/roles.ts";
import { emptyFolder, makeRealFolder } from "../workspace/folders.ts";
import type { Scratch } from "./isolation.ts";
import { isLeftBehind, type Task } from "./suite.ts";
import { type Variant, variantFiles } from "./variant.ts";

/** Makes the project that a trial starts from, and gives the history that came with it. */
export async function prepareProject(
  task: Task,
  { base, project }: Scratch,
  variant: Variant,
  { env }: Settings,
): Promise<{ sessions: string[]; cost_usd: number }> {
  emptyFolder(base);
  mkdirSync(project);
  const { start, prompt } = task;
  if (start && existsSync(join(start, ".git"))) {
    await git({ dir: project, env }, ["clone", "--quiet", "--no-local", "--single-branch", "--", start, "."]);
    await git({ dir: project, env }, ["remote", "remove", "origin"]);
  } else if (start) {
    const filter = (path: string): boolean => !isLeftBehind(relative(start, path)) && relative(start, path) !== ".env";
    cpSync(start, project, { recursive: true, verbatimSymlinks: true, filter });
  }

  // With a plan there is no initializer, so the prompt reaches the agents as the specification.
  const spec = prompt && task.features && !readSpec(project) ? { [FILES.spec]: `${prompt}\n` } : {};
  for (const [path, text] of Object.entries({ ...spec, ...variantFiles(variant, project) })) {
    makeRealFolder(project, dirname(join(project, path)));
    rmSync(join(project, path), { force: true });
    writeFileSync(join(project, path), text);
  }
  for (const file of Object.keys(variant.roles ?? {})) readRole(project, basename(file, ".md"));
  await git({ dir: project, env }, ["init", "--quiet", "--initial-branch=main"]);
  await commitExistingFiles(await openRepository(project, env));

  const records = readRecords(project);
  return { sessions: records.map(({ id }) => id), cost_usd: records.reduce((sum, { cost_usd }) => sum + cost_usd, 0) };
}
