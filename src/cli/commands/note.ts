import { addNote, removeNote } from "../../operations/steer/notes.ts";
import { Exit, type ExitCode, LhaError } from "../../platform/errors.ts";
import { formatJson } from "../../platform/json.ts";
import { readSettings } from "../../platform/settings.ts";
import { printable } from "../../platform/text.ts";
import { type Note, readNotes } from "../../project/notes.ts";
import { findProject } from "../../project/project.ts";
import { addExamples, type Define, type Invocation, wholeNumber } from "../command.ts";

interface NoteFlags {
  list?: boolean;
  remove?: number;
  json?: boolean;
}

type NoteRequest = { add: string } | { remove: number } | "list";

export const define: Define = (command, action) => {
  command
    .argument("[text...]", "what every later session is told")
    .option("--list", "show the notes and their numbers")
    .option("--remove <n>", "remove the note with this number", wholeNumber)
    .option("--json", "print the notes as JSON")
    .action(action(note));
  addExamples(command, 'lha note "use Tailwind"', "lha note --list", "lha note --remove 1");
};

async function note({ cwd, env }: Invocation, words: string[], options: NoteFlags): Promise<ExitCode> {
  const request = parseRequest(words, options);
  const dir = findProject(cwd);
  let text: string;
  if (request === "list") {
    text = readNotes(dir).map(describe).join("\n") || 'There are no notes. Add one with: lha note "use Tailwind"';
  } else if ("add" in request) {
    text = `Later sessions will be told note ${describe(await addNote(dir, readSettings(env, dir), request.add))}`;
  } else {
    text = `Removed note ${describe(await removeNote(dir, readSettings(env, dir), request.remove))}`;
  }
  process.stdout.write(options.json ? formatJson({ notes: readNotes(dir) }) : `${printable(text)}\n`);
  return Exit.done;
}

function parseRequest(words: string[], { list, remove }: NoteFlags): NoteRequest {
  if ([words.length > 0, list, remove].filter(Boolean).length > 1) {
    throw new LhaError("a text, --list and --remove do not go together", "Give one of them at a time.");
  }
  if (remove) return { remove };
  const [first, second = ""] = words;
  if (first === undefined || (first === "list" && words.length === 1)) return "list";
  if (first !== "remove" || words.length > 2 || !/^\d*$/.test(second)) return { add: words.join(" ") };
  if (second) return { remove: Number(second) };
  throw new LhaError("the number of the note to remove is missing", "See the numbers with: lha note --list");
}

function describe({ id, text }: Note): string {
  return `${id}: ${text.replaceAll("\n", "\n   ")}`;
}
