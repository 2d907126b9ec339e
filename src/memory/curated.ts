import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { z } from "zod";
import { LhaError } from "../platform/errors.ts";
import { readUserText } from "../platform/files.ts";
import { formatJson, parseVersioned } from "../platform/json.ts";
import { maskSecrets } from "../platform/secrets.ts";
import type { FileChanges } from "../project/layout.ts";
import { readRecords, type SessionRecord } from "../project/records.ts";
import { digest, isDigest } from "./digest.ts";
import { advice, MAX_ENTRY_BYTES, type MemoryEntry } from "./entries.ts";

export const CURATED_FILE = ".lha/memory.json";
/** The subjects of the commits that change that file. They are no memories themselves. */
export const CURATING = { add: "Add a note to memory", forget: "Forget an entry of memory" } as const;

const FORMAT = 1;
const id = z.string().refine(isDigest, "expected 12 hexadecimal digits");

const curatedSchema = z.looseObject({
  format: z.literal(FORMAT).default(FORMAT),
  /** The project's identity, which must not change once it has notes to share. */
  project: id.optional(),
  notes: z.array(z.looseObject({ text: z.string(), feature: z.string().optional() })).default([]),
  /** Ids of entries that are never recalled here, nor shared from here. */
  forgotten: z.array(id).default([]),
});

/** What a person added to memory or took out of it. It is committed, so it outlives any index. */
export type Curated = z.infer<typeof curatedSchema>;

/** A change to the project's files, with its commit message. The message quotes nothing, or git would remember it. */
export interface Curation {
  changes: FileChanges;
  message: string;
}

export function readCurated(projectDir: string): Curated {
  const source = { name: CURATED_FILE, text: readUserText(join(projectDir, CURATED_FILE), 20e6, CURATED_FILE) ?? "{}" };
  return parseVersioned(source, curatedSchema, FORMAT);
}

/**
 * What makes a project the same one in every clone, shallow or not, whatever its folder is called: its first session.
 * Undefined until it has a session or a note, and so anything to share.
 */
export function projectIdentity(curated: Curated, [first]: SessionRecord[]): string | undefined {
  return curated.project ?? (first && digest("project", first.id, first.started));
}

/** A person's text as an entry, with secrets masked. */
export function noteOf(text: string, feature: string | undefined, secrets: readonly string[]): MemoryEntry {
  const masked = maskSecrets(text, secrets);
  if (Buffer.byteLength(masked.trim()) > MAX_ENTRY_BYTES) {
    throw new LhaError(
      `the note has ${Buffer.byteLength(masked)} bytes, and the limit is ${MAX_ENTRY_BYTES}`,
      "Nothing was changed. Split it into notes of one fact each, which are also easier to find.",
    );
  }
  const note = advice("note", masked, { feature });
  if (note.text === "") throw new LhaError("the note is empty", 'Give its text: lha memory add "what to remember"');
  return note;
}

/** Undefined if the project has that note already. */
export function remembering(projectDir: string, note: MemoryEntry): Curation | undefined {
  const curated = readCurated(projectDir);
  const others = curated.notes.filter(({ text }) => advice("note", text).id !== note.id);
  if (others.length < curated.notes.length && !curated.forgotten.includes(note.id)) return undefined;
  const notes = [...others, { text: note.text, feature: note.feature }];
  const forgotten = curated.forgotten.filter((id) => id !== note.id);
  return curation(projectDir, { ...curated, notes, forgotten }, CURATING.add);
}

/** A note is deleted. Records and commits are history and stay, so their entries are only listed as forgotten. */
export function forgetting(projectDir: string, ids: readonly string[]): Curation {
  const curated = readCurated(projectDir);
  const notes = curated.notes.filter(({ text }) => !ids.includes(advice("note", text).id));
  const forgotten = [...new Set([...curated.forgotten, ...ids])].sort();
  return curation(projectDir, { ...curated, notes, forgotten }, CURATING.forget);
}

function curation(projectDir: string, curated: Curated, message: string): Curation {
  const project = projectIdentity(curated, readRecords(projectDir)) ?? digest(randomUUID());
  const { format, project: _, ...rest } = curated;
  return { changes: { [CURATED_FILE]: formatJson({ format, project, ...rest }) }, message };
}
