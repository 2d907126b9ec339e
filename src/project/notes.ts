import { z } from "zod";
import { formatJson, parseVersioned } from "../platform/json.ts";
import { FILES, type FileChanges, type ProjectFiles, readProjectText } from "./layout.ts";

const NOTES_FORMAT = 1;

/** Words of the user that every later session is told. */
const noteSchema = z.looseObject({ id: z.int().positive(), text: z.string(), added: z.string().default("") });
export type Note = z.infer<typeof noteSchema>;

const notesSchema = z.object({ format: z.literal(NOTES_FORMAT).optional(), notes: z.array(noteSchema) });

export function readNotes(files: ProjectFiles): Note[] {
  const text = readProjectText(files, FILES.notes, 1e6);
  return text === undefined ? [] : parseVersioned({ name: FILES.notes, text }, notesSchema, NOTES_FORMAT).notes;
}

export function notesChanges(notes: Note[]): FileChanges {
  return { [FILES.notes]: notes.length > 0 ? formatJson({ format: NOTES_FORMAT, notes }) : null };
}
