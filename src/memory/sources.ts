import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { readUserText } from "../platform/files.ts";
import type { Commit } from "../platform/git-log.ts";
import { maskSecrets } from "../platform/secrets.ts";
import type { Settings } from "../platform/settings.ts";
import { clip } from "../platform/text.ts";
import type { Config } from "../project/config.ts";
import { FILES } from "../project/layout.ts";
import { readPlan } from "../project/plan/plan.ts";
import { readRecords, type SessionRecord, tellsSomething } from "../project/records.ts";
import { checkoutIdentity } from "./checkout.ts";
import { CURATED_FILE, CURATING, type Curated, projectIdentity, readCurated } from "./curated.ts";
import { digest } from "./digest.ts";
import { groupDuplicates } from "./duplicates.ts";
import { advice, type EntryOrigin, type MemoryEntry, tidy } from "./entries.ts";
import { Keywords } from "./keywords.ts";
import { readLostFiles } from "./outdated.ts";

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
  lostFiles: Set<string>;
}

/** The log that a quickstart project keeps. */
const PROGRESS_FILE = "claude-progress.txt";
const PROGRESS_ENTRY_BYTES = 800;
/** Of a long history that lha joins, older commits are not worth the minutes of embedding. */
const MAX_COMMITS = 2000;

export async function readSources(dir: string, config: Config, settings: Settings): Promise<Sources> {
  // Memory also serves a folder with no repository, or no commit yet.
  const [commits, lostFiles] = await Promise.all([
    readCommits(dir, settings).catch(() => []),
    readLostFiles({ dir, env: settings.env }, MAX_COMMITS).catch(() => new Set<string>()),
  ]);
  const records = readRecords(dir);
  const curated = readCurated(dir);
  const entries = entriesOf(dir, records, commits, curated).map((entry) => ({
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
    lostFiles,
  };
}

/** Changes when a record, a note or the config does. Cheap enough to ask before every recall. */
export function sourcesVersion(dir: string): string {
  const changed = (path: string): unknown => orElse(0, () => statSync(join(dir, path)).ctimeMs);
  return [FILES.records, FILES.config, CURATED_FILE].map(changed).join();
}

/** Newest first. */
async function readCommits(dir: string, { env }: Settings): Promise<Commit[]> {
  const { readLog } = await import("../platform/git-log.ts");
  return readLog({ dir, env }, "HEAD", MAX_COMMITS);
}

/** A project's entries, in the order in which they are worth indexing: advice first, and the newest first. */
function entriesOf(dir: string, records: SessionRecord[], commits: Commit[], curated: Curated): MemoryEntry[] {
  const progress = orElse("", () => readUserText(join(dir, PROGRESS_FILE), 20e6) ?? "");
  const features = orElse([], () => readPlan(dir).features);
  const descriptions = new Map(features.map(({ id, description }) => [id, description]));
  const commitOf = new Map(commits.toReversed().map(({ session, hash }) => [session, hash]));
  const recordOf = new Map(records.map((record) => [record.id, record]));
  const newestFirst = records.toReversed();
  const origin = ({ id, feature }: SessionRecord): EntryOrigin => ({ feature, commit: commitOf.get(id) });
  const lessons = newestFirst.flatMap((record) => record.lessons.map((text) => advice("lesson", text, origin(record))));
  const notes = curated.notes.toReversed().map(({ text, feature }) => advice("note", text, { feature }));
  const history = [
    ...newestFirst.flatMap((record) => sessionEntry(record, origin(record), descriptions) ?? []),
    ...progressEntries(progress),
    ...commits.flatMap((commit) => commitEntry(commit, recordOf.get(commit.session ?? "")) ?? []),
  ];
  const forgotten = new Set(curated.forgotten);
  // A lesson that is learnt again stands in its newest wording; once forgotten, it stays so in any wording.
  const merged = groupDuplicates(lessons).filter((group) => !group.some(({ id }) => forgotten.has(id)));
  const entries = [...notes, ...merged.flatMap((group) => group.slice(0, 1)), ...history];
  const kept = entries.filter(({ id, text }) => text !== "" && !forgotten.has(id));
  return [...new Map(kept.map((entry) => [entry.id, entry])).values()];
}

function sessionEntry(
  record: SessionRecord,
  origin: EntryOrigin,
  descriptions: Map<string, string>,
): MemoryEntry | undefined {
  if (!tellsSomething(record)) return undefined;
  const kind = record.outcome === "failed" ? "failure" : "summary";
  const said = [...new Set([record.question, record.reflection, record.summary])].filter(Boolean).join("\n");
  const description = descriptions.get(record.feature ?? "");
  // "Added the route and a test" can be found only by what it was for.
  const text = said && description && !said.includes(description) ? `${clip(description, 300)}: ${said}` : said;
  return { id: digest("session", record.id), kind, ...origin, text: tidy(text) };
}

function commitEntry(commit: Commit, record: SessionRecord | undefined): MemoryEntry | undefined {
  if (Object.values(CURATING).some((subject) => commit.subject.includes(subject))) return undefined;
  if (record && record.outcome !== "passed" && record.outcome !== "done") return undefined;
  // What a session's commit repeats from its record is an entry already.
  const repeated = record ? [record.summary, ...record.lessons] : [];
  const withoutTrailers = commit.body.replace(/^(Lha-\w+|\w+(-\w+)*-[bB]y|Change-Id): .*$/gm, "");
  const text = `${commit.subject}\n${repeated.reduce((rest, said) => rest.replace(said, ""), withoutTrailers).trim()}`;
  return {
    id: digest("commit", commit.hash),
    kind: "commit",
    feature: record?.feature,
    commit: commit.hash,
    text: tidy(text),
  };
}

/** The log is cut from its start, so what is appended later leaves the earlier entries as they were. */
function progressEntries(progress: string): MemoryEntry[] {
  const pieces = progress.replace(/\r\n?/g, "\n").replace(/^[-=_*#\s]{4,}$/gm, "");
  const texts: string[] = [];
  for (const paragraph of pieces.split(/\n\s*\n/)) {
    // A heading stays with what follows it.
    if (/\n.|.{60}/.test(texts.at(-1)?.trim() ?? "\n.") || texts.length === 0) texts.push("");
    for (const line of paragraph.match(/.{1,600}(?=\s|$)|.{1,600}/gu) ?? []) {
      if (Buffer.byteLength(texts.at(-1) + line) > PROGRESS_ENTRY_BYTES) texts.push("");
      texts[texts.length - 1] += `${line}\n`;
    }
  }
  return texts.reverse().map((text) => ({ id: digest("progress", tidy(text)), kind: "summary", text: tidy(text) }));
}

/** For what memory can do without. A broken plan is reported by the commands that need it. */
function orElse<T>(fallback: T, read: () => T): T {
  try {
    return read();
  } catch {
    return fallback;
  }
}
