import { expect, test, vi } from "vitest";
import { type ReplayOptions, replayChecks } from "../../src/checks/replay.ts";
import { needsBrowser } from "../../src/checks/run-check.ts";
import type { Check } from "../../src/checks/schema.ts";
import { writeFiles } from "../support/scratch.ts";
import { checkOf, openEnvironment } from "./environment.ts";
import { sharedEnvironment } from "./shared-environment.ts";

const environment = sharedEnvironment();
const get = (path: string, comparison: object) => [
  { do: "request", path },
  { expect: "response", ...comparison },
];
const post = { do: "request", path: "/notes", body: "note" };
const adds = checkOf([post, { expect: "response", status: 201 }]);
const needsEmpty = checkOf(get("/notes", { field: "notes", equals: [] }));
const broken = checkOf(get("/fail", { status: 200 }));

async function replay(checks: Record<string, Check>, options: Partial<ReplayOptions> = {}, on = environment) {
  const results = await replayChecks(new Map(Object.entries(checks)), on, { concurrency: 1, ...options });
  return Object.fromEntries(results.map(({ id, result, warning }) => [id, warning ? `${result}, warned` : result]));
}

test("a fresh check gets empty data, and an unmarked one that needs it passes with a warning", async () => {
  const seen: string[] = [];
  const checks = { fresh: { ...needsEmpty, fresh: true }, adds, unmarked: needsEmpty, broken };
  const results = await replay(checks, { onResult: ({ id }) => seen.push(id) });
  expect(Object.entries(results).join(" ")).toBe("fresh,pass adds,pass unmarked,pass, warned broken,fail");
  expect(seen.sort()).toEqual(Object.keys(checks).sort());
});

test("passing checks share one start, and a fresh one that fails is not replayed", async () => {
  const start = vi.spyOn(environment.app, "start");
  await replay({ a: adds, b: adds, broken: { ...broken, fresh: true } });
  expect(start).toHaveBeenCalledTimes(2);
  start.mockRestore();
});

test("checks run at once", async () => {
  const meets = (own: string, other: string) =>
    checkOf([
      { do: "run", command: `cd $DATA_DIR; touch ${own}; until [ -e ${other} ]; do sleep .02; done` },
      { expect: "output", exit: 0 },
    ]);
  expect(await replay({ a: meets("a", "b"), b: meets("b", "a") }, { concurrency: 2 })).toEqual({
    a: "pass",
    b: "pass",
  });
});

test("checks that stub or restart run alone", async () => {
  const stubs = (body: string) =>
    checkOf([
      { do: "stub", path: "/v1/chat", body, delay_ms: 50 },
      { do: "request", path: "/ask", body },
      { expect: "response", equals: body },
    ]);
  const restarts = checkOf([{ do: "restart_app" }, ...get("/", { status: 200 })]);
  const slow = checkOf(get("/slow?ms=500", { status: 200 }));
  const results = await replay({ a: stubs("a"), b: stubs("b"), restarts, slow }, { concurrency: 4 });
  expect(Object.values(results)).toEqual(["pass", "pass", "pass", "pass"]);
});

test("after maxFailures the rest is left out, and failures that a replay clears do not count", async () => {
  const results = await replay(
    { adds, unmarked: needsEmpty, b1: broken, b2: broken, b3: broken, last: adds },
    { maxFailures: 2 },
  );
  expect(results).toEqual({ adds: "pass", unmarked: "pass, warned", b1: "fail", b2: "fail" });
});

test("a check that crashes the app does not take the others with it", async () => {
  const crashes = checkOf([
    { do: "request", method: "POST", path: "/crash" },
    { expect: "response", status: 200 },
  ]);
  const results = await replay({ crashes, a: adds, b: adds });
  expect([results.crashes, results.a?.slice(0, 4), results.b?.slice(0, 4)]).toEqual(["fail", "pass", "pass"]);
});

test("with no server, commands are checked without a browser, and what cannot run is an error", async () => {
  const tool = await openEnvironment(false, { LHA_BROWSER: "/nonexistent" });
  const runs = checkOf([
    { do: "run", command: "echo hi" },
    { expect: "output", equals: "hi" },
  ]);
  const page = checkOf([{ expect: "title", equals: "Home" }]);
  expect([needsBrowser([runs], tool.flows), needsBrowser([runs, page], tool.flows)]).toEqual([false, true]);
  expect(await replay({ runs, page }, {}, tool)).toEqual({ runs: "pass", page: "error" });

  await tool.app.close();
  writeFiles(tool.app.dir, { "init.sh": "echo No such module; exit 1" });
  const results = await replayChecks(
    new Map([
      ["a", runs],
      ["b", { ...runs, fresh: true }],
    ]),
    tool,
    { concurrency: 2, maxFailures: 1 },
  );
  const notRun = { result: "error", message: expect.stringContaining("No such module") };
  expect(results).toMatchObject([notRun, notRun]);
  await tool.close();
});
