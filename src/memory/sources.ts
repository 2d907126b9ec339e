import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { readUserText } from "../platform/files.ts";
import type { Commit } from "../platform/git-log.ts";
import { maskSecrets } from "../platform/secrets.ts";
import type { Settings } from "../platform/settings.ts";
import type { Config } from "../project/config.ts";
import { FILES } from "../project/layout.ts";
import { readPlan } from "../project/plan/plan.ts";
import { readRecords, type SessionRecord } from "../project/records.ts";
import { CURATED_FILE, projectIdentity, readCurated } from "./curated.ts";
import { entriesOf, type MemoryEntry } from "./entries.ts";
import { checkoutIdentity } from "./health.ts";
import { Keywords } from "./keywords.ts";

/** What the project's files and history hold now. The index is only ever a copy of this. */
export interface Sources {
  name: string;
  config: Config;
  /** The project's identity, and that of this checkout of it. */
  owner: string;
  writer: string;
  records: SessionRecord[];
  /** By id, in the order in which they are worth indexing. */
  entries: Map<string, MemoryEntry>;
  forgotten: Set<string>;
  keywords: Keywords;
}

const PROGRESS_FILE = "claude-progress.txt";
/** Of a long history that lha joins, older commits are not worth the minutes of embedding. */
const MAX_COMMITS = 2000;

export async function readSources(dir: string, config: Config, settings: Settings): Promise<Sources> {
  const commits = await readCommits(dir, settings);
  const records = readRecords(dir);
  const curated = readCurated(dir);
  const progress = orElse("", () => readUserText(join(dir, PROGRESS_FILE), 20e6) ?? "");
  const features = orElse([], () => readPlan(dir).features);
  const descriptions = new Map(features.map(({ id, description }) => [id, description]));
  const entries = entriesOf({ records, commits, curated, progress, descriptions }).map((entry) => ({
    ...entry,
    text: maskSecrets(entry.text, settings.secrets),
  }));
  const writer = checkoutIdentity(dir);
  return {
    name: config.name ?? basename(dir),
    config,
    owner: projectIdentity(curated, records) ?? writer,
    writer,
    records,
    entries: new Map(entries.map((entry) => [entry.id, entry])),
    forgotten: new Set(curated.forgotten),
    keywords: new Keywords(entries),
  };
}

/** Changes when a record, a note or the config does. Cheap enough to ask before every recall. */
export function sourcesVersion(dir: string): string {
  const changed = (path: string): unknown => orElse(0, () => statSync(join(dir, path)).ctimeMs);
  return [FILES.records, FILES.config, CURATED_FILE].map(changed).join();
}

async function readCommits(dir: string, { env }: Settings): Promise<Commit[]> {
  const { readLog } = await import("../platform/git-log.ts");
  // Memory also serves a folder with no repository, or no commit yet.
  return readLog({ dir, env }, "HEAD", MAX_COMMITS).catch(() => []);
}

/** For what memory can do without. A broken plan is reported by the commands that need it. */
function orElse<T>(fallback: T, read: () => T): T {
  try {
    return read();
  } catch {
    return fallback;
  }
}
