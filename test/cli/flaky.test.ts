import { expect, test } from "vitest";
import { standingOf } from "../../src/operations/standing.ts";
import { readProject } from "../../src/project/project.ts";
import { statusOf } from "../../src/project/state.ts";
import { type Entry, feature, projectDir } from "../project/fixtures.ts";
import { commitAll, lha } from "../support/lha.ts";

const evidence = "Step 2 failed once in 3 runs:\n<img src=x> \u001b[2Jwas missing";
const repairs = (outcome: Entry["outcome"], times: number) =>
  Array<Entry>(times).fill({ kind: "repair", feature: "A", steadies: true, outcome });
const json = async (dir: string) => JSON.parse((await lha(dir, ["status", "--json"])).stdout);

function project(records: Entry[] = [], others: object[] = []) {
  const found: Entry = { kind: "specialist", outcome: "done", flaky: [{ feature: "A", evidence }] };
  const features = [feature("A", { passes: true }), ...others];
  const dir = projectDir({ features, checks: ["A"], records: [found, ...records] });
  commitAll(dir);
  return dir;
}

test.concurrent("status, feature show and the report give a flaky check's evidence as text", async () => {
  const dir = project();
  const commands = [["status"], ["feature", "show", "A"], ["report", "--out", "-"]];
  const [status, show, report] = await Promise.all(commands.map(async (args) => (await lha(dir, args)).stdout));
  expect(status).toMatch(/Flaky checks\n {2}A {2}Step 2 failed once in 3 runs: <img.*Next\n {2}A .*check is flaky/s);
  expect(show).toMatch(/State: passing\n.*Flaky: Step 2 failed once in 3 runs:\n {2}<img/s);
  expect(report).toMatch(/<h2>Flaky checks<\/h2>.*runs: &lt;img.*>flaky<.*<p>Step 2 .*\n&lt;img/s);
  expect(report).not.toContain("<img src=x");
  expect(status + show + report).not.toContain("\u001b");
  expect(await json(dir)).toMatchObject({ flaky: ["A"], passing: 1, complete: true, next: "A" });
});

test.concurrent("it does not change the exit code of status --check", async () => {
  const blocked = project(Array(3).fill({ feature: "B", outcome: "failed" }), [feature("B")]);
  const dirs = [project(), project(repairs("failed", 3)), project([], [feature("B")]), blocked];
  const results = await Promise.all(dirs.map((dir) => lha(dir, ["status", "--check"])));
  expect(results.map(({ exitCode }) => exitCode)).toEqual([0, 0, 1, 4]);
});

test.concurrent.each([[["retry", "A"]], [["retry"]]])("%j gives it new repairs", async (args) => {
  const dir = project(repairs("failed", 3));
  expect(standingOf(statusOf(readProject(dir)))).toEqual({
    exitCode: 4,
    message: expect.stringMatching(/^1 of 1 .*\n1 flaky check: A\n.*lha feature retry A$/),
  });
  expect((await lha(dir, ["feature", ...args])).stdout).toMatch(/a later session takes it up|Unblocked 1 feature: A/);
  expect(await json(dir)).toMatchObject({ flaky: ["A"], next: "A", needs_person: [] });
  expect((await lha(dir, ["feature", ...args])).stdout).toContain("nothing was changed");
});

test.concurrent("the question of its repair can be answered", async () => {
  const dir = project(repairs("asked", 1));
  expect(await json(dir)).toMatchObject({ passing: 1, next: null });
  await lha(dir, ["feature", "answer", "A", "wait for the list"]);
  expect(await json(dir)).toMatchObject({ passing: 1, next: "A", needs_person: [] });
});
