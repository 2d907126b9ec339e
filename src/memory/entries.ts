import type { Commit } from "../platform/git-log.ts";
import { clip, printable } from "../platform/text.ts";
import { type SessionRecord, tellsSomething } from "../project/records.ts";
import { CURATING, type Curated } from "./curated.ts";
import { digest } from "./digest.ts";
import { groupDuplicates } from "./duplicates.ts";

/** One thing that can be recalled. */
export interface MemoryEntry {
  /** The same in every clone, and for a lesson or note also in every project. */
  id: string;
  kind: "lesson" | "summary" | "failure" | "commit" | "note";
  feature?: string;
  commit?: string;
  text: string;
}

/** What a project's entries are made from. */
export interface Material {
  records: SessionRecord[];
  /** Newest first. */
  commits: Commit[];
  curated: Curated;
  /** The text of claude-progress.txt, which a quickstart project keeps. */
  progress: string;
  /** Of the features, by id. */
  descriptions: Map<string, string>;
}

export const MAX_ENTRY_BYTES = 2000;
const PROGRESS_ENTRY_BYTES = 800;

/** A project's entries, in the order in which they are worth indexing: advice first, and the newest first. */
export function entriesOf({ records, commits, curated, progress, descriptions }: Material): MemoryEntry[] {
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

/** Lessons and notes hold beyond their project; the rest is its history. */
export function isAdvice({ kind }: Pick<MemoryEntry, "kind">): boolean {
  return kind === "lesson" || kind === "note";
}

type EntryOrigin = Pick<MemoryEntry, "feature" | "commit">;

export function advice(kind: "lesson" | "note", text: string, origin: EntryOrigin = {}): MemoryEntry {
  const tidied = tidy(text);
  return { id: digest(kind, tidied.toLowerCase().replace(/\s+/g, " ")), kind, ...origin, text: tidied };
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
  if (Object.values<string>(CURATING).includes(commit.subject)) return undefined;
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

function tidy(text: string): string {
  return clip(printable(text.toWellFormed()).trim(), MAX_ENTRY_BYTES);
}
