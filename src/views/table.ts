import { createRequire } from "node:module";
import { oneLine } from "../platform/text.ts";

const require = createRequire(import.meta.url);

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
