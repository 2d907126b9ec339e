import { readFileSync } from "node:fs";
import type { ExitCode } from "../platform/errors.ts";
import { packagePath, packageVersion } from "../platform/paths.ts";
import { commandIn } from "./command-name.ts";

type Program = typeof import("./program.ts");

// Scripts and prompts ask for the version and the status often, so each loads as little as it can.
if (process.argv.length === 3 && process.argv[2] === "--version") {
  process.stdout.write(`${packageVersion()}\n`);
} else {
  process.exitCode = commandIn(process.argv) === "status" ? runStatus() : undefined;
  if (process.exitCode === undefined) void runWholeProgram();
}

async function runWholeProgram(): Promise<void> {
  // A command that never settles must not look like a success. This is Node's code for such a module.
  process.once("exit", () => {
    process.exitCode ??= 13;
  });
  process.exitCode = await (await loadProgram()).runProgram(process.argv);
}

function loadProgram(): Promise<Program> {
  // The HTTP parser of `fetch` is WebAssembly, and optimising it costs far more than a session's requests gain.
  process.getBuiltinModule("node:v8").setFlagsFromString("--no-wasm-dynamic-tiering --no-wasm-tier-up");
  return import("./program.ts");
}

function runStatus(): ExitCode | undefined {
  type Facts = typeof import("../operations/status-facts.ts");
  return loadScript<typeof import("./quick-status.ts")>("quick-status").quickStatus(process.argv.slice(2), {
    file: packagePath("dist", "status-facts.script"),
    read: (dir, settings) => loadScript<Facts>("status-facts").readFacts(dir, settings),
  });
}

/**
 * A module and all that it imports as one script, with the bytecode that the build saved. Finding and compiling modules
 * takes longer than the command's work. Another version of Node ignores the bytecode and compiles.
 */
function loadScript<Module>(name: string): Module {
  const { Script } = process.getBuiltinModule("node:vm");
  const filename = packagePath("dist", `${name}.script`);
  const cachedData = readFileSync(packagePath("dist", `${name}.bytecode`));
  const load: (require: unknown, folder: string) => Module = new Script(readFileSync(filename, "utf8"), {
    filename,
    cachedData,
  }).runInThisContext();
  return load(process.getBuiltinModule, packagePath("dist"));
}
