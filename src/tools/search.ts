import { execa } from "execa";
import { z } from "zod";
import { defineTool, type Tool } from "../agent/tool.ts";
import { isInside } from "../platform/paths.ts";
import { clip } from "../platform/text.ts";
import { type Bounds, inspect, projectPath, resolveForRead } from "./files.ts";
import { keepHead } from "./overflow.ts";

const SECONDS = 20;
const MAX_OUTPUT = 2_000_000;

// ripgrep follows no link that it meets, so it stays beneath the path that it is given.
const FLAGS = [
  ["--no-config", "--no-messages", "--no-ignore-messages", "--no-ignore-global", "--hidden"],
  ["--smart-case", "--engine=auto", "--crlf"],
  ["--line-number", "--with-filename", "--sort=path", "--max-columns=300", "--max-columns-preview"],
  ["--glob=!.git", "--glob=!node_modules", "--glob=!.venv", "--glob=!**/.lha/sessions"],
].flat();

export function searchTool(bounds: Bounds): Tool {
  return defineTool({
    name: "search",
    description: "Find lines by regular expression (ripgrep). Skips ignored files unless path names them.",
    schema: z.object({ pattern: z.string(), path: z.string().optional(), glob: z.string().optional() }),
    repeatable: true,
    async run({ pattern, path = ".", glob }, { signal }) {
      const real = resolveForRead(bounds, path);
      inspect(real, path);
      const target = isInside(bounds.sandbox.scratch, real) ? real : projectPath(bounds, real) || ".";
      const args = [...(glob ? [`--glob=${glob}`] : []), ...FLAGS, "--regexp", pattern, "--", target];
      const lines = await ripgrep(args, bounds.sandbox.dir, signal);
      if (lines !== "") return { text: keepHead(lines, bounds.sandbox) };
      const where = `${path}${glob ? ` (files like ${glob})` : ""}`;
      return {
        text: `No line in ${where} matches. Ignored files and dependencies are searched only if path names them.`,
      };
    },
  });
}

async function ripgrep(args: string[], cwd: string, cancelSignal: AbortSignal): Promise<string> {
  const { rgPath } = await import("@vscode/ripgrep");
  const limits = { timeout: SECONDS * 1000, maxBuffer: MAX_OUTPUT, cancelSignal };
  const result = await execa(rgPath, args, { cwd, extendEnv: false, stdin: "ignore", reject: false, ...limits });
  cancelSignal.throwIfAborted();
  const narrow = "Narrow the pattern, the path or the glob.";
  if (result.timedOut) throw new Error(`The search was stopped after ${SECONDS} s. ${narrow}`);
  const lines = result.stdout?.replace(/^\.\/|\r$/gm, "") ?? "";
  if (result.isMaxBuffer) return `[There are too many matches to list them all. ${narrow}]\n${lines}`;
  if (result.exitCode === undefined) throw new Error(`ripgrep did not run: ${result.originalMessage}`);
  if (lines !== "" || result.stderr === "") return lines;
  throw new Error(
    `${clip(result.stderr, 1000)}\nTo find one of ( ) [ ] { } . * + ? | itself, put a backslash before it.`,
  );
}
