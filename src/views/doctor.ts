import type { Finding } from "../operations/doctor.ts";
import { plural, printable } from "../platform/text.ts";
import type { Colors } from "./terminal.ts";

const STATE_WIDTH = 8;
const NAME_WIDTH = 10;

/** A line for each part, with the fix beneath it, then the verdict. */
export function renderFindings(findings: Finding[], c: Colors): string {
  const paint = { ok: c.green, warning: c.yellow, failed: c.red };
  const indent = `\n${" ".repeat(STATE_WIDTH + NAME_WIDTH)}`;
  const lines = findings.map(({ name, state, detail, fix }) => {
    const text = printable(fix ? `${detail}\n${fix}` : detail).replaceAll("\n", indent);
    return `${paint[state](state.padEnd(STATE_WIDTH))}${c.bold(name.padEnd(NAME_WIDTH))}${text}`;
  });
  return `${lines.join("\n")}\n\n${verdict(findings)}\n`;
}

function verdict(findings: Finding[]): string {
  const failed = findings.filter(({ state }) => state === "failed").map(({ name }) => name);
  if (failed.length > 0) return `lha is not ready. Mend: ${failed.join(", ")}.`;
  const warnings = findings.filter(({ state }) => state === "warning").length;
  return warnings > 0 ? `lha is ready, with ${plural(warnings, "warning")}.` : "lha is ready.";
}
