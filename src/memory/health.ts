import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { z } from "zod";
import type { Settings } from "../platform/settings.ts";
import { plural } from "../platform/text.ts";
import { type MemoryConfig, readConfig } from "../project/config.ts";
import { type SessionRecord, tellsSomething } from "../project/records.ts";
import { healthFile } from "./checkout.ts";
import { digest } from "./digest.ts";

const healthSchema = z.object({
  format: z.literal(1),
  /** The server and settings that the rest speaks of. */
  setup: z.string(),
  /** Ids of the records that are indexed. */
  indexed: z.array(z.string()),
  /** Why the last attempt fell back to text search, and the fix. */
  problem: z.string().optional(),
  /** Stands for what was last withdrawn from the collections of other embedders. */
  withdrawn: z.string().optional(),
});

/** How memory last fared for one checkout. It lies beside the index, so it goes when that is deleted. */
type Health = z.infer<typeof healthSchema>;

/** Says if memory is degraded or behind. It reads one small file and starts nothing. */
export function memoryWarning(projectDir: string, settings: Settings, records: SessionRecord[]): string | undefined {
  const { problem, indexed } = readHealth(projectDir, settings, readConfig(projectDir).memory);
  if (problem) return problem;
  const known = new Set(indexed);
  const behind = records.filter((record) => tellsSomething(record) && !known.has(record.id)).length;
  if (behind === 0) return undefined;
  return `Memory is behind by ${plural(behind, "session")}. It catches up in the next session, or now with: lha memory reindex`;
}

export function readHealth(projectDir: string, settings: Settings, config: MemoryConfig): Health {
  const setup = digest(settings.milvus?.address, config);
  try {
    const health = healthSchema.parse(JSON.parse(readFileSync(healthFile(projectDir, settings), "utf8")));
    if (health.setup === setup) return health;
  } catch {
    // Nothing is known to be indexed, which is safe to assume.
  }
  return { format: 1, setup, indexed: [] };
}

export function updateHealth(
  projectDir: string,
  settings: Settings,
  config: MemoryConfig,
  change: Partial<Health>,
): void {
  try {
    const file = healthFile(projectDir, settings);
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(`${file}.${process.pid}`, JSON.stringify({ ...readHealth(projectDir, settings, config), ...change }));
    renameSync(`${file}.${process.pid}`, file);
  } catch {
    // With a data folder that cannot be written, `status` says that memory is behind.
  }
}
