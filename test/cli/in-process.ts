import { vi } from "vitest";
import { runProgram } from "../../src/cli/program.ts";
import { scratchEnv } from "../support/scratch.ts";

/** Like `lha`, but with no process of its own, for commands that need no signal and no input. One at a time. */
export async function lhaInProcess(cwd: string, args: string[], env: NodeJS.ProcessEnv = scratchEnv()) {
  const written = { stdout: "", stderr: "" };
  const spies = (["stdout", "stderr"] as const).flatMap((name) => [
    vi.spyOn(process[name], "write").mockImplementation((text) => {
      written[name] += text;
      return true;
    }),
    vi.spyOn(process[name], "on").mockReturnThis(),
  ]);
  const ownEnv = process.env;
  process.env = env;
  try {
    const exitCode = await runProgram(["node", "lha", "-C", cwd, ...args]);
    return { exitCode, stdout: written.stdout.replace(/\n$/, ""), stderr: written.stderr.replace(/\n$/, "") };
  } finally {
    process.env = ownEnv;
    for (const spy of spies) spy.mockRestore();
  }
}
