import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { LhaError, messageOf } from "../platform/errors.ts";

/** Writes the file that `flag` named, and makes its folders. */
export function writeOutput(path: string, text: string, flag: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } catch (error) {
    throw new LhaError(`cannot write ${path}: ${messageOf(error)}`, `Give ${flag} a file that you may write.`);
  }
}
