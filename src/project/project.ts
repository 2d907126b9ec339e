import { basename, dirname, resolve } from "node:path";
import { LhaError } from "../platform/errors.ts";
import { type Config, readConfig } from "./config.ts";
import { FILES, type ProjectFiles } from "./layout.ts";
import { hasPlan, type Plan, readPlan } from "./plan/plan.ts";
import { usedIds } from "./plan/rules.ts";
import { readCheckIds, readRecords, type SessionRecord } from "./records.ts";

/** The state of a user's project. */
export interface Project {
  dir: string;
  /** What it was read from. */
  files: ProjectFiles;
  name: string;
  config: Config;
  plan: Plan;
  /** Oldest first. */
  records: SessionRecord[];
  /** The ids that have a stored check. */
  checks: ReadonlySet<string>;
}

export function readProject(dir: string, files: ProjectFiles = dir): Project {
  const config = readConfig(files);
  const plan = readPlan(files);
  const records = readRecords(files);
  const checks = readCheckIds(files);
  const name = config.name ?? basename(resolve(dir));
  return { dir, files, name, config, plan: { ...plan, usedIds: usedIds(records, checks) }, records, checks };
}

export function findProject(cwd: string): string {
  const dir = tryFindProject(cwd);
  if (dir) return dir;
  throw new LhaError(
    `not an lha project: there is no ${FILES.plan} in ${cwd} or a folder above it`,
    'Start one with `lha init "what to build"`, adopt a plan with `lha import FILE`, or name the folder with -C.',
  );
}

/** The nearest folder upwards that has a plan. */
export function tryFindProject(cwd: string): string | undefined {
  for (let dir = resolve(cwd); ; dir = dirname(dir)) {
    if (hasPlan(dir)) return dir;
    if (dir === dirname(dir)) return undefined;
  }
}
