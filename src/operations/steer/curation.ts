import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { Curation } from "../../memory/curated.ts";
import { tryGit } from "../../platform/git.ts";
import type { Env } from "../../platform/settings.ts";
import { openRepository } from "../../repo/repository.ts";
import { commitState } from "../../repo/transaction.ts";

/** Commits a person's change to memory, or only writes it where there is no repository. */
export async function saveCuration(dir: string, env: Env, build: () => Curation): Promise<void> {
  if ((await tryGit({ dir, env }, ["rev-parse", "--git-dir"])).exitCode === 0) {
    await commitState(await openRepository(dir, env), build);
    return;
  }
  for (const [path, content] of Object.entries(build().changes)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    await writeFileAtomic(join(dir, path), content ?? "");
  }
}
