import { git, type ProjectRepo, type Repo, tryGit } from "../platform/git.ts";
import { type Commit, readLog } from "../platform/git-log.ts";
import { FILES, idOfFile, recordPath } from "../project/layout.ts";
import type { SessionRecord } from "../project/records.ts";
import { findBranch } from "./refs.ts";

const MAX_COMMITS = 20_000;

export type NamedCommit = Pick<Commit, "hash" | "subject">;

/** Work that waits on a branch. */
export interface WaitingWork {
  /** The commit at which it leaves the user's own work. */
  fork: string;
  head: string;
  /** The commit of its session's record, which lies right beneath lha's own. */
  recorded?: string;
}

/** The commit that brought each record to `tip`, by the record's id. A landing's has its code too. */
export async function commitsOfRecords(
  repo: Repo,
  tip: string,
  records: readonly SessionRecord[],
): Promise<Map<string, NamedCommit>> {
  const commits = new Map<string, NamedCommit>();
  for (const { session, hash, subject } of await readLog(repo, tip, MAX_COMMITS)) {
    // A session that paused has several commits, and the newest holds its work.
    if (session && !commits.has(session)) commits.set(session, { hash, subject });
  }
  const squashed = new Set(
    records.flatMap((record) => (isArrival(record) && !commits.has(record.id) ? record.id : [])),
  );
  if (squashed.size === 0) return commits;

  // A squash may drop the trailer, but not the record.
  const options = ["--no-merges", "--no-renames", "--no-show-signature", "--diff-filter=A", "--name-only"];
  const log = await git(repo, ["log", ...options, "--format=%x00%H %s", tip, "--", FILES.records]);
  for (const [line = "", ...paths] of log.split("\0").map((entry) => entry.split("\n"))) {
    const [, hash = "", subject = ""] = /^(\w+) (.*)$/s.exec(line) ?? [];
    for (const id of paths.flatMap((path) => idOfFile(path.split("/").at(-1) ?? "") ?? [])) {
      if (squashed.delete(id)) commits.set(id, { hash, subject });
    }
  }
  return commits;
}

/** Whether a record says that work which waited on a branch has landed. */
export function isArrival({ kind, outcome }: SessionRecord): boolean {
  return kind === "decision" && (outcome === "passed" || outcome === "done");
}

/** The commit of an arrival on its own branch, if that is still there. A squash may have joined other work to it. */
export async function findUnsquashed(repo: Repo, { id, branch = "" }: SessionRecord): Promise<string | undefined> {
  const head = await findBranch(repo, branch);
  return head && commitOfRecord(repo, head, id);
}

/** The records of the landings that make up a feature as it is now, oldest first. */
export function landingsOf(history: readonly SessionRecord[]): SessionRecord[] {
  const undone = history.findLastIndex(({ outcome }) => outcome === "undone");
  return history.slice(undone + 1).filter(({ outcome }) => outcome === "passed");
}

/** The work that `record` left waiting: up to the commit `until`, or else all that is on its branch. */
export async function findWaitingWork(
  repo: ProjectRepo,
  { id, branch = "" }: SessionRecord,
  tip: string,
  until?: string,
): Promise<WaitingWork | undefined> {
  const head = until ?? (await findBranch(repo, branch));
  if (!head) return undefined;
  // If the user has rewritten their branch since, the commits that they dropped lie beneath that of the record.
  const found = await commitOfRecord(repo, head, id);
  // The one commit of a pull request has both the record and the work.
  const recorded = found === head ? undefined : found;
  const { exitCode, stdout } = await tryGit(repo, ["merge-base", head, tip, ...(recorded ? [recorded] : [])]);
  return exitCode === 0 ? { fork: stdout, head, recorded } : undefined;
}

async function commitOfRecord(repo: Repo, head: string, id: string): Promise<string | undefined> {
  return (
    (await tryGit(repo, ["rev-list", "--max-count=1", head, "--", `:(literal)${recordPath(id)}`])).stdout || undefined
  );
}
