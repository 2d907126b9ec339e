import { join } from "node:path";
import { Exit, LhaError } from "../platform/errors.ts";
import type { Change } from "../platform/git.ts";
import { resolveCommit, tryGit } from "../platform/git.ts";
import { isCheckedOut, shortName, worktreeOf } from "./branch.ts";
import { awaitRefLocks, removeOwnIndexLock, removeOwnRefLocks, withIndexLock } from "./git-locks.ts";
import { type BranchMove, clearJournal, readJournal, writeJournal } from "./journal.ts";
import { findObstacles } from "./obstacles.ts";
import type { Repository } from "./repository.ts";
import { headRef, withScratch } from "./repository.ts";
import { inProject, listChanges } from "./trees.ts";
import { cannotUpdate, type PreparedUpdate, prepareUpdate } from "./update.ts";

/** `paths` are relative to the project's folder. */
export type Advance = { kind: "landed" } | { kind: "moved" } | { kind: "overwrites"; paths: string[] };

const MOVED: Advance = { kind: "moved" };

/**
 * Fast-forwards the branch and, if it is checked out, the index and the files: wholly or not at all. Call it inside
 * `withBranch`.
 */
export async function advance(repository: Repository, from: string | undefined, to: string): Promise<Advance> {
  if (repository.origin) return (await repository.origin.advance(from, to)) ? { kind: "landed" } : MOVED;
  return withIndexLock(repository, () => move(repository, { ref: repository.branch, from, to, indexOnly: false }));
}

/** Like `advance`, for a commit that was made of the user's files as they are. They must not have switched since. */
export function adopt(repository: Repository, from: string | undefined, to: string): Promise<Advance> {
  return withIndexLock(repository, async () =>
    isCheckedOut(repository) ? move(repository, { ref: repository.branch, from, to, indexOnly: true }) : MOVED,
  );
}

/** Finishes a landing that was killed, unless the user has since done something that rules it out. */
export async function recover(repository: Repository): Promise<void> {
  removeOwnIndexLock(repository);
  const killed = readJournal(repository);
  if (!killed) return;
  await removeOwnRefLocks(refLocks(repository, killed.ref), killed.to);
  await withIndexLock(repository, async () => {
    if (killed.refOnly || !(await resolveCommit(repository, killed.to))) return;
    // Forwards, never back: the killed lha's git may be about to move the ref at this very moment.
    const untouched = headRef(repository) === killed.ref && (await resolveCommit(repository, "HEAD")) === killed.from;
    if (!untouched || (await move(repository, killed)).kind !== "landed") await catchUp(repository, killed);
  });
  clearJournal(repository);
}

async function move(repository: Repository, wanted: BranchMove): Promise<Advance> {
  const { ref, from, to, indexOnly } = wanted;
  const head = headRef(repository);
  const refOnly = head !== ref;
  if (refOnly && ref === "HEAD") return MOVED;
  if (refOnly) await assertUnused(repository, ref);
  const changes = refOnly ? [] : await listChanges(repository, from, to);
  const files = indexOnly ? [] : changes;
  const paths = files.length > 0 ? await overwrittenPaths(repository, files) : [];
  if (paths.length > 0) return (await resolveCommit(repository, ref)) === from ? { kind: "overwrites", paths } : MOVED;

  return withScratch(repository, async (scratch) => {
    const update = refOnly ? undefined : await prepareUpdate(repository, { index: changes, files }, scratch);
    await awaitRefLocks(refLocks(repository, ref));
    writeJournal(repository, { ...wanted, refOnly });
    const landed = await swapRef(repository, wanted);
    // The index lock does not hold off a rename, or a switch to a new branch.
    if (landed && headRef(repository) !== head) await catchUp(repository, wanted);
    else if (landed) await update?.install().catch((error: unknown) => takeBack(repository, wanted, update, error));
    clearJournal(repository);
    return landed ? { kind: "landed" } : MOVED;
  });
}

/** Undoes a move that the files could not follow. If even that fails, the journal stays, and the next command goes forwards. */
async function takeBack(
  repository: Repository,
  { ref, from, to }: BranchMove,
  update: PreparedUpdate,
  error: unknown,
): Promise<never> {
  const back = ["update-ref", "-m", "lha: taken back", ...(from ? [ref, from, to] : ["-d", ref, to])];
  if ((await tryGit(repository, back)).exitCode !== 0) throw error;
  update.undo();
  clearJournal(repository);
  throw cannotUpdate(error);
}

/** lha could not bring the files of another worktree along. */
async function assertUnused(repository: Repository, ref: string): Promise<void> {
  const folder = await worktreeOf(repository, ref);
  if (!folder || headRef(repository) === ref) return;
  throw new LhaError(
    `the work began on ${shortName(ref)}, which is now checked out in ${folder}`,
    "The session is kept. Switch that folder to another branch, and run lha again.",
    Exit.needsPerson,
  );
}

async function overwrittenPaths(repository: Repository, changes: Change[]): Promise<string[]> {
  const { index, files } = await findObstacles(repository, changes);
  const paths = new Set([...index.values(), ...files.values()].flat());
  return [...paths].map((path) => inProject(repository, path) || ".").sort();
}

/** Compares and swaps. False if the branch is no longer where it was. */
async function swapRef(repository: Repository, { ref, from, to }: BranchMove): Promise<boolean> {
  const { exitCode, stderr } = await tryGit(repository, ["update-ref", "-m", "lha", ref, to, from ?? ""]);
  if (exitCode === 0 && ref === "HEAD" && headRef(repository) !== ref && from) {
    // The user put the detached HEAD on a branch in that instant, and git moved that branch.
    await tryGit(repository, ["update-ref", "-m", "lha", headRef(repository), from, to]);
    return false;
  }
  if (exitCode === 0) return true;
  const tip = await resolveCommit(repository, ref);
  if (tip !== from) return tip === to;
  clearJournal(repository);
  throw new Error(`git could not move the branch: ${stderr}`);
}

/** Brings up to date what HEAD holds of the landing, around whatever the user has changed since. */
async function catchUp(repository: Repository, { from, to, indexOnly }: BranchMove): Promise<void> {
  const tip = await resolveCommit(repository, "HEAD");
  if (!tip) return;
  const superseded = new Set((await listChanges(repository, to, tip)).map(({ path }) => path));
  const changes = (await listChanges(repository, from, to)).filter(({ path }) => !superseded.has(path));
  const obstacles = await findObstacles(repository, changes);
  const index = changes.filter(({ path }) => indexOnly || !obstacles.index.has(path));
  const files = index.filter(({ path }) => !indexOnly && !obstacles.files.has(path));
  await withScratch(repository, async (scratch) =>
    (await prepareUpdate(repository, { index, files }, scratch)).install(),
  );
}

function refLocks({ gitDir, commonDir }: Repository, ref: string): string[] {
  return [join(gitDir, "HEAD.lock"), ...(ref === "HEAD" ? [] : [join(commonDir, `${ref}.lock`)])];
}
