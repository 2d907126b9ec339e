import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import { defineTool, type Tool } from "../agent/tool.ts";
import { printable } from "../platform/text.ts";
import { type RunResult, type Sandbox, withNotes } from "../workspace/sandbox.ts";
import { keepTail } from "./overflow.ts";

const DEFAULT_SECONDS = 120;
const MAX_SECONDS = 900;

export function bashTool(sandbox: Sandbox, onChange: () => void): Tool {
  return defineTool({
    name: "bash",
    description: `Run a command in a new shell in the project's folder. Background jobs end with it. timeout_s: ${DEFAULT_SECONDS} by default.`,
    schema: z.object({ command: z.string(), timeout_s: z.number().optional() }),
    async run({ command, timeout_s }, { signal }) {
      const seconds = timeout_s && timeout_s > 0 ? Math.min(timeout_s, MAX_SECONDS) : DEFAULT_SECONDS;
      const result = await sandbox.run(command, { timeoutMs: Math.ceil(seconds * 1000), signal }).finally(onChange);
      signal.throwIfAborted();
      const output = withNotes({ ...result, output: keepTail(asOnScreen(result.output), sandbox) });
      if (result.exceeded) return { text: output, error: true };
      if (result.exitCode === 0 && !result.timedOut) return { text: output || "[No output. Exit code 0.]" };
      return { text: [output, `[${describeEnd(result, seconds)}]`].filter(Boolean).join("\n"), error: true };
    },
  });
}

/** Output without colours, and with only the last state of a line that a progress bar kept redrawing. */
export function asOnScreen(output: string): string {
  const lines = stripVTControlCharacters(output).split("\n");
  return printable(lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n")).trimEnd();
}

function describeEnd({ exitCode, timedOut }: RunResult, seconds: number): string {
  if (timedOut) {
    return `Timed out after ${seconds} s, and was stopped. If it needs longer, give timeout_s (at most ${MAX_SECONDS}). A server or a watcher never ends: lha starts the app itself, with init.sh.`;
  }
  return exitCode === undefined ? "Killed by a signal, perhaps for lack of memory." : `Exit code ${exitCode}.`;
}
