import { existsSync } from "node:fs";
import { inRoot, isOnPath, run, say } from "./shell.js";

/** test/workspace/registries.test.ts puts its `bin` on PATH. */
const FOLDER = inRoot("node_modules/.cache/test-tools");

export function hasTestTools() {
  return isOnPath("uv") || existsSync(`${FOLDER}/bin/uv`);
}

/** Debian has no package of uv. */
export function installTestTools() {
  say("installing uv, for the tests");
  if (run("python3", ["-m", "venv", FOLDER])) run(`${FOLDER}/bin/pip`, ["install", "--quiet", "uv"]);
}
