import { AsyncLocalStorage } from "node:async_hooks";
import { join } from "node:path";
import { withLock } from "../platform/lock.ts";
import { recover } from "./advance.ts";
import { localFolder, sweepScratch } from "./local.ts";
import { assertSettled, type Repository } from "./repository.ts";

const holder = new AsyncLocalStorage<{ dir: string | undefined }>();

/** Runs `work` as the only one that moves the branch, after mending what a killed holder left. Calls may nest. */
export async function withLandingLock<T>(repository: Repository, work: () => Promise<T>): Promise<T> {
  if (holder.getStore()?.dir === repository.dir) return work();
  return withLock(join(localFolder(repository), "landing-lock"), async () => {
    assertSettled(repository);
    await recover(repository);
    sweepScratch(repository);
    const held: { dir: string | undefined } = { dir: repository.dir };
    try {
      return await holder.run(held, work);
    } finally {
      held.dir = undefined; // A task that `work` left running no longer holds the lock.
    }
  });
}
