import { createHash } from "node:crypto";
import { delimiter, dirname, join, resolve } from "node:path";
import { tryGit } from "../platform/git.ts";
import { isInside } from "../platform/paths.ts";
import type { Env, Settings } from "../platform/settings.ts";
import { realPath } from "../workspace/folders.ts";
import { privateFolder } from "../workspace/workspace.ts";
import { type EvalRun, type TrialPlace, trialFolder } from "./results.ts";
import type { EvalSuite } from "./suite.ts";

/** The folders of one trial while it runs. */
export interface TrialFolders {
  base: string;
  project: string;
  /** Memory. */
  data: string;
  /** Workspaces. */
  work: string;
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
export function trialEnv(settings: Settings, folders: TrialFolders, model: string | undefined): Env {
  return {
    ...settings.env,
    // These may have come from a .env file, which the trial does not have.
    ANTHROPIC_API_KEY: settings.api.apiKey,
    ANTHROPIC_AUTH_TOKEN: settings.api.authToken,
    ANTHROPIC_BASE_URL: settings.api.baseUrl,
    LHA_BROWSER: settings.browser,
    LHA_SANDBOX: settings.sandbox,
    LHA_MODEL: model,
    LHA_WORK_DIR: folders.work,
    XDG_DATA_HOME: folders.data,
    MILVUS_ADDRESS: undefined,
  };
}
