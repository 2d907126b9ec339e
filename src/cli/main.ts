import { readFileSync } from "node:fs";
import { packagePath, packageVersion } from "../platform/paths.ts";
import { commandIn } from "./command-name.ts";

type Program = typeof import("./program.ts");

// Scripts and prompts ask for the version and the status often, so each loads as little as it can.
if (process.argv.length === 3 && process.argv[2] === "--version") {
  process.stdout.write(`${packageVersion()}\n`);
} else {
  const { runProgram } = commandIn(process.argv) === "status" ? loadStatusProgram() : await loadProgram();
  process.exitCode = await runProgram(process.argv);
}

function loadProgram(): Promise<Program> {
  // The HTTP parser of `fetch` is WebAssembly, and optimising it costs far more than a session's requests gain.
  process.getBuiltinModule("node:v8").setFlagsFromString("--no-wasm-dynamic-tiering --no-wasm-tier-up");
  return import("./program.ts");
}

/**
 * The program with `status` as its only command, as one script with the bytecode that the build saved. Finding and
 * compiling modules took longer than the command's work. Another version of Node ignores the bytecode and compiles.
 */
function loadStatusProgram(): Program {
  const { Script } = process.getBuiltinModule("node:vm");
  const filename = packagePath("dist", "status.script");
  const cachedData = readFileSync(packagePath("dist", "status.bytecode"));
  const load: (require: unknown, folder: string) => Program = new Script(readFileSync(filename, "utf8"), {
    filename,
    cachedData,
  }).runInThisContext();
  return load(process.getBuiltinModule, packagePath("dist"));
}
