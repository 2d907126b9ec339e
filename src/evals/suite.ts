import { createHash } from "node:crypto";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { z } from "zod";
import { checkProblem, readSuite, type Suite } from "../checks/suite.ts";
import { LhaError } from "../platform/errors.ts";
import { isFile, listFolder, readUserText } from "../platform/files.ts";
import { parseVersioned } from "../platform/json.ts";
import { packagePath } from "../platform/paths.ts";
import { readConfig } from "../project/config.ts";
import { FILES } from "../project/layout.ts";
import { hasPlan, readPlan } from "../project/plan/plan.ts";
import { isDependencyPath } from "../workspace/dependencies.ts";

export interface EvalSuite {
  name: string;
  dir: string;
  tasks: EvalTask[];
}

export interface EvalTask extends z.infer<typeof limitsSchema> {
  name: string;
  dir: string;
  prompt?: string;
  /** The folder or repository that a trial starts from. */
  start?: string;
  /** The ids in the starting plan, if there is one. */
  features?: string[];
  hidden: Suite;
  /** Changes with any of the task's files, so that unlike runs are not compared in silence. */
  digest: string;
}

const TASK_FORMAT = 1;
/** The prompt is an argument of `lha run`, and Linux allows one of 128 kB. */
const MAX_PROMPT_BYTES = 100_000;
const LAYOUT = "A suite holds a folder for each task, with prompt.md or start/, and its hidden checks in checks/.";

const limitsSchema = z.strictObject({
  format: z.literal(TASK_FORMAT).optional(),
  /** What one trial may spend. */
  budget_usd: z.number().positive().optional(),
  max_sessions: z.int().positive().default(40),
  max_minutes: z.number().positive().optional(),
});

/** Reads a suite, or with `only` some of its tasks. Every fault in it is found now, before any money is spent. */
export function readEvalSuite(cwd: string, path: string, only: readonly string[] = []): EvalSuite {
  const given = resolve(cwd, path);
  const dir = path === "starter" && !isFolder(given) ? packagePath("templates/evals/starter") : given;
  if (!isFolder(dir)) throw new LhaError(`there is no suite at ${dir}`, `${LAYOUT} Try: lha eval starter`);
  const names = listFolder(dir).filter((name) => !name.startsWith(".") && looksLikeTask(join(dir, name)));
  if (names.length === 0) throw new LhaError(`${dir} holds no task`, LAYOUT);
  const unknown = only.find((name) => !names.includes(name));
  if (unknown !== undefined) throw new LhaError(`the suite has no task "${unknown}"`, `It has: ${names.join(", ")}`);
  const chosen = names.filter((name) => only.length === 0 || only.includes(name));
  return { name: basename(dir), dir: realpathSync(dir), tasks: chosen.map((name) => inTask(dir, name)) };
}

/** The feature of the starting plan that a hidden check is for: `F001` and `F001.blank` are for F001. */
export function featureOf(check: string, { features = [] }: EvalTask): string | undefined {
  return features.includes(check) ? check : features.find((id) => check.replace(/\.[^.]*$/, "") === id);
}

function inTask(suiteDir: string, name: string): EvalTask {
  try {
    return readTask(name, realpathSync(join(suiteDir, name)));
  } catch (error) {
    throw error instanceof LhaError ? new LhaError(`task ${name}: ${error.message}`, error.hint) : error;
  }
}

function readTask(name: string, dir: string): EvalTask {
  const prompt = readUserText(join(dir, "prompt.md"), MAX_PROMPT_BYTES)?.trim() || undefined;
  const start = isFolder(join(dir, "start")) ? realpathSync(join(dir, "start")) : undefined;
  if (start) readConfig(start);
  const features = start && hasPlan(start) ? readPlan(start).features.map(({ id }) => id) : undefined;
  if (!prompt && !features) {
    throw new LhaError("nothing says what to build", `Write prompt.md, or put a ${FILES.plan} in start/.`);
  }
  const source = { name: "task.json", text: readUserText(join(dir, "task.json"), 1e6) ?? "{}" };
  const limits = parseVersioned(source, limitsSchema, TASK_FORMAT);
  return { ...limits, name, dir, prompt, start, features, hidden: readHidden(dir), digest: digestOf(dir) };
}

function readHidden(dir: string): Suite {
  const hidden = readSuite(dir, { checks: "checks", flows: "flows" });
  if (hidden.checks.size === 0) throw new LhaError("there is no hidden check", "Add one as checks/NAME.json.");
  for (const [id, check] of hidden.checks) {
    const problem = checkProblem(check, hidden.flows);
    if (problem) throw new LhaError(`checks/${id}.json: ${problem}`, "Nothing was run. Mend the check.");
  }
  return hidden;
}

function digestOf(dir: string): string {
  const hash = createHash("sha256");
  const seen = new Set<string>();
  const add = (path: string): void => {
    const full = join(dir, path);
    if (isFile(full)) hash.update(`${path}\0`).update(readFileSync(full));
    if (!isFolder(full) || isLeftBehind(path) || seen.has(realpathSync(full))) return;
    seen.add(realpathSync(full));
    for (const name of listFolder(full)) add(`${path}/${name}`);
  };
  for (const path of ["prompt.md", "task.json", "checks", "flows", "start"]) add(path);
  return hash.digest("hex").slice(0, 12);
}

/** What belongs to one copy of a folder, and is no part of a task. */
export function isLeftBehind(path: string): boolean {
  return basename(path) === ".git" || path.endsWith(FILES.local) || isDependencyPath(path);
}

function looksLikeTask(dir: string): boolean {
  return ["prompt.md", "start", "checks"].some((name) => existsSync(join(dir, name)));
}

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}
