import { createRequire } from "node:module";
import picocolors from "picocolors";
import { oneLine } from "../platform/text.ts";

const require = createRequire(import.meta.url);

export type Colors = ReturnType<typeof picocolors.createColors>;

/** Colours for a terminal only. picocolors alone would also colour the log of a CI job. */
export function colorsFor(stream: { isTTY?: boolean; hasColors?(): boolean }): Colors {
  return picocolors.createColors(Boolean(stream.isTTY && stream.hasColors?.()));
}

export function paintOutcome(outcome: string, c: Colors): string {
  const paint = outcome === "passed" || outcome === "done" ? c.green : outcome === "failed" ? c.red : c.yellow;
  return paint(oneLine(outcome));
}

/** Lines with their cells in columns. A cell may hold a user's or a model's text. */
export function table(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => oneLine(cell)));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [at, cell] of row.slice(0, -1).entries()) widths[at] = Math.max(widths[at] ?? 0, widthOf(cell));
  }
  const pad = (cell: string, at: number, row: string[]): string =>
    at === row.length - 1 ? cell : cell + " ".repeat((widths[at] ?? 0) - widthOf(cell));
  return cells.map((row) => row.map(pad).join("  ").trimEnd());
}

/** string-width takes about as long to load as `lha status` takes to run, so plain text does without it. */
function widthOf(text: string): number {
  if (/^[ -~…±→]*$/.test(text)) return text.length;
  return (require("string-width") as typeof import("string-width")).default(text);
}

/** Blocks of lines with a blank line between them. An empty block is left out. */
export function paragraphs(blocks: string[][]): string {
  return `${blocks.flatMap((lines) => lines.join("\n") || []).join("\n\n")}\n`;
}

/** JSON on one line that is safe in a terminal too: JSON.stringify leaves C1 controls and direction marks as they are. */
export function jsonLine(value: unknown): string {
  return JSON.stringify(value).replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
