import { changedPaths, git, resolveCommit } from "../../platform/git.ts";
import { FILES, type FileChanges } from "../../project/layout.ts";
import type { SessionRecord } from "../../project/records.ts";
import { buildCommit } from "../../repo/commits.ts";
import { findBranch } from "../../repo/refs.ts";
import { type Repository, uncommittedPaths } from "../../repo/repository.ts";
import type { Job, Outcome } from "../job.ts";
import type { Session } from "../session.ts";
import { land } from "./land.ts";
import { landRecord } from "./unfinished.ts";

/** Work that waited for the user's edits, and that they no longer stand in the way of. */
export async function findLandable(
  repository: Repository,
  waiting: readonly SessionRecord[],
): Promise<SessionRecord | undefined> {
  for (const record of waiting.filter(({ waits_for }) => waits_for === "edits")) {
    const commit = await findBranch(repository, record.branch ?? "");
    const [edited, changed] = await Promise.all([
      uncommittedPaths(repository),
      commit ? changedPaths(repository, `${commit}^`, commit) : [],
    ]);
    const overlaps = (path: string): boolean =>
      edited.some((edit) => edit === path || (edit.endsWith("/") && path.startsWith(edit)));
    if (!changed.some(overlaps)) return record;
  }
  return undefined;
}

/** Lands what waits on a branch, with no model. If it no longer fits, its feature is open again, at no attempt's cost. */
export async function landWaiting(session: Session): Promise<Outcome> {
  const { repository } = session.services;
  const { branch, summary } = session.job.waiting as NonNullable<Job["waiting"]>;
  const reopen = async (why: string): Promise<Outcome> => {
    const message = `The verified work on ${branch} cannot land, so its task is open again. ${why}`;
    await landRecord(session, `Reopen ${session.job.feature?.id ?? "waiting work"}`, () => ({
      outcome: "conflict",
      summary: message,
      branch,
    }));
    return { kind: "conflict", message };
  };
  const commit = await findBranch(repository, branch);
  const base = commit && (await resolveCommit(repository, `${commit}^`));
  if (!commit || !base) return reopen("The branch is gone.");

  const files: FileChanges = {};
  for (const path of await changedPaths(repository, base, commit)) {
    if (![FILES.checks, FILES.flows].some((folder) => path.startsWith(`${folder}/`))) continue;
    files[path] = `${await git(repository, ["cat-file", "blob", `${commit}:./${path}`])}\n`;
  }
  // Without the branch's state files, which could conflict with newer ones.
  const code = await buildCommit(repository, { parent: base, code: commit, changes: {}, message: branch });
  const candidate = { base, commit: code, files, complete: false, findings: {} };
  const landing = await land(session, { candidate, summary, lessons: [], added: [] });
  return landing.kind === "moved" ? reopen(landing.reason) : landing;
}
