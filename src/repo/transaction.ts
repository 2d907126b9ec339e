import { AsyncLocalStorage } from "node:async_hooks";
import { join } from "node:path";
import { LhaError } from "../platform/errors.ts";
import { withLock } from "../platform/lock.ts";
import { oneLine, plural } from "../platform/text.ts";
import { FILES } from "../project/layout.ts";
import { adopt, advance, recover } from "./advance.ts";
import { findTip, isCheckedOut } from "./branch.ts";
import { buildCommit, commitFiles, type NewCommit } from "./commits.ts";
import { assertRealFolders, assertSettled, localFolder, type Repository, sweepScratch } from "./repository.ts";
import { assertNotSparse } from "./unseen.ts";
import { assertStateReadable, findCode, findStateEdits, readPlanIfAny } from "./user-edits.ts";

/** How often lha starts over because the user commits or saves at the same moment. */
const ROUNDS = 8;

const holder = new AsyncLocalStorage<{ dir: string | undefined }>();

type StateCommit = Pick<NewCommit, "changes" | "message" | "session">;

/**
 * Runs `work` under the landing lock. If the branch is checked out, the folder's state files are valid, in lha's form
 * and equal to those of `tip`. `tip` is undefined on a branch with no commit.
 */
export function withBranch<T>(repository: Repository, work: (tip: string | undefined) => Promise<T>): Promise<T> {
  const isNested = holder.getStore()?.dir === repository.dir;
  return withLandingLock(repository, async () => {
    if (!isNested) await repository.origin?.pull();
    return work(await settleState(repository));
  });
}

/** Lands one commit of state files and gives its id. `build` reads them, and is called again if they changed. */
export async function commitState(
  repository: Repository,
  build: (tip: string | undefined) => StateCommit | Promise<StateCommit>,
): Promise<string> {
  let obstacles: string[] = [];
  // On a remote, each lost round is another worker's landing.
  for (let round = 0; round < ROUNDS || repository.origin; round++) {
    const { commit, result } = await withBranch(repository, async (tip) => {
      const commit = await buildCommit(repository, { ...(await build(tip)), parent: tip });
      return { commit, result: await advance(repository, tip, commit) };
    });
    if (result.kind === "landed") return commit;
    obstacles = result.kind === "overwrites" ? result.paths : [];
  }
  throw cannotCommit(obstacles);
}

/** On a branch with no commit, commits the files in the project's folder, so that a session can see them. */
export function commitExistingFiles(repository: Repository): Promise<void> {
  return withLandingLock(repository, async () => {
    if (await findTip(repository)) return;
    assertStateReadable(repository.dir);
    const paths = new Set([...(await findStateEdits(repository, undefined)), ...(await findCode(repository))]);
    if (paths.size === 0) return;
    await adopt(repository, undefined, await commitFiles(repository, undefined, [...paths], "Add the existing files"));
  });
}

/** Commits the user's edits, then converts a foreign plan. Gives the tip after that. */
async function settleState(repository: Repository): Promise<string | undefined> {
  let obstacles: string[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const tip = await findTip(repository);
    if (!isCheckedOut(repository)) return tip;
    const edits = await findStateEdits(repository, tip);
    const plan = readPlanIfAny(repository.dir);
    if (edits.length === 0 && !plan?.converted) return tip;
    await assertNotSparse(repository, edits);
    assertStateReadable(repository.dir);
    if (!tip) {
      await commitExistingFiles(repository);
    } else if (edits.length > 0) {
      await adopt(repository, tip, await commitFiles(repository, tip, edits, describeEdits(repository, edits)));
    } else if (plan) {
      const conversion = { changes: { [FILES.plan]: plan.text }, message: `Convert ${FILES.plan} to lha's form` };
      const result = await advance(repository, tip, await buildCommit(repository, { ...conversion, parent: tip }));
      obstacles = result.kind === "overwrites" ? result.paths : [];
    }
  }
  throw cannotCommit(obstacles);
}

function describeEdits({ prefix }: Repository, paths: string[]): string {
  const names = paths.map((path) => oneLine(path.slice(prefix.length)));
  return `Save edits to ${names.length <= 2 ? names.join(" and ") : plural(names.length, "project file")}`;
}

function cannotCommit(obstacles: string[]): LhaError {
  if (obstacles.length === 0) {
    return new LhaError("the branch or the project's files keep changing", "Stop what changes them, and try again.");
  }
  return new LhaError(
    `lha has to write over your uncommitted changes to ${obstacles.join(", ")}`,
    "They were left alone. Commit or unstage them (see `git status`), and try again.",
  );
}

/** Runs `work` as the only one that moves the branch, after mending what a killed holder left. Calls may nest. */
async function withLandingLock<T>(repository: Repository, work: () => Promise<T>): Promise<T> {
  if (holder.getStore()?.dir === repository.dir) return work();
  assertRealFolders(repository.dir);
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
