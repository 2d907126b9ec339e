import { oneLine } from "../platform/text.ts";

/** Lines with their cells in columns. A cell may hold a user's or a model's text. */
export function table(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => oneLine(cell)));
  const widths: number[] = [];
  for (const row of cells)
    for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, widthOf(cell));
  const pad = (cell: string, at: number): string => cell + " ".repeat((widths[at] ?? 0) - widthOf(cell));
  return cells.map((row) => row.map(pad).join("  ").trimEnd());
}

/** Chinese, Japanese and Korean characters take two columns of a terminal. */
function widthOf(text: string): number {
  return text.length + (text.match(/[\u2E80-\uD7A3\uFF01-\uFF60]/g)?.length ?? 0);
}
