// The versions of lha that are compared.
import { join, resolve } from "node:path";
import { execa } from "execa";
import { BIN } from "../../test/support/lha.ts";
import { scratch } from "../../test/support/scratch.ts";

export interface Version {
  title: string;
  bin: string;
  /** Its part of the config. */
  config: object;
}

export const FIRST_RELEASE = "6ea5c17";

/** The first release has no sabotage, and the scripted coder takes no advice. */
const checks = { sabotage: false };

export const VERSIONS: Record<string, () => Promise<Version>> = {
  old: async () => {
    const dir = process.env.BASELINE || (await buildFirstRelease());
    return { title: FIRST_RELEASE, bin: resolve(dir, "bin/lha.js"), config: {} };
  },
  now: async () => ({
    title: "now",
    bin: BIN,
    config: { app: { build: "./init.sh build", start: "./init.sh start" }, checks },
  }),
  plain: async () => ({ title: "without app.build", bin: BIN, config: { checks } }),
};

async function buildFirstRelease() {
  const cwd = scratch();
  await execa("git", ["archive", FIRST_RELEASE], { cwd: join(import.meta.dirname, "../.."), buffer: false }).pipe(
    "tar",
    ["-x"],
    { cwd },
  );
  await execa("npm", ["ci", "--prefix", cwd, "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], { cwd });
  await execa(process.execPath, ["scripts/build.js"], { cwd });
  return cwd;
}
