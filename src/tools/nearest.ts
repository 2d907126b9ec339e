import { clip } from "../platform/text.ts";
import { splitLines } from "./overflow.ts";

const MIN_LIKENESS = 0.4;
const SHOWN_BYTES = 4000;
/** These bound the work on a large file. */
const COMPARED_LINES = 40;
const SEARCHED_LINES = 20_000;

/** Shows the part of `text` most like a quote that missed, so that the next try needs no read first. */
export function describeNearest(text: string, quote: string): string {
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
