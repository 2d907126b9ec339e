import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, delimiter, dirname, join, relative, resolve } from "node:path";
import { providersIn } from "../model/choice.ts";
import { git, tryGit } from "../platform/git.ts";
import { isInside } from "../platform/paths.ts";
import type { Env, Settings } from "../platform/settings.ts";
import { FILES } from "../project/layout.ts";
import { readProject } from "../project/project.ts";
import { readRecords } from "../project/records.ts";
import { readSpec } from "../project/spec.ts";
import { Spending } from "../project/spending.ts";
import { type FeatureStatus, statusOf } from "../project/state.ts";
import { openRepository } from "../repo/repository.ts";
import { commitExistingFiles } from "../repo/transaction.ts";
import { readRole } from "../session/roles.ts";
import { listTraces, readTrace } from "../trace/read.ts";
import { emptyFolder, makeRealFolder, realPath } from "../workspace/folders.ts";
import { privateFolder } from "../workspace/workspace.ts";
import { type EvalRun, type Trial, type TrialPlace, trialFolder } from "./results.ts";
import { type EvalSuite, type EvalTask, featureOf, isLeftBehind } from "./suite.ts";
import { configOf, type Variant, variantFiles } from "./variant.ts";

/** The folders of one trial while it runs. */
export interface TrialFolders {
  base: string;
  project: string;
  /** Memory. */
  data: string;
  /** Workspaces. */
  work: string;
}

/** What lha itself says of a trial. */
export interface TrialOutcome extends Omit<Trial, "task" | "number" | "exit_code" | "seconds" | "checks"> {
  /** Whether lha calls the thing done that this hidden check tests. */
  vouchesFor(check: string): boolean;
}

/** Makes the project that a trial starts from, and gives the history that came with it. */
export async function prepareProject(
  task: EvalTask,
  { base, project }: TrialFolders,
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

/** Reads a trial's project. `inherited` are the sessions that came with its starting repository. */
export function readOutcome(dir: string, task: EvalTask, inherited: readonly string[]): TrialOutcome {
  const records = readRecords(dir).filter(({ id, kind }) => !inherited.includes(id) && kind !== "decision");
  const tracesDir = join(dir, FILES.traces);
  const traces = listTraces(tracesDir).map((id) => ({ id, events: readTrace(tracesDir, id) }));
  const spending = new Spending();
  spending.countRecords(records);
  for (const { id, events } of traces) spending.countTrace(id, events);
  const { cost_usd, unpriced_tokens, steps } = spending.total();
  const models = traces.flatMap(({ events }) => events.flatMap((event) => (event.type === "reply" ? event.model : [])));

  const features = existsSync(join(dir, FILES.plan)) ? statusOf(readProject(dir)).features : [];
  const passed = new Set(records.filter(({ outcome }) => outcome === "passed").map(({ feature }) => feature));
  return {
    cost_usd,
    unpriced_tokens,
    steps,
    models: [...new Set(models)].sort(),
    features: features.length,
    verified: features.filter(({ id, state }) => state === "passing" && passed.has(id)).length,
    sessions: records.map(({ id, kind, feature, outcome }) => ({ id, kind, feature, outcome })),
    vouchesFor: (check) => isVouched(featureOf(check, task), features),
  };
}

/**
 * A check for a feature of the starting plan stands or falls with that feature. Any other cannot be tied to one, since
 * the model wrote the plan, so lha answers for it only when it calls the whole project done.
 */
function isVouched(feature: string | undefined, features: FeatureStatus[]): boolean {
  const concerned = features.filter(({ id, state }) => (feature === undefined ? state !== "skipped" : id === feature));
  return concerned.length > 0 && concerned.every(({ state }) => state === "passing");
}

/**
 * Settings under which no sandbox shows the answers: the suite, the git history that holds it, the results and code of
 * this and earlier runs, the trials that run meanwhile, and the user's own memory.
 */
export async function hideFromAgents(settings: Settings, suite: EvalSuite, run: EvalRun): Promise<Settings> {
  const { env, dirs } = settings;
  // A part of a task may be a link that leads out of the suite.
  const parts = suite.tasks.flatMap(({ dir }) => ["", "checks", "flows", "start"].map((part) => join(dir, part)));
  const elsewhere = parts.flatMap((part) => realPath(part) ?? []).filter((part) => !isInside(suite.dir, part));
  const sources = [suite.dir, ...elsewhere];
  const histories: string[] = [];
  for (const dir of sources) {
    const { exitCode, stdout } = await tryGit({ dir, env }, ["rev-parse", "--git-common-dir"]);
    if (exitCode === 0) histories.push(resolve(dir, stdout));
  }
  const hidden = new Set([env.LHA_HIDE || [], sources, histories, dirname(run.dir), dirs.work, dirs.data].flat());
  return { ...settings, env: { ...env, LHA_HIDE: [...hidden].join(delimiter) } };
}

/** Not in the run's folder: that may lie in a project of the user's, which `lha run` would take for its own. */
export function foldersFor(run: EvalRun, trial: TrialPlace, settings: Settings): TrialFolders {
  const key = trialFolder(run, trial);
  const base = privateFolder(settings.dirs.work, `eval-${createHash("sha256").update(key).digest("hex").slice(0, 12)}`);
  return { base, project: join(base, "project"), data: join(base, "data"), work: join(base, "work") };
}

/** The environment of a trial's lha. It has memory of its own, so that no trial learns from another. */
export function trialEnv(settings: Settings, folders: TrialFolders, variant: Variant): Env {
  const providers = providersIn(configOf(variant), settings);
  return {
    ...settings.env,
    // These may have come from a .env file, which the trial does not have.
    ...Object.fromEntries(providers.flatMap((provider) => Object.entries(settings.api[provider].variables))),
    LHA_PROVIDER: settings.provider,
    LHA_BROWSER: settings.browser,
    LHA_SANDBOX: settings.sandbox,
    LHA_MODEL: variant.model,
    LHA_WORK_DIR: folders.work,
    XDG_DATA_HOME: folders.data,
    MILVUS_ADDRESS: undefined,
  };
}
