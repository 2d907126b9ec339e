import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { isMissing, LhaError, messageOf } from "./errors.ts";
import { decodeText } from "./text.ts";

/** Reads a file that a person may have saved. A missing file is `undefined`; any other fault is explained. */
export function readUserText(path: string, maxBytes: number, name = basename(path)): string | undefined {
  const bytes = readLimited(path, maxBytes, name);
  return bytes && decodeUserText(bytes, name);
}

/** lha may write this text back, so a file that it could only read with damage is refused. */
export function decodeUserText(bytes: Uint8Array, name: string): string {
  try {
    const text = decodeText(bytes, { fatal: true });
    if (!text.includes("\0")) return text;
  } catch {
    // Both kinds of fault get the one message below.
  }
  const line = decodeText(bytes)
    .split(/[\0\uFFFD]/, 1)[0]
    ?.split("\n").length;
  throw new LhaError(`${name}:${line}: not UTF-8 or UTF-16 text`, "Nothing was changed. Save the file as UTF-8.");
}

/** The names in a folder, sorted. A missing folder has none. */
export function listFolder(path: string): string[] {
  try {
    return readdirSync(path).sort();
  } catch (error) {
    if (isMissing(error)) return [];
    throw error;
  }
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function readLimited(path: string, maxBytes: number, name: string): Buffer | undefined {
  try {
    const { size } = statSync(path);
    if (size <= maxBytes) return readFileSync(path);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw new LhaError(`cannot read ${name}: ${messageOf(error)}`, "Check that it is a file that you may read.");
  }
  throw new LhaError(`${name} is over the limit of ${maxBytes / 1e6} MB`, "Nothing was changed. Make it smaller.");
}

/** Writes the file that `flag` named, and makes its folders. */
export function writeOutput(path: string, text: string, flag: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } catch (error) {
    throw new LhaError(`cannot write ${path}: ${messageOf(error)}`, `Give ${flag} a file that you may write.`);
  }
}
