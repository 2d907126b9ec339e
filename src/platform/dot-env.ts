import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { readUserText } from "./files.ts";

const ASSIGNMENT =
  /^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(?:(["'`])((?:\\\2|(?!\2)[\s\S])*)\2[ \t]*(?:#.*)?|(.*))$/gm;

export function readDotEnv(projectDir: string): Record<string, string> {
  const path = join(projectDir, ".env");
  // Python projects often keep their virtual environment under this name.
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return {};
  return parseDotEnv(readUserText(path, 1e6) ?? "");
}

/** Node 20's own `parseEnv` loses a variable that follows an indented comment, a line of spaces or a bare name. */
export function parseDotEnv(text: string): Record<string, string> {
  const lines = text.replace(/\r\n?/g, "\n").matchAll(ASSIGNMENT);
  return Object.fromEntries(
    [...lines].map(([, name, , quoted, bare]) => [name, quoted ?? bare?.replace(/(^|\s)#.*/, "").trim()]),
  );
}

/** Whether the file's name is one under which people keep secrets. The usual names of its templates are not. */
export function isEnvFile(path: string): boolean {
  return /^\.env(rc|\.(?!(example|sample|template|dist|defaults)$).+)?$/.test(basename(path));
}
