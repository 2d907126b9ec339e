import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FILES } from "../project/layout.ts";
import type { Repository } from "./repository.ts";

const ABANDONED_AFTER_MS = 3_600_000;

/** The project's `.lha/local/`, made and hidden from git again if a clean-up removed it. */
export function localFolder({ dir }: Repository): string {
  const local = join(dir, FILES.local);
  mkdirSync(local, { recursive: true });
  const ignore = join(local, ".gitignore");
  if (!statSync(ignore, { throwIfNoEntry: false })?.size) writeFileSync(ignore, "*\n");
  return local;
}

/** Lends an empty folder. It is new each time, since a git that outlived a killed lha may still write to an old one. */
export async function withScratch<T>(repository: Repository, work: (folder: string) => Promise<T>): Promise<T> {
  const parent = scratchParent(repository);
  mkdirSync(parent, { recursive: true });
  const folder = mkdtempSync(join(parent, "git-"));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Deletes the folders that killed processes had borrowed. */
export function sweepScratch(repository: Repository): void {
  const parent = scratchParent(repository);
  for (const folder of existsSync(parent) ? readdirSync(parent).map((name) => join(parent, name)) : []) {
    const touched = statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - touched > ABANDONED_AFTER_MS) rmSync(folder, { recursive: true, force: true });
  }
}

function scratchParent(repository: Repository): string {
  return join(localFolder(repository), "staging");
}
