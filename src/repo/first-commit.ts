import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isEnvFile } from "../platform/dot-env.ts";
import { gitList, resolveCommit } from "../platform/git.ts";
import { findSecret } from "../platform/secrets.ts";
import { readSettings } from "../platform/settings.ts";
import { isStatePath } from "../project/layout.ts";
import { isDependencyPath } from "../workspace/dependencies.ts";
import { adopt } from "./advance.ts";
import { commitFiles } from "./commits.ts";
import { withLandingLock } from "./landing-lock.ts";
import type { Repository } from "./repository.ts";
import { assertStateReadable, findStateEdits } from "./user-edits.ts";
import { statWorking } from "./working-files.ts";

const LARGEST_FILE = 50e6;

/**
 * On a branch with no commit, commits the files in the project's folder, so that a session can see them.
 * Secrets, dependency folders, nested repositories and huge files stay as they are, uncommitted.
 */
export function commitExistingFiles(repository: Repository): Promise<void> {
  return withLandingLock(repository, async () => {
    if (await resolveCommit(repository, "HEAD")) return;
    assertStateReadable(repository.dir);
    const paths = new Set([...(await findStateEdits(repository, undefined)), ...(await findCode(repository))]);
    if (paths.size === 0) return;
    await adopt(repository, undefined, await commitFiles(repository, undefined, [...paths], "Add the existing files"));
  });
}

async function findCode(repository: Repository): Promise<string[]> {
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
