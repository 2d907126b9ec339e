import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { readSettings } from "../../src/platform/settings.ts";

const made: string[] = [];

/** A new folder holding `files`. It is deleted by `removeScratch`. */
export function scratch(files: Record<string, string | Uint8Array> = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "lha-test-")));
  made.push(dir);
  writeFiles(dir, files);
  return dir;
}

export function writeFiles(dir: string, files: Record<string, string | Uint8Array>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
}

export function removeScratch() {
  for (const dir of made.splice(0)) rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
}

/** An environment with memory and workspaces of its own, and no git identity. Downloads are shared. */
export function scratchEnv(extra: Record<string, string | undefined> = {}) {
  const dir = scratch();
  return {
    ...process.env,
    XDG_DATA_HOME: join(dir, "data"),
    XDG_CONFIG_HOME: join(dir, "config"),
    LHA_WORK_DIR: join(dir, "work"),
    GIT_CONFIG_GLOBAL: "/dev/null",
    NO_COLOR: "1",
    // Reading them doubles the time that Node takes to start. The set-up has made lha's downloads already.
    NODE_EXTRA_CA_CERTS: undefined,
    ...extra,
  };
}

export function scratchSettings(extra: Record<string, string | undefined> = {}) {
  return readSettings(scratchEnv(extra), scratch());
}
