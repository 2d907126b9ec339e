import { chmodSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { makeRecord } from "../../src/project/records.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { lha } from "../support/lha.ts";
import { scratch, scratchEnv } from "../support/scratch.ts";
import { startStandIn } from "../support/stand-in.ts";

async function modelEnv() {
  const model = await startStandIn(() => ({ text: "OK" }));
  onTestFinished(() => model.close());
  return model.env;
}

/** Neither Milvus Lite nor the embedding model can be installed. */
function unusableCache() {
  return { XDG_CACHE_HOME: scratch({ lha: "a file where the folder should be" }) };
}

test("outside a project it tries every part for real, and leaves nothing behind", async () => {
  const [dir, env] = [scratch(), scratchEnv(await modelEnv())];
  const { exitCode, stdout } = await lha(dir, ["doctor"], env);
  expect(stdout).toMatch(
    /^ok +key.*\nok +git.*\nok +browser.*\nok +sandbox.*reached it\nok +milvus.*\nok +embedder.*\nok +network.*\nok +limits.*\n\nlha is ready\.$/,
  );
  expect([exitCode, readdirSync(dir), readdirSync(env.LHA_WORK_DIR)]).toEqual([0, [], []]);
});

test("each part that is needed and missing gets its fix, and the exit is 2", async () => {
  const path = scratch({ bwrap: "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n" });
  chmodSync(join(path, "bwrap"), 0o755);
  const env = scratchEnv({ ...unusableCache(), ANTHROPIC_API_KEY: undefined, LHA_BROWSER: "/nonexistent", PATH: path });
  const { exitCode, stdout } = await lhaInProcess(scratch(), ["doctor", "--json"], env);
  const failed = (name: string, fix: string) => ({ name, state: "failed", fix: expect.stringContaining(fix) });
  expect(exitCode).toBe(2);
  expect(JSON.parse(stdout).findings.slice(0, 4)).toMatchObject([
    failed("key", "ANTHROPIC_API_KEY"),
    failed("git", "apt-get install git"),
    failed("browser", "Chromium"),
    failed("sandbox", "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"),
  ]);
});

test("memory that is degraded or behind, and a sandbox that is off, are only warnings", async () => {
  const started = new Date().toISOString();
  const record = makeRecord([], {
    id: "s1",
    kind: "feature",
    outcome: "passed",
    feature: "F001",
    summary: "Built it",
    started,
  });
  const dir = scratch({
    "feature_list.json":
      '[{"id": "F001", "category": "functional", "description": "Greets", "steps": [], "passes": true}]',
    ".lha/sessions/s1.json": JSON.stringify(record),
  });
  const model = await modelEnv();
  const { exitCode, stdout } = await lhaInProcess(
    dir,
    ["doctor"],
    scratchEnv({ ...model, ...unusableCache(), LHA_SANDBOX: "off" }),
  );
  expect(stdout).toMatch(
    /warning sandbox +off.*warning milvus.*text search.*warning embedder.*1 feature.*warning memory.*reindex/s,
  );
  expect(stdout).toMatch(/ok +builds +init\.sh .* 3 times.*app\.build and app\.start/);
  expect([exitCode, stdout.split("\n").at(-1)]).toEqual([0, "lha is ready, with 6 warnings."]);
});
