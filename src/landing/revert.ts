import { flowsCalledBy } from "../checks/flows.ts";
import { partsOf, readSuite } from "../checks/suite.ts";
import { type Change, git } from "../platform/git.ts";
import { checkPath, FILES, flowPath, isSuitePath, STATE_PATHS, SUITE_PATHS } from "../project/layout.ts";
import { buildCommit, reviseCommit } from "../repo/commits.ts";
import type { Repository } from "../repo/repository.ts";
import { readFilesAt } from "../repo/state.ts";
import { inProject, listChanges, listTree } from "../repo/trees.ts";
import type { Checkout } from "../workspace/checkout.ts";

/** One commit on the tip, in the checkout, or the paths that later commits have built on. */
export type Reverted = { commit: string } | { conflicts: string[] };

/** Takes a feature's `landings` (oldest first) out of `tip`, with its check and what it did to the other checks and flows. */
export async function revertFeature(
  repository: Repository,
  checkout: Checkout,
  { id, tip, landings }: { id: string; tip: string; landings: readonly string[] },
): Promise<Reverted> {
  await checkout.reset(tip, repository);
  const changes: Change[] = [];
  for (const landing of landings.toReversed()) {
    const before = await git(repository, ["rev-parse", `${landing}^`]);
    changes.push(...(await listChanges(repository, before, landing)));
    const inverse = await buildCommit(repository, { parent: landing, code: before, changes: {}, message: "Revert" });
    const conflicts = await checkout.apply(inverse, repository);
    if (conflicts.length > 0) return { conflicts };
  }
  const { commit } = await checkout.snapshot(tip, STATE_PATHS);
  const suiteChanges = changes.filter(({ path }) => isSuitePath(inProject(repository, path)));
  return { commit: await reviseCommit(checkout.repo, commit, await revertSuite(repository, tip, id, suiteChanges)) };
}

/** A check or flow that has been amended since stays as it is, and so does a new flow that another check has come to use. */
async function revertSuite(repository: Repository, tip: string, id: string, newestFirst: Change[]): Promise<Change[]> {
  const { prefix } = repository;
  const present = await listTree(repository, tip, [prefix + FILES.checks, prefix + FILES.flows]);
  const wanted = new Map<string, Change["after"]>(present);
  for (const { path, before, after } of newestFirst) {
    const isOthersNewCheck = !before && path.startsWith(`${prefix}${FILES.checks}/`);
    if (wanted.get(path)?.id === after?.id && !isOthersNewCheck) wanted.set(path, before);
  }
  wanted.set(prefix + checkPath(id), undefined);

  const { checks, flows } = readSuite(await readFilesAt(repository, tip, SUITE_PATHS));
  const staying = [
    ...[...checks].flatMap(([other, check]) => (other === id ? [] : partsOf(check).flatMap(({ steps }) => steps))),
    ...[...flows].flatMap(([name, steps]) => (wanted.get(prefix + flowPath(name)) ? steps : [])),
  ];
  for (const path of flowsCalledBy(staying, flows).map((name) => prefix + flowPath(name)))
    wanted.set(path, wanted.get(path) ?? present.get(path));
  return [...wanted]
    .map(([path, after]) => ({ path, before: present.get(path), after }))
    .filter(({ before, after }) => before?.id !== after?.id);
}
