import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { type Lock, tryLock } from "../../src/platform/lock.ts";
import { FILES } from "../../src/project/layout.ts";
import { Trace } from "../../src/trace/trace.ts";
import { type Contents, type Entry, feature, projectDir } from "../project/fixtures.ts";
import { lha } from "../support/lha.ts";
import { scratch, scratchEnv, writeFiles } from "../support/scratch.ts";

const usage = { input: 50, output: 10, cache_read: 900, cache_write: 50 };
const failures = (id: string) => Array<Entry>(3).fill({ feature: id, outcome: "failed" });
const json = async (dir: string) => JSON.parse((await lha(dir, ["status", "--json"])).stdout);
const text = async (dir: string) => (await lha(dir, ["status"])).stdout;

const STARTED: Contents = {
  features: [feature("F001", { passes: true }), feature("F002"), feature("F003", { category: "样式" })],
  checks: ["F001"],
  records: [
    { kind: "init", outcome: "done", cost_usd: 0.1 },
    { feature: "F001", outcome: "passed", cost_usd: 0.2, usage, summary: "Built\nit\u001b[2J" },
  ],
};

test("--json has the promised shape, from a subfolder, with no git and no key, and writes nothing", async () => {
  const dir = projectDir(STARTED);
  writeFiles(dir, { "我的 src/a": "" });
  const before = readdirSync(dir, { recursive: true });
  const env = scratchEnv({ PATH: "", ANTHROPIC_API_KEY: undefined });
  const { stdout, stderr, exitCode } = await lha(scratch(), ["status", "--json", "-C", join(dir, "我的 src")], env);
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: "" });
  expect(JSON.parse(stdout)).toMatchObject({
    ...{ total: 3, passing: 1, claimed: 0, failing: 2, waiting: 0, blocked: 0, skipped: 0 },
    ...{ sessions: 2, cost_usd: 0.3, next: "F002", cache_share: 0.9, flaky: [] },
    features: [
      { id: "F001", description: "Feature F001", state: "passing", attempts: 1 },
      { id: "F002" },
      { id: "F003" },
    ],
  });
  expect(readdirSync(dir, { recursive: true })).toEqual(before);
});

test("people get the bar, categories, spend, sessions, what is next, and the state of memory", async () => {
  const output = await text(projectDir(STARTED));
  expect(output).toContain(`${"█".repeat(10)}${"░".repeat(20)}  1/3 passing (33%), 2 failing`);
  expect(output).toContain("  functional  1/2\n  样式        0/1");
  expect(output).toContain("$0.30 of a $200.00 budget, in 2 sessions\n  90% of input was read from the cache");
  expect(output).toMatch(/F001 {2}passed {2}\$0\.20 {2}Built it/);
  expect(output).toContain("Next\n  F002  Feature F002");
  expect(output).toContain("Memory is behind");
  expect(output).not.toContain("\u001b");
});

test("an unknown cost, a question and a spent budget are all shown", async () => {
  const records: Entry[] = [
    { feature: "A", outcome: "asked", question: "Which currency?", unpriced_tokens: 12_345 },
    { feature: "B", outcome: "interrupted", cost_usd: 2 },
  ];
  const output = await text(
    projectDir({ features: [feature("A"), feature("B")], records, config: { limits: { project_usd: 2 } } }),
  );
  expect(output).toContain("$2.00 plus an unknown cost (12,345 tokens with no price) of a $2.00 budget");
  expect(output).toMatch(/Needs a person\n.*lha run --budget 3\n.*Which currency\?.*lha feature answer A/);
});

test.concurrent.each<[string, number, Contents]>([
  [
    "all pass but for a skipped one",
    0,
    {
      features: [feature("A", { passes: true }), feature("B")],
      checks: ["A"],
      records: [{ feature: "B", outcome: "skipped" }],
    },
  ],
  ["a feature is only claimed", 1, { features: [feature("A", { passes: true })] }],
  ["one is blocked and another is ready", 1, { features: [feature("A"), feature("B")], records: failures("A") }],
  [
    "the rest depends on a blocked one",
    4,
    { features: [feature("A"), feature("B", { depends_on: ["A"] })], records: failures("A") },
  ],
  [
    "the project is stopped",
    4,
    { features: [..."ABCD"].map((id) => feature(id)), records: [..."ABC"].flatMap(failures) },
  ],
])("--check when %s exits %i", async (_, code, contents) => {
  const { exitCode, stdout } = await lha(projectDir(contents), ["status", "--check", "--json"]);
  expect(exitCode).toBe(code);
  expect(JSON.parse(stdout).next === null).toBe(code !== 1);
});

describe("a session with no final record", () => {
  function session(dir: string, id: string, replies: number) {
    const trace = new Trace(join(dir, FILES.traces), id, { secrets: [], listener: () => {} });
    trace.emit({ type: "session_started", kind: "feature", title: "Third", feature: "F003" });
    for (let step = 1; step <= replies; step++) {
      trace.emit({
        type: "reply",
        agent: "main",
        step,
        model: "m",
        content: [],
        stop_reason: "",
        usage,
        cost_usd: 1,
        ms: 1,
      });
    }
    return trace;
  }

  test("is running while the lock is held, then interrupted, and its spend counts", async () => {
    const dir = projectDir(STARTED);
    session(dir, "killed", 2);
    const lock = (await tryLock(join(dir, FILES.lock))) as Lock;
    expect(await text(dir).finally(lock.release)).toMatch(
      /F003 \(Third\) is running: 2 steps, \$2\.00.*Next\n {2}F002/s,
    );
    expect(await json(dir)).toMatchObject({
      cost_usd: 2.3,
      sessions: 2,
      next: "F003",
      unfinished: [{ running: false }],
    });
  });

  test("is counted once when it was paused, and says why", async () => {
    const records: Entry[] = [{ feature: "F003", outcome: "interrupted", cost_usd: 1, steps: 1 }];
    const dir = projectDir({ ...STARTED, records });
    session(dir, "s1", 3).emit({ type: "session_paused", reason: "no credit" });
    expect(await text(dir)).toMatch(
      /\$3\.00 of a .*interrupted after 3 steps, \$3\.00 \(no credit\)\. Resume it with: lha code/s,
    );
  });
});

test("what cannot be read is exit 2, with the cause and the next step on stderr", async () => {
  const [broken, none] = await Promise.all([
    lha(scratch({ "feature_list.json": '[\n{"id" "A"}]' }), ["status", "--json"]),
    lha(scratch(), ["status"]),
  ]);
  expect(broken).toMatchObject({ exitCode: 2, stdout: "" });
  expect(broken.stderr).toMatch(
    /^error: feature_list\.json:2:7: not valid JSON: colon expected at "A"\nNothing was changed[^\n]*$/,
  );
  expect(none).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(/not an lha project.*\n.*lha init/) });
});
