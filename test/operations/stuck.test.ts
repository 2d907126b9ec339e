import { expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import {
  build,
  buildAtOnce,
  featureOf,
  honest,
  itemCheck,
  makeProject,
  outcomesOf,
  PLAN,
  planOf,
  SUBMIT,
} from "../support/cheap-project.ts";
import { userGit } from "../support/lha.ts";
import { call } from "../support/stand-in.ts";
import { scripted, statusJson } from "./support.ts";

test("three failed attempts block a feature, and three blocked in a row stop the project until a retry", async () => {
  const dir = makeProject({ features: 4 });
  let able = false;
  const { run, model } = await scripted((request) =>
    able
      ? buildAtOnce(request)
      : { calls: [...build(featureOf(request)), ["give_up", { reason: "The shelf is stuck." }]] },
  );
  expect((await run(dir, "code")).exitCode).toBe(1);
  expect((await run(dir, "run")).exitCode).toBe(4);
  expect(await statusJson(dir)).toMatchObject({ blocked: 3, failing: 1, sessions: 9 });
  expect(model.requests[1].brief).toMatch(/code is on lha\/attempt\/F001.*The shelf is stuck/s);

  const stopped = await run(dir, "code", "--keep-going");
  expect([stopped.exitCode, model.requests.length]).toEqual([4, 9]);
  expect(stopped.stdout).toContain("lha feature retry");
  able = true;
  await run(dir, "feature", "retry");
  expect((await run(dir, "code")).exitCode).toBe(0);
  expect(userGit(dir, "branch", "--list", "lha/attempt/F001*")).toBe("");
});

test("a feature is split two levels deep at most, and keeps its own text", async () => {
  const dir = makeProject({ features: 1 });
  const [before] = planOf(dir);
  const part = (name: string) => ({ description: `Part ${name}`, steps: ["Look"] });
  const { run, model } = await scripted((request) => {
    const id = featureOf(request);
    if (request.role === "coder" && request.brief.includes("was split into")) {
      return { calls: [PLAN, ["set_check", { steps: itemCheck("F004"), already_built: true }], SUBMIT] };
    }
    if (request.role !== "coder" || !["F001", "F002", "F004"].includes(id) || request.turn > 1) return honest(request);
    return request.turn === 0
      ? call("split_feature", { features: [part(`${id}a`), part(`${id}b`)] })
      : { calls: build(id) };
  });
  expect((await run(dir, "run")).exitCode).toBe(0);
  expect(planOf(dir).map(({ id }: { id: string }) => id)).toEqual(["F004", "F005", "F002", "F003", "F001"]);
  expect(planOf(dir).at(-1)).toEqual({ ...before, passes: true, depends_on: ["F002", "F003"] });
  expect(model.requests.some(({ last }) => last.includes("a part of a part"))).toBe(true);
});

test("a question parks its feature, and the answer reaches the next brief", async () => {
  const dir = makeProject({ features: 1 });
  const { run } = await scripted((request) =>
    request.role === "coder" && !request.brief.includes("Oak, please")
      ? call("ask_human", { question: "Oak or pine?" })
      : honest(request),
  );
  expect((await run(dir, "run")).exitCode).toBe(4);
  expect((await run(dir, "status")).stdout).toContain("Oak or pine?");
  await run(dir, "feature", "answer", "F001", "Oak, please");
  expect((await run(dir, "code")).exitCode).toBe(0);
  expect(outcomesOf(dir)).toEqual(["asked", "answered", "passed"]);
});

test("a session that meets its step limit is a failed attempt, and a spent budget is none", async () => {
  const dir = makeProject({ features: 1, config: { limits: { session_steps: 6 } } });
  const { run, model } = await scripted(({ turn }) => ({
    ...call("bash", { command: `echo ${turn}` }),
    usage: { input_tokens: 100_000, output_tokens: 0 },
  }));
  const spent = await run(dir, "code", "--budget", "1");
  expect([spent.exitCode, model.requests.length]).toEqual([5, 3]);
  expect(spent.stderr).toContain("--budget");
  expect(await statusJson(dir)).toMatchObject({ cost_usd: expect.closeTo(1.2), features: [{ attempts: 0 }] });
  expect(userGit(dir, "status", "--porcelain")).toBe("");

  expect((await run(dir, "code")).exitCode).toBe(1);
  expect(model.requests).toHaveLength(6);
  expect(readRecords(dir)).toMatchObject([{ outcome: "failed", cost_usd: expect.closeTo(2.4), steps: 6 }]);
});
