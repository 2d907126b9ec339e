import { createHash } from "node:crypto";
import { FILES, isStatePath } from "../project/layout.ts";
import type { Repository } from "./repository.ts";
import { listTree } from "./trees.ts";

/**
 * A hash of all in `commit` that can change the result of a check: code, checks, flows and config.
 * Code outside the project's folder counts, since the app may use it.
 */
export async function fingerprint(repository: Repository, commit: string): Promise<string> {
  const { prefix } = repository;
  const hash = createHash("sha256");
  for (const [path, { mode, id }] of await listTree(repository, commit)) {
    if (!path.startsWith(prefix) || bearsOnChecks(path.slice(prefix.length))) hash.update(`${mode} ${id} ${path}\0`);
  }
  return hash.digest("hex").slice(0, 16);
}

function bearsOnChecks(path: string): boolean {
  const inSuite = [FILES.checks, FILES.flows].some((folder) => path.startsWith(`${folder}/`));
  return inSuite || path === FILES.config || !isStatePath(path);
}

export async function isSameCode(
  repository: Repository,
  a: string | undefined,
  b: string | undefined,
): Promise<boolean> {
  if (a === b || a === undefined || b === undefined) return a === b;
  const [first, second] = await Promise.all([fingerprint(repository, a), fingerprint(repository, b)]);
  return first === second;
}
