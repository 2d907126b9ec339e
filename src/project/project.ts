import { basename, dirname, resolve } from "node:path";
import { LhaError } from "../platform/errors.ts";
import { type Config, readConfig } from "./config.ts";
import { FILES } from "./layout.ts";
import { usedIds } from "./plan/ids.ts";
import { hasPlan, type Plan, readPlan } from "./plan/plan.ts";
import type { SessionRecord } from "./records.ts";
import { readCheckIds, readRecords } from "./records.ts";

/** The committed state of a user's project, as it lies in its folder. */
export interface Project {
  dir: string;
  name: string;
  config: Config;
  plan: Plan;
  /** Oldest first. */
  records: SessionRecord[];
  /** The ids that have a stored check. */
  checks: ReadonlySet<string>;
}

export function readProject(dir: string): Project {
  const config = readConfig(dir);
  const plan = readPlan(dir);
  const records = readRecords(dir);
  const checks = readCheckIds(dir);
  const name = config.name ?? basename(resolve(dir));
  return { dir, name, config, plan: { ...plan, usedIds: usedIds(records, checks) }, records, checks };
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
