import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { parse } from "dotenv";
import { readUserText } from "./files.ts";

/** dotenv would cut a password at its `#`, or turn its `\n` into a line feed, and it would then go unmasked. */
const LITERAL = /%|(?<=[^\s"'`])#|\\(?=[nr])/g;

export function readDotEnv(projectDir: string): Record<string, string> {
  const path = join(projectDir, ".env");
  // Python projects often keep their virtual environment under this name.
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return {};
  return parseDotEnv(readUserText(path, 1e6) ?? "");
}

export function parseDotEnv(text: string): Record<string, string> {
  const values = Object.entries(parse(text.replace(LITERAL, encodeURIComponent), { fast: true }));
  return Object.fromEntries(values.map(([name, value]) => [name, decodeURIComponent(value)]));
}

/** Whether the file's name is one under which people keep secrets. The usual names of its templates are not. */
export function isEnvFile(path: string): boolean {
  return /^\.env(rc|\.(?!(example|sample|template|dist|defaults)$).+)?$/.test(basename(path));
}
