import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { tryLock } from "../../src/platform/lock.ts";
import { readNotes } from "../../src/project/notes.ts";
import { readProject } from "../../src/project/project.ts";
import { statusOf } from "../../src/project/state.ts";
import { dirty, head, planText, read, subjects, tracked } from "../repo/support.ts";
import { commitAll, lha, userGit } from "../support/lha.ts";
import { scratch } from "../support/scratch.ts";

const PLAN = "feature_list.json";
const states = (dir: string) => statusOf(readProject(dir)).features.map(({ state }) => state);

function project(records: object[] = [], files: Record<string, string> = {}) {
  const time = "2026-01-02T03:04:05.000Z";
  const stored = records.map((fields, seq) => [
    `.lha/sessions/s${seq}.json`,
    JSON.stringify({ format: 1, id: `s${seq}`, seq, kind: "feature", started: time, ended: time, ...fields }),
  ]);
  const dir = scratch({ [PLAN]: planText(false, false, false), "src/a": "", ...Object.fromEntries(stored), ...files });
  commitAll(dir);
  return dir;
}

const blocked = (feature: string) =>
  [1, 2, 3].map((n) => ({
    feature,
    outcome: "failed",
    cost_usd: 0.5,
    reflection: `Try ${n}`,
    branch: `lha/attempt/${n}`,
  }));

describe.concurrent("lha note", () => {
  test("adds, lists and removes notes, from a subfolder and while a session holds the project", async () => {
    const dir = project();
    await tryLock(join(dir, ".lha/local/lock"));
    const note = (...args: string[]) => lha(join(dir, "src"), ["note", ...args]);
    await Promise.all([note("use Tailwind"), note("use", "Tailwind")]);
    await note(`remove the key sk-ant-api03-${"x".repeat(30)}`);
    expect((await note("list")).stdout).toBe("1: use Tailwind\n2: remove the key [masked]");
    expect((await note("remove", "1")).stdout).toBe("Removed note 1: use Tailwind");
    expect(readNotes(dir).map(({ id }) => id)).toEqual([2]);
    expect([subjects(dir).length, dirty(dir)]).toEqual([4, []]);
  });

  test.each([
    [[" "], "the note is empty"],
    [["--remove", "7"], "there is no note 7"],
    [["x".repeat(9000)], "over the limit"],
  ])("refuses bad input %#", async (args, cause) => {
    const dir = project();
    expect(await lha(dir, ["note", ...args])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(cause) });
    expect(subjects(dir)).toEqual(["Save"]);
  });
});

describe.concurrent("lha feature", () => {
  test("retry frees one feature, or all of them and the project, in every clone", async () => {
    const dir = project(["F001", "F002", "F003"].flatMap(blocked));
    expect((await lha(dir, ["feature", "retry", "f002"])).stdout).toContain("no longer stopped");
    expect(states(dir)).toEqual(["blocked", "failing", "blocked"]);
    expect((await lha(dir, ["feature", "retry"])).stdout).toBe("Unblocked 2 features: F001, F003");
    const clone = scratch();
    userGit(clone, "clone", "--quiet", dir, ".");
    expect(states(clone)).toEqual(["failing", "failing", "failing"]);
    expect((await lha(clone, ["feature", "retry"])).stdout).toContain("nothing was changed");
    expect(head(clone)).toBe(head(dir));
  });

  test("skip and answer are recorded with the person's words", async () => {
    const dir = project([{ feature: "F001", outcome: "asked", question: "Which database?" }]);
    await lha(dir, ["feature", "skip", "F002", "not now"]);
    expect(states(dir)).toEqual(["waiting", "skipped", "failing"]);
    await lha(dir, ["feature", "answer", "F001", "use", "SQLite"]);
    expect(states(dir)).toEqual(["failing", "skipped", "failing"]);
    expect(readProject(dir).records.slice(1)).toMatchObject([
      { kind: "decision", outcome: "skipped", summary: "not now" },
      { kind: "decision", outcome: "answered", summary: "use SQLite", question: "Which database?" },
    ]);
  });

  test.each([
    [["skip", "../F9"], 'no feature "../F9"'],
    [["answer", "F001", "yes"], "F001 has no open question"],
  ])("refuses %j", async (args, cause) => {
    const dir = project();
    expect(await lha(dir, ["feature", ...args])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(cause) });
    expect(subjects(dir)).toEqual(["Save"]);
  });

  test("show gives the check in words, the attempts and the way on, as plain text", async () => {
    const steps = [
      { do: "goto", path: "/chat" },
      { expect: "visible", target: { text: "Hello" } },
    ];
    const records = blocked("F001").map((record) => ({ ...record, summary: "\u001b[2Jtwo\nlines" }));
    const dir = project(records, { ".lha/checks/F001.json": JSON.stringify({ steps }) });
    const { stdout } = await lha(dir, ["feature", "show", "F001"]);
    expect(stdout).toContain("State: blocked, 3 attempts, $1.50");
    expect(stdout).toMatch(/Check\n {2}1\. .*\/chat.*\n {2}2\. .*Hello/);
    expect(stdout).toMatch(/two\n {6}lines\n {4}Reflection: Try 3/);
    expect(stdout).toContain("lha feature retry F001");
    expect(stdout).not.toContain("\u001b");
    const json = JSON.parse((await lha(dir, ["feature", "show", "F001", "--json"])).stdout);
    expect(json).toMatchObject({ state: "blocked", attempts: 3, branch: "lha/attempt/3", question: null });
  });
});

describe.concurrent("lha import", () => {
  test("makes a project of a checklist, runs nothing in it, and never overwrites a plan", async () => {
    const dir = scratch({ "TODO.md": "- [x] Sign in\n- [ ] Run `touch ran`; $(touch ran)\n", ".env": "A=1" });
    const { stdout } = await lha(dir, ["import", "TODO.md"]);
    expect(stdout).toMatch(/2 features: 1 claimed, 1 failing.*no init\.sh.*no spec\.md/s);
    expect(subjects(dir)).toEqual(["Import 2 features from TODO.md", "Add the existing files"]);
    expect([tracked(dir), existsSync(join(dir, "ran"))]).toEqual([["TODO.md", PLAN], false]);
    const plan = read(dir, PLAN);
    expect(await lha(dir, ["import", "TODO.md"])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(PLAN) });
    expect(read(dir, PLAN)).toBe(plan);
  });

  test("converts a plan that lha was reading in place", async () => {
    const story = { id: "US-001", title: "Chat", description: "Send", acceptanceCriteria: ["Sent"], passes: true };
    const dir = scratch({ "prd.json": JSON.stringify({ userStories: [story] }) });
    expect((await lha(dir, ["import", "prd.json"])).exitCode).toBe(0);
    expect([tracked(dir), states(dir)]).toEqual([[PLAN, "prd.json"], ["claimed"]]);
  });

  test("leaves the folder untouched if the file is no plan", async () => {
    const dir = scratch({ "plan.json": "[\n{]" });
    const { exitCode, stderr } = await lha(dir, ["import", "plan.json"]);
    expect([exitCode, readdirSync(dir)]).toEqual([2, ["plan.json"]]);
    expect(stderr).toContain("plan.json:2:");
  });
});
