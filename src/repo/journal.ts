import { rmSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { readUserText } from "../platform/files.ts";
import { formatJson, parseVersioned } from "../platform/json.ts";
import { FILES } from "../project/layout.ts";
import type { Repository } from "./repository.ts";

const JOURNAL = `${FILES.local}/landing.json`;
const JOURNAL_FORMAT = 1;

const commit = z.string().regex(/^[0-9a-f]{40,64}$/);

const moveSchema = z.object({
  /** `refs/heads/NAME`, or `HEAD` while it is detached. */
  ref: z.string(),
  from: commit.optional(),
  to: commit,
  /** The commit was made of the user's own files, so only the index has to follow. */
  indexOnly: z.boolean(),
  /** The branch is not checked out, so nothing has to follow. */
  refOnly: z.boolean().optional(),
});

/** A move of the user's branch. It is on disk from before the ref moves until the index and the files have followed. */
export type BranchMove = z.infer<typeof moveSchema>;

export function writeJournal({ dir }: Repository, landing: BranchMove): void {
  writeFileAtomic.sync(join(dir, JOURNAL), formatJson({ format: JOURNAL_FORMAT, ...landing }));
}

export function readJournal({ dir }: Repository): BranchMove | undefined {
  const text = readUserText(join(dir, JOURNAL), 1e6, JOURNAL);
  return text === undefined ? undefined : parseVersioned({ name: JOURNAL, text }, moveSchema, JOURNAL_FORMAT);
}

export function clearJournal({ dir }: Repository): void {
  rmSync(join(dir, JOURNAL), { force: true });
}
