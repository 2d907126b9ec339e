import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { listFolder } from "../platform/files.ts";
import { endOf, listTraces, traceFile } from "./read.ts";

/**
 * Deletes traces and their screenshots, oldest first, until the rest fit in `maxMb`. The newest stays, and so does any
 * that is not finished, since it is the checkpoint of a session.
 */
export function pruneTraces(tracesDir: string, maxMb: number): void {
  const traces = listTraces(tracesDir).map((session) => ({ session, bytes: sizeOf(join(tracesDir, session)) }));
  let excess = traces.reduce((sum, { bytes }) => sum + bytes, 0) - maxMb * 1e6;
  for (const { session, bytes } of traces.slice(0, -1)) {
    if (excess <= 0) return;
    if (!endOf(tracesDir, session)) continue;
    // The log goes last: a kill in between leaves a finished trace, which the next pruning removes.
    const log = traceFile(tracesDir, session);
    for (const file of filesIn(join(tracesDir, session)))
      if (file !== log) rmSync(file, { recursive: true, force: true });
    rmSync(join(tracesDir, session), { recursive: true, force: true });
    excess -= bytes;
  }
}

function sizeOf(dir: string): number {
  return filesIn(dir).reduce((sum, file) => sum + (statSync(file, { throwIfNoEntry: false })?.size ?? 0), 0);
}

function filesIn(dir: string): string[] {
  return listFolder(dir).map((name) => join(dir, name));
}
