import { isUtf8 } from "node:buffer";
import { z } from "zod";
import { defineTool, type Tool } from "../agent/tool.ts";
import { clip } from "../platform/text.ts";
import { type Bounds, readBytes, resolveForWrite, writeText } from "./files.ts";
import { splitLines } from "./overflow.ts";

const LISTED_MATCHES = 10;

const MIN_LIKENESS = 0.4;
const SHOWN_BYTES = 4000;
/** These bound the work on a large file. */
const COMPARED_LINES = 40;
const SEARCHED_LINES = 20_000;

export function editFileTool(bounds: Bounds, onChange: () => void): Tool {
  return defineTool({
    name: "edit_file",
    description: "Replace old_text, which must occur exactly once in the file, with new_text.",
    schema: z.object({ path: z.string(), old_text: z.string(), new_text: z.string() }),
    async run({ path, old_text, new_text }) {
      const real = resolveForWrite(bounds, path);
      if (old_text === "") throw new Error("old_text is empty. Quote the text to replace, or use write_file.");
      if (old_text === new_text) throw new Error("old_text and new_text are the same, so nothing was changed.");
      const bytes = readBytes(real, path);
      if (!isUtf8(bytes)) throw new Error(`${path} is not UTF-8, and an edit would damage it. Convert it with iconv.`);
      const text = bytes.toString();
      const { from, to } = findOnce(text, old_text, path);
      const replacement = new_text.replace(/\r?\n/g, lineEndingAt(text, from));
      writeText(real, path, text.slice(0, from) + replacement + text.slice(to));
      onChange();
      return { text: `Edited ${path} at line ${lineAt(text, from)}.` };
    },
  });
}

/** A model sees and writes only line feeds, so they match either ending. Nothing else is forgiven. */
function findOnce(text: string, quote: string, path: string): { from: number; to: number } {
  const plain = text.replaceAll("\r\n", "\n");
  const wanted = quote.replaceAll("\r\n", "\n");
  const starts: number[] = [];
  for (let at = plain.indexOf(wanted); at >= 0 && starts.length <= LISTED_MATCHES; at = plain.indexOf(wanted, at + 1)) {
    starts.push(at);
  }
  const [start] = starts;
  if (start === undefined) {
    throw new Error(`old_text is not in ${path}, so nothing was changed. ${describeNearest(plain, wanted)}`);
  }
  if (starts.length === 1) return { from: offsetIn(text, start), to: offsetIn(text, start + wanted.length) };
  const count = starts.length > LISTED_MATCHES ? `more than ${LISTED_MATCHES}` : starts.length;
  const lines = starts.slice(0, LISTED_MATCHES).map((at) => lineAt(plain, at));
  throw new Error(
    `old_text occurs ${count} times in ${path} (lines ${lines.join(", ")}), so nothing was changed. Quote more of the lines around the one you mean.`,
  );
}

/** The place in `text` of an offset that counted each CRLF as one character. */
function offsetIn(text: string, plainOffset: number): number {
  let offset = plainOffset;
  for (let at = text.indexOf("\r\n"); at >= 0 && at < offset; at = text.indexOf("\r\n", at + 2)) offset++;
  return offset;
}

/** The ending of the line at `offset`, or of the one before where the last line has none. */
function lineEndingAt(text: string, offset: number): string {
  const next = text.indexOf("\n", offset);
  return text[(next >= 0 ? next : text.lastIndexOf("\n")) - 1] === "\r" ? "\r\n" : "\n";
}

function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}

/** Shows the part of `text` most like a quote that missed, so that the next try needs no read first. */
function describeNearest(text: string, quote: string): string {
  const lines = splitLines(text.replace(/^\uFEFF/, ""));
  const quoted = splitLines(quote.replace(/^\n+/, ""));
  const start = bestStart(lines.slice(0, SEARCHED_LINES), quoted.slice(0, COMPARED_LINES));
  if (start === undefined) return "Nothing in it is close: read the file again, and check the path.";
  const nearest = lines.slice(start, start + quoted.length);
  const squeeze = (part: string): string => part.replace(/\s/g, "");
  const firstOdd = Math.max(
    0,
    quoted.findIndex((line, index) => !nearest[index]?.includes(line)),
  );
  const difference = squeeze(nearest.join("")).includes(squeeze(quote))
    ? "It differs only in white space"
    : `It differs at line ${start + firstOdd + 1}`;
  return `The nearest text starts at line ${start + 1}. ${difference}; quote it exactly:\n${clip(nearest.join("\n"), SHOWN_BYTES)}`;
}

function bestStart(lines: string[], quoted: string[]): number | undefined {
  const have = lines.map(wordsIn);
  const want = quoted.map(wordsIn);
  let best: number | undefined;
  let highest = MIN_LIKENESS * want.reduce((sum, words) => sum + words.size, 0);
  for (const start of have.keys()) {
    const score = want.reduce((sum, words, index) => sum + overlap(words, have[start + index]), 0);
    if (score > highest) [best, highest] = [start, score];
  }
  return best;
}

/** The words that two lines share. Of two lines that share as many, the shorter is nearer. */
function overlap(wanted: Set<string>, found = new Set<string>()): number {
  let shared = 0;
  for (const word of wanted) if (found.has(word)) shared++;
  return shared === 0 ? 0 : shared - (0.1 * (found.size - shared)) / found.size;
}

function wordsIn(line: string): Set<string> {
  return new Set(line.toLowerCase().match(/[\p{L}\p{N}]+|\S/gu));
}
