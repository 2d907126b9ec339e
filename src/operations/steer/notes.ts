import { LhaError } from "../../platform/errors.ts";
import { maskSecrets } from "../../platform/secrets.ts";
import type { Settings } from "../../platform/settings.ts";
import { type Note, notesChanges, readNotes } from "../../project/notes.ts";
import { openRepository } from "../../repo/repository.ts";
import { commitState, withBranch } from "../../repo/transaction.ts";

/** Every brief holds every note in full, and a brief has a fixed size. */
const MAX_NOTE_BYTES = 2000;
const MAX_NOTES_BYTES = 3900;

/** Commits a note for all later sessions, with any secret in it masked. The same words are kept only once. */
export async function addNote(dir: string, settings: Settings, words: string): Promise<Note> {
  const text = maskSecrets(words.trim(), settings.secrets);
  if (text === "") throw new LhaError("the note is empty", 'Say what sessions should know: lha note "use Tailwind"');
  if (Buffer.byteLength(text) > MAX_NOTE_BYTES) {
    throw new LhaError(`the note is over the limit of ${MAX_NOTE_BYTES} bytes`, "Put long guidance in AGENTS.md.");
  }
  const repository = await openRepository(dir, settings.env);
  return withBranch(repository, async () => {
    const notes = readNotes(dir);
    const known = notes.find((note) => note.text === text);
    if (known) return known;
    const note = { id: Math.max(0, ...notes.map(({ id }) => id)) + 1, text, added: new Date().toISOString() };
    assertFits([...notes, note]);
    // Briefs list recent commits, so a message that quoted the note would go on steering after its removal.
    const message = `Add note ${note.id}`;
    await commitState(repository, () => ({ changes: notesChanges([...notes, note]), message }));
    return note;
  });
}

export async function removeNote(dir: string, settings: Settings, id: number): Promise<Note> {
  const note = readNotes(dir).find((note) => note.id === id);
  if (!note) throw new LhaError(`there is no note ${id}`, "See the notes and their numbers with: lha note --list");
  await commitState(await openRepository(dir, settings.env), () => ({
    changes: notesChanges(readNotes(dir).filter((other) => other.id !== id)),
    message: `Remove note ${id}`,
  }));
  return note;
}

function assertFits(notes: Note[]): void {
  const bytes = notes.reduce((sum, { text }) => sum + Buffer.byteLength(`- ${text}\n`), 0);
  if (bytes <= MAX_NOTES_BYTES) return;
  throw new LhaError(
    `the notes would take ${bytes} bytes, and a session is told at most ${MAX_NOTES_BYTES}`,
    "Shorten the note, drop an old one with `lha note --remove N`, or put long guidance in AGENTS.md.",
  );
}
