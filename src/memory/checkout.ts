import { realpathSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import type { Settings } from "../platform/settings.ts";
import { digest } from "./digest.ts";

/** This folder on this machine. */
export function checkoutIdentity(projectDir: string): string {
  return digest("checkout", hostname(), realpathSync(projectDir));
}

/** Apart from health.ts, so that `status` can look at the file's date without loading a schema. */
export function healthFile(projectDir: string, settings: Settings): string {
  return join(settings.dirs.data, "milvus", "checkouts", `${checkoutIdentity(projectDir)}.json`);
}
