import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { updateHealth } from "../../src/memory/health.ts";
import { packagePath } from "../../src/platform/paths.ts";
import { readSettings } from "../../src/platform/settings.ts";
import { readConfig } from "../../src/project/config.ts";
import { FILES, recordPath } from "../../src/project/layout.ts";
import { Trace } from "../../src/trace/trace.ts";
import { type Entry, feature, projectDir } from "../project/fixtures.ts";
import { commitAll, lha, userGit } from "../support/lha.ts";
import { scratch, scratchEnv, writeFiles } from "../support/scratch.ts";

const FOLDER = ".lha/local/status";
const CACHE = `${FOLDER}/facts`;
const RECORD = recordPath("s5");
const env = scratchEnv();
const read = (dir: string, path: string) => readFileSync(join(dir, path), "utf8");
const edit = (dir: string, path: string, from: string, to: string) =>
  writeFiles(dir, { [path]: read(dir, path).replace(from, to) });
const quick = async (dir: string, ...flags: string[]) => (await lha(dir, ["status", ...flags], env)).stdout;
// `-C.` is no form that the quick way knows, so the whole program answers, with no cache.
const plain = (dir: string, ...flags: string[]) => quick(dir, "-C.", ...flags);
const settle = () => sleep(2100);

function project() {
  const records = Array<Entry>(100).fill({ feature: "A", outcome: "passed", cost_usd: 0.1 });
  records[50] = { feature: "B", outcome: "interrupted", cost_usd: 1 };
  const dir = projectDir({ features: [feature("A", { passes: true }), feature("B")], checks: ["A"], records });
  utimesSync(join(dir, RECORD), 1000, 1000);
  return dir;
}

async function cached() {
  const dir = project();
  await settle();
  const before = await quick(dir, "--json");
  expect(existsSync(join(dir, CACHE))).toBe(true);
  return { dir, before };
}

test.concurrent("the cache is used, gives the same output, and is hidden from git", async () => {
  const dir = project();
  commitAll(dir);
  await settle();
  const first = await quick(dir);
  const { ino } = statSync(join(dir, CACHE));
  expect([await quick(dir), await plain(dir)]).toEqual([first, first]);
  expect(await quick(dir, "--json")).toBe(await plain(dir, "--json"));
  expect((await lha(dir, ["status", "--check"], env)).exitCode).toBe(1);
  expect([statSync(join(dir, CACHE)).ino, userGit(dir, "status", "--short")]).toEqual([ino, ""]);
});

test.concurrent.each<[string, (dir: string) => void]>([
  [
    "a record is edited in place, keeping its size and date",
    (dir) => {
      edit(dir, RECORD, '"cost_usd": 0.1', '"cost_usd": 0.9');
      utimesSync(join(dir, RECORD), 1000, 1000);
    },
  ],
  ["a record is added", (dir) => writeFiles(dir, { [recordPath("new")]: read(dir, RECORD).replace("s5", "new") })],
  ["a record is removed", (dir) => rmSync(join(dir, RECORD))],
  ["a check is removed", (dir) => rmSync(join(dir, FILES.checks, "A.json"))],
  ["the plan is edited", (dir) => edit(dir, FILES.plan, "Feature B", "Feature C")],
  ["a config is added", (dir) => writeFiles(dir, { [FILES.config]: '{"name": "other"}' })],
  ["memory fails", (dir) => updateHealth(dir, readSettings(env, dir), readConfig(dir).memory, { problem: "down" })],
  [
    "an interrupted session goes on",
    (dir) => {
      const trace = new Trace(join(dir, FILES.traces), "s51", { secrets: [], listener: () => {} });
      trace.emit({ type: "session_started", kind: "feature", title: "B", feature: "B" });
    },
  ],
])("it is not stale after %s", async (_, change) => {
  const { dir, before } = await cached();
  change(dir);
  const after = await quick(dir, "--json");
  expect(after).not.toBe(before);
  expect(after).toBe(await plain(dir, "--json"));
});

test.concurrent("a damaged cache changes nothing, and a damaged record is still explained", async () => {
  const { dir, before } = await cached();
  const whole = read(dir, CACHE);
  for (const damaged of ["", "\n", whole.slice(0, 200), whole.replace('"passing":1', '"passing":2')]) {
    writeFiles(dir, { [CACHE]: damaged });
    expect(await quick(dir, "--json")).toBe(before);
  }
  writeFiles(dir, { [RECORD]: "{" });
  expect(await lha(dir, ["status"], env)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(RECORD) });
});

test.concurrent("a cache that cannot be written is done without, and no link is followed", async () => {
  const [blocked, linked, elsewhere] = [project(), project(), scratch()];
  mkdirSync(join(blocked, CACHE), { recursive: true });
  symlinkSync(elsewhere, join(linked, FILES.local));
  await settle();
  for (const dir of [blocked, linked]) expect(await quick(dir)).toBe(await plain(dir));
  expect([readdirSync(join(blocked, FOLDER)), readdirSync(elsewhere)]).toEqual([[".gitignore", "facts"], []]);
});

test.concurrent("nothing is saved while a file's date could still hide an edit", async () => {
  const dir = project();
  await settle();
  const touching = setInterval(() => utimesSync(join(dir, RECORD), 1000, 1000), 50);
  utimesSync(join(dir, RECORD), 1000, 1000);
  await quick(dir).finally(() => clearInterval(touching));
  expect(existsSync(join(dir, CACHE))).toBe(false);
});

test("the quick way holds neither schemas nor the parser that finds a line in JSON", () => {
  const script = read(packagePath("dist"), "quick-status.script");
  expect(script.match(/ZodType|function createScanner|function quickStatus/g)).toEqual(["function quickStatus"]);
});
