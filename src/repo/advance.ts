import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import type { Change } from "../platform/git.ts";
import { resolveCommit, tryGit } from "../platform/git.ts";
import { awaitRefLocks, removeOwnIndexLock, removeOwnRefLocks, withIndexLock } from "./git-locks.ts";
import { clearJournal, type Landing, readJournal, writeJournal } from "./journal.ts";
import { withScratch } from "./local.ts";
import { findObstacles } from "./obstacles.ts";
import type { Repository } from "./repository.ts";
import { listChanges } from "./trees.ts";
import { prepareUpdate } from "./update.ts";

/** `paths` are relative to the project's folder. */
export type Advance = { kind: "landed" } | { kind: "moved" } | { kind: "overwrites"; paths: string[] };

/** Fast-forwards the branch, the index and the files, wholly or not at all. Call it inside `withBranch`. */
export function advance(repository: Repository, from: string | undefined, to: string): Promise<Advance> {
  return withIndexLock(repository, () => land(repository, { ref: headRef(repository), from, to, indexOnly: false }));
}

/** Like `advance`, for a commit that was made of the user's files as they are. */
export function adopt(repository: Repository, from: string | undefined, to: string): Promise<Advance> {
  return withIndexLock(repository, () => land(repository, { ref: headRef(repository), from, to, indexOnly: true }));
}

/** Finishes a landing that was killed, unless the user has since done something that rules it out. */
export async function recover(repository: Repository): Promise<void> {
  removeOwnIndexLock(repository);
  const landing = readJournal(repository);
  if (!landing) return;
  await removeOwnRefLocks(refLocks(repository, landing.ref), landing.to);
  await withIndexLock(repository, async () => {
    if (headRef(repository) !== landing.ref || !(await resolveCommit(repository, landing.to))) return;
    // Forwards, never back: the killed lha's git may be about to move the ref at this very moment.
    const untouched = (await resolveCommit(repository, "HEAD")) === landing.from;
    if (!untouched || (await land(repository, landing)).kind !== "landed") await catchUp(repository, landing);
  });
  clearJournal(repository);
}

async function land(repository: Repository, landing: Landing): Promise<Advance> {
  const changes = await listChanges(repository, landing.from, landing.to);
  const files = landing.indexOnly ? [] : changes;
  const paths = files.length > 0 ? await overwrittenPaths(repository, files) : [];
  if (paths.length > 0) {
    return (await resolveCommit(repository, "HEAD")) === landing.from
      ? { kind: "overwrites", paths }
      : { kind: "moved" };
  }
  return withScratch(repository, async (scratch) => {
    const install = await prepareUpdate(repository, { index: changes, files }, scratch);
    await awaitRefLocks(refLocks(repository, landing.ref));
    writeJournal(repository, landing);
    const landed = await moveHead(repository, landing);
    if (landed) await install();
    clearJournal(repository);
    return { kind: landed ? "landed" : "moved" };
  });
}

async function overwrittenPaths(repository: Repository, changes: Change[]): Promise<string[]> {
  const { index, files } = await findObstacles(repository, changes);
  const paths = new Set([...index.values(), ...files.values()].flat());
  return [...paths].map((path) => posix.relative(`/${repository.prefix}`, `/${path}`) || ".").sort();
}

/** Compares and swaps. False if the branch is no longer where it was. */
async function moveHead(repository: Repository, { from, to }: Landing): Promise<boolean> {
  const { exitCode, stderr } = await tryGit(repository, ["update-ref", "-m", "lha", "HEAD", to, from ?? ""]);
  if (exitCode === 0) return true;
  const tip = await resolveCommit(repository, "HEAD");
  if (tip !== from) return tip === to;
  clearJournal(repository);
  throw new Error(`git could not move the branch: ${stderr}`);
}

/** Brings up to date what the branch holds of the landing, around whatever the user has changed since. */
async function catchUp(repository: Repository, { from, to, indexOnly }: Landing): Promise<void> {
  const tip = await resolveCommit(repository, "HEAD");
  if (!tip) return;
  const superseded = new Set((await listChanges(repository, to, tip)).map(({ path }) => path));
  const changes = (await listChanges(repository, from, to)).filter(({ path }) => !superseded.has(path));
  const obstacles = await findObstacles(repository, changes);
  const index = changes.filter(({ path }) => indexOnly || !obstacles.index.has(path));
  const files = index.filter(({ path }) => !indexOnly && !obstacles.files.has(path));
  await withScratch(repository, async (scratch) => (await prepareUpdate(repository, { index, files }, scratch))());
}

function headRef({ gitDir }: Repository): string {
  return /^ref: (.+)/.exec(readFileSync(join(gitDir, "HEAD"), "utf8"))?.[1] ?? "HEAD";
}

function refLocks({ gitDir, commonDir }: Repository, ref: string): string[] {
  return [join(gitDir, "HEAD.lock"), ...(ref === "HEAD" ? [] : [join(commonDir, `${ref}.lock`)])];
}
