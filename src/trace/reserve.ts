import { randomBytes } from "node:crypto";
import { rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** About the longest reply. */
const RESERVE_BYTES = 128 * 1024;

/** Sets room on the disk aside, or throws. A full disk then shows before a reply is paid for, and not after. */
export function keepReserve(tracesDir: string): void {
  const file = reserveFile(tracesDir);
  if (statSync(file, { throwIfNoEntry: false })?.size === RESERVE_BYTES) return;
  try {
    // Random, since a file system may compress zeros away.
    writeFileSync(file, randomBytes(RESERVE_BYTES));
  } catch (error) {
    freeReserve(tracesDir);
    throw error;
  }
}

export function freeReserve(tracesDir: string): void {
  rmSync(reserveFile(tracesDir), { force: true });
}

function reserveFile(tracesDir: string): string {
  return join(tracesDir, ".reserve");
}
