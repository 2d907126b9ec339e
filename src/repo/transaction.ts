import { LhaError } from "../platform/errors.ts";
import { resolveCommit } from "../platform/git.ts";
import { oneLine, plural } from "../platform/text.ts";
import { FILES } from "../project/layout.ts";
import { adopt, advance } from "./advance.ts";
import { buildCommit, commitFiles, type NewCommit } from "./commits.ts";
import { commitExistingFiles } from "./first-commit.ts";
import { withLandingLock } from "./landing-lock.ts";
import type { Repository } from "./repository.ts";
import { assertStateReadable, findStateEdits, readPlanIfAny } from "./user-edits.ts";

/** How often lha starts over because the user commits or saves at the same moment. */
const ROUNDS = 8;

/**
 * Runs `work` under the landing lock, with the folder's state files valid, in lha's form and equal to those of `tip`.
 * `tip` is undefined on a branch with no commit.
 */
export function withBranch<T>(repository: Repository, work: (tip: string | undefined) => Promise<T>): Promise<T> {
  return withLandingLock(repository, async () => work(await settleState(repository)));
}

/** Lands one commit of state files and gives its id. `build` reads them, and is called again if they changed. */
export async function commitState(
  repository: Repository,
  build: () => Pick<NewCommit, "changes" | "message" | "session">,
): Promise<string> {
  let obstacles: string[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const { commit, result } = await withBranch(repository, async (tip) => {
      const commit = await buildCommit(repository, { ...build(), parent: tip });
      return { commit, result: await advance(repository, tip, commit) };
    });
    if (result.kind === "landed") return commit;
    obstacles = result.kind === "overwrites" ? result.paths : [];
  }
  throw cannotCommit(obstacles);
}

/** Commits the user's edits, then converts a foreign plan. Gives the tip after that. */
async function settleState(repository: Repository): Promise<string | undefined> {
  let obstacles: string[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const tip = await resolveCommit(repository, "HEAD");
    const edits = await findStateEdits(repository, tip);
    const plan = readPlanIfAny(repository.dir);
    if (edits.length === 0 && !plan?.converted) return tip;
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
