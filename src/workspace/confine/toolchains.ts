import { existsSync } from "node:fs";
import { basename, delimiter, dirname, join } from "node:path";
import type { Env } from "../../platform/settings.ts";
import { realPath } from "../folders.ts";

/** Programs that are often a link from a folder on PATH into an installation elsewhere. */
const LINKED = "node npm pnpm yarn bun deno python python3 uv poetry pipenv cargo go java mvn ruby php".split(" ");

/** The folders that the programs on PATH need in order to run. */
export function findToolchains(env: Env, home: string): string[] {
  const folders = (env.PATH ?? "").split(delimiter);
  const programs = folders.flatMap((folder) => LINKED.map((name) => join(folder, name)).filter(existsSync));
  const targets = programs.flatMap((program) => realPath(program) ?? []);
  const binaries = new Set([...folders, ...targets.map(dirname).filter((folder) => basename(folder) === "bin")]);
  return [...[...binaries].flatMap((folder) => installationOf(folder, home)), ...targets];
}

/** A folder of programs, and what it belongs to if that is an installation and not somebody's files. */
function installationOf(folder: string, home: string): string[] {
  const parent = dirname(folder);
  const has = (name: string): boolean => existsSync(join(parent, name));
  if (parent === home || parent === join(home, ".local")) return [folder, join(parent, "lib")];
  const isVersionManager = basename(folder) === "shims";
  const isPrefix = basename(folder) === "bin" && (has("lib") || has("libexec")) && !has(".git");
  return isVersionManager || isPrefix ? [parent] : [folder];
}
