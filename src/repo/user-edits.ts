import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readSuite } from "../checks/suite.ts";
import { gitList } from "../platform/git.ts";
import { findSecret } from "../platform/secrets.ts";
import { isEnvFile, readSettings } from "../platform/settings.ts";
import { readConfig } from "../project/config.ts";
import { FILES, isStatePath, STATE_PATHS } from "../project/layout.ts";
import { readNotes } from "../project/notes.ts";
import { hasPlan, type Plan, readPlan } from "../project/plan/plan.ts";
import { readRecords } from "../project/records.ts";
import { readSpec } from "../project/spec.ts";
import { isDependencyPath } from "../workspace/dependencies.ts";
import type { Repository } from "./repository.ts";
import { listTree } from "./trees.ts";
import { filesUnder, findEdited, statWorking } from "./working-files.ts";

const LARGEST_FILE = 50e6;
/** What editors, merges and file managers leave lying about. */
const LITTER = /(^|\/)[.#][^/]*$|~$|\.(orig|rej|bak|tmp|swp|lha-new)$/;

/** The project's own files that differ from `tip`, ignored ones too, as paths from the root. */
export async function findStateEdits(repository: Repository, tip: string | undefined): Promise<string[]> {
  const { root, prefix } = repository;
  const places = [...STATE_PATHS, FILES.init].map((path) => prefix + path);
  const local = prefix + FILES.local;
  const committed = await listTree(repository, tip, places);
  const added = places
    .flatMap((place) => filesUnder(root, place, local))
    .filter((path) => !committed.has(path) && !LITTER.test(path));
  const unchanged = [...committed]
    .filter(([path]) => !path.startsWith(`${local}/`))
    .map(([path, entry]) => ({ path, before: entry, after: entry }));
  return [...added, ...(await findEdited(repository, unchanged))].sort();
}

/** Throws for the first state file that cannot be read, so that lha never commits one. */
export function assertStateReadable(dir: string): void {
  for (const read of [readPlanIfAny, readConfig, readRecords, readNotes, readSpec, readSuite]) read(dir);
}

export function readPlanIfAny(dir: string): Plan | undefined {
  return hasPlan(dir) ? readPlan(dir) : undefined;
}

/** What a first commit may hold: no secret, dependency folder, nested repository or huge file. */
export async function findCode(repository: Repository): Promise<string[]> {
  const { dir, env, prefix } = repository;
  const { secrets } = readSettings(env, dir);
  const isFit = (path: string): boolean => {
    if (isStatePath(path) || isDependencyPath(path) || isEnvFile(path)) return false;
    const stats = statWorking(dir, path);
    if (!stats?.isFile()) return stats?.isSymbolicLink() ?? false;
    return stats.size <= LARGEST_FILE && !findSecret(readFileSync(join(dir, path), "utf8"), secrets);
  };
  const listed = await gitList(repository, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  return listed.filter(isFit).map((path) => prefix + path);
}
