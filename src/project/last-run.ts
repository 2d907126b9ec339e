import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readUserText } from "../platform/files.ts";
import { assertKnownFormat, formatJson, parseStrictJson } from "../platform/json.ts";
import { lockOwner } from "../platform/lock.ts";
import { FILES } from "./layout.ts";

const FORMAT = 1;

/** Why a run ended before its work did, and the next step. */
export interface Halt {
  cause: string;
  hint: string;
  /** A run that was killed has none. */
  exitCode?: number;
}

/** What stopped the last command that ran sessions here, if it stopped early and none has begun since. */
export function readHalt(dir: string): Halt | undefined {
  const saved = parseStrictJson(readUserText(join(dir, FILES.lastRun), 1e6, FILES.lastRun) ?? "");
  assertKnownFormat(FILES.lastRun, saved, FORMAT);
  const { cause, hint, exitCode } = Object(saved);
  const isHalt = typeof cause === "string" && typeof hint === "string";
  return isHalt && !lockOwner(join(dir, FILES.lock)) ? { cause, hint, exitCode } : undefined;
}

export function noteHalt(dir: string, halt: Halt): void {
  try {
    writeFileSync(join(dir, FILES.lastRun), formatJson({ format: FORMAT, ...halt }));
  } catch {
    // A full disk is reported by the work itself.
  }
}

export function clearHalt(dir: string): void {
  rmSync(join(dir, FILES.lastRun), { force: true });
}
