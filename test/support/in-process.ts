import { createRequire } from "node:module";
import { vi } from "vitest";
import { packagePath } from "../../src/platform/paths.ts";
import { scratchEnv } from "./scratch.ts";

// The built program, which loads several times faster than its sources do through Vitest.
const { runProgram }: typeof import("../../src/cli/program.ts") = createRequire(import.meta.url)(
  packagePath("dist", "program.js"),
);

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
