// Runs one lha command after another, which saves a start of Node for each. Before lha starts any process, this one
// stands still until its parent lets it go on, so the parent can act or kill at an exact point with no hook in lha.
import { subscribe } from "node:diagnostics_channel";
import { readSync, writeSync } from "node:fs";
import { pathToFileURL } from "node:url";

const GATE_FD = 4;
let runningGits = 0;

subscribe("child_process", (message) => {
  const { process: child } = /** @type {{ process: import("node:child_process").ChildProcess }} */ (message);
  writeSync(GATE_FD, runningGits === 0 ? "q" : "b");
  readSync(GATE_FD, Buffer.alloc(1));
  // The channel does not say which program it will be, so it counts as git until that is known.
  runningGits++;
  process.nextTick(() => {
    if (child.pid && child.spawnfile.endsWith("git")) child.once("exit", () => runningGits--);
    else runningGits--;
  });
});

for (const stream of [process.stdout, process.stderr]) stream.setMaxListeners(0);
const program = import(pathToFileURL(process.argv[2]).href);

process.on("message", async (args) => {
  const { runProgram } = await program;
  process.send?.(await runProgram([process.execPath, "lha", .../** @type {string[]} */ (args)]));
});
process.on("disconnect", () => process.exit());
