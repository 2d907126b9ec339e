import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, LhaError } from "../platform/errors.ts";
import { readJournal } from "./journal.ts";
import type { Repository } from "./repository.ts";

/** How long a git command of the user's, or of their editor, may keep lha waiting. */
const PATIENCE_MS = 10_000;
/** How long a git that outlived a killed lha gets to finish. */
const GRACE_MS = 2000;

/**
 * Holds git's own lock on the index, so that nobody commits a landing that is half done.
 * The lock file is signed, which tells it from a user's if lha is killed.
 */
export async function withIndexLock<T>(repository: Repository, work: () => Promise<T>): Promise<T> {
  const lock = indexLock(repository);
  if (!(await eventually(() => tryCreate(lock, signature(repository)), PATIENCE_MS))) throw heldByUser(lock);
  // An lha that is told to stop may not get to the end. Only a landing that is half done keeps the user's git waiting.
  const onExit = (): void => void (readJournal(repository) ?? removeOwnIndexLock(repository));
  process.once("exit", onExit);
  try {
    return await work();
  } finally {
    process.off("exit", onExit);
    removeOwnIndexLock(repository);
  }
}

/** Safe under the landing lock, since no other lha of this project can be using it then. */
export function removeOwnIndexLock(repository: Repository): void {
  const lock = indexLock(repository);
  if (contentOf(lock) === signature(repository)) rmSync(lock, { force: true });
}

/**
 * Removes the locks of a ref update that was killed. git leaves them empty, or holding the new commit.
 * Without `commit` any content will do, which is for refs that only lha writes.
 */
export async function removeOwnRefLocks(locks: string[], commit?: string): Promise<void> {
  const isOwn = (content: string | undefined): boolean =>
    content !== undefined && (!commit || content === "" || content === commit);
  const own = (): string[] => locks.filter((lock) => isOwn(contentOf(lock)?.trim()));
  if (await eventually(() => own().length === 0, GRACE_MS)) return;
  for (const lock of own()) rmSync(lock, { force: true });
}

/** Waits for the user's git to let go of `locks`. */
export async function awaitRefLocks(locks: string[]): Promise<void> {
  const held = (): string | undefined => locks.find((lock) => existsSync(lock));
  if (!(await eventually(() => !held(), PATIENCE_MS))) throw heldByUser(held() ?? "");
}

function indexLock({ gitDir }: Repository): string {
  return join(gitDir, "index.lock");
}

function signature({ prefix }: Repository): string {
  return `lha is landing a commit for ./${prefix}. If it was killed, the next lha command there finishes the job.\n`;
}

/** A hard link makes the file and its text appear in one step. */
function tryCreate(lock: string, text: string): boolean {
  const draft = `${lock}.lha-${process.pid}`;
  try {
    writeFileSync(draft, text);
    try {
      linkSync(draft, lock);
    } catch (error) {
      if (!["EPERM", "ENOTSUP", "ENOSYS"].includes(codeOf(error) ?? "")) throw error;
      writeFileSync(lock, text, { flag: "wx" }); // The file system has no hard links.
    }
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

function contentOf(lock: string): string | undefined {
  try {
    return readFileSync(lock, "utf8");
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

async function eventually(holds: () => boolean, limitMs: number): Promise<boolean> {
  const deadline = performance.now() + limitMs;
  while (!holds()) {
    if (performance.now() > deadline) return false;
    await sleep(25);
  }
  return true;
}

function heldByUser(lock: string): LhaError {
  return new LhaError(
    `another git command holds ${lock}`,
    "Nothing was lost. Let it finish, or delete that file if no git is running. Then run lha again.",
  );
}
