import { realpathSync } from "node:fs";
import { hostname } from "node:os";
import type { SessionRecord } from "../project/records.ts";
import type { Curated } from "./curated.ts";
import { digest } from "./digest.ts";

/**
 * What makes a project the same one in every clone, shallow or not, whatever its folder is called: its first session.
 * Undefined until it has a session or a note, and so anything to share.
 */
export function projectIdentity(curated: Curated, [first]: SessionRecord[]): string | undefined {
  return curated.project ?? (first && digest("project", first.id, first.started));
}

/** This folder on this machine. */
export function checkoutIdentity(projectDir: string): string {
  return digest("checkout", hostname(), realpathSync(projectDir));
}
