import { join, relative } from "node:path";
import { type Change, diffTrees, git, PLAIN_DIFF } from "../../platform/git.ts";
import { type FileChanges, STATE_PATHS } from "../../project/layout.ts";
import type { SessionRecord } from "../../project/records.ts";
import type { Checkout } from "../../workspace/checkout.ts";

/** Work that has passed the gate. It is all that a landing needs from a session, and it is plain data. */
export interface Candidate {
  /** The commit that it was verified on top of. */
  base: string;
  /** One commit on `base` that holds only code. There is none if only a feature's state changes. */
  commit?: string;
  /** New and amended checks and flows. */
  files: FileChanges;
  /** Whether every passing feature's check was seen to pass on it. */
  complete: boolean;
  /** What the gate adds to the session's record. */
  findings: Pick<SessionRecord, "verdict" | "amendments" | "timing">;
}

/** The files of a checkout as one commit, with what was left out of it. */
export interface Snapshot extends Awaited<ReturnType<Checkout["snapshot"]>> {
  checkout: Checkout;
  /** The base, or git's empty tree where there is none. */
  against: string;
  changes: Change[];
}

/** State files, and the `frozen` paths (from the repository's root), stay as they are in `base`. */
export async function takeSnapshot(
  checkout: Checkout,
  base: string | undefined,
  frozen: readonly string[] = [],
): Promise<Snapshot> {
  const fromProject = frozen.map((path) => relative(checkout.dir, join(checkout.repo.dir, path)));
  const snapshot = await checkout.snapshot(base, [...STATE_PATHS, ...fromProject]);
  const against = base ?? (await git(checkout.repo, ["hash-object", "-t", "tree", "--stdin"]));
  return { ...snapshot, checkout, against, changes: await diffTrees(checkout.repo, against, snapshot.commit) };
}

export function diffOf(
  { checkout, against, commit }: Snapshot,
  options: string[],
  paths: string[] = [],
): Promise<string> {
  return git(checkout.repo, ["diff-tree", "-r", ...PLAIN_DIFF, ...options, against, commit, "--", ...paths]);
}
