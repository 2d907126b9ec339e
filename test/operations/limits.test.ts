// What the user asks for binds, or is refused.
import { expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import { APPROVE, build, buildAtOnce, makeProject, outcomesOf, passesOf, SUBMIT } from "../support/cheap-project.ts";
import { userGit } from "../support/lha.ts";
import { TEXT_SEARCH_ONLY } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";
import { call } from "../support/stand-in.ts";
import { scripted } from "./support.ts";

const UNPRICED = "claude-mythos-5-2";

test("--review holds for a session that is resumed with it, and for every later resume", async () => {
  const dir = makeProject({ features: 1 });
  const { run, model } = await scripted((request) =>
    model.requests.length <= 2 ? { fault: "no_credit" } : buildAtOnce(request),
  );
  const exits = [await run(dir, "code"), await run(dir, "code", "--review"), await run(dir, "code")];
  expect(exits.map(({ exitCode }) => exitCode)).toEqual([7, 7, 0]);
  expect(passesOf(dir)).toEqual([false]);
  expect(userGit(dir, "branch", "--list", "lha/review/*")).toContain("F001");
});

test.each([
  ["--budget", { model: UNPRICED }, ["--budget", "1"]],
  ["--budget", { roles: { reviewer: { model: UNPRICED } } }, ["--budget", "1"]],
  ["--budget", { roles: { explorer: { model: UNPRICED } } }, ["--budget", "1"]],
  ["limits.project_usd", { model: UNPRICED, limits: { project_usd: 5 } }, []],
  ["limits.session_usd", { model: UNPRICED, limits: { session_usd: 5 } }, []],
])("%s is refused before any request with %j", async (limit, config, flags) => {
  const { run, model } = await scripted();
  const { exitCode, stderr } = await run(makeProject({ config }), "code", ...flags);
  expect([exitCode, model.requests]).toEqual([2, []]);
  expect(stderr).toMatch(new RegExp(`${limit} cannot hold.*${UNPRICED}.*prices`, "s"));
});

test("a run does not pay for init if its coder has no price", async () => {
  const dir = scratch({
    ".lha/config.json": JSON.stringify({ roles: { coder: { model: UNPRICED } }, memory: TEXT_SEARCH_ONLY }),
  });
  const { run, model } = await scripted();
  expect([(await run(dir, "run", "a shelf", "--budget", "1")).exitCode, model.requests]).toEqual([2, []]);
});

test("a model with no price works under limits in tokens", async () => {
  const dir = makeProject({ config: { model: UNPRICED, limits: { project_usd: 5, project_tokens: 1e6 } } });
  expect((await (await scripted()).run(dir, "code")).exitCode).toBe(0);
  expect(readRecords(dir)[0].unpriced_tokens).toBeGreaterThan(0);
});

test.each([
  ["step", { session_steps: 1 }],
  ["dollar", { session_usd: 1 }],
])("the reviewer can look around after a submit on the session's last %s", async (_, limits) => {
  const dir = makeProject({ features: 1, config: { limits } });
  const { run } = await scripted(({ role, turn }) => {
    if (role === "coder") return { calls: [...build("F001"), SUBMIT], usage: { input_tokens: 300_000 } };
    return turn < 2 ? call("read_file", { path: turn ? "items/F001" : "spec.md" }) : APPROVE;
  });
  expect((await run(dir, "code")).exitCode).toBe(0);
  expect(readRecords(dir)).toMatchObject([{ outcome: "passed", steps: 4 }]);
});

test("the reviewer's allowance has an end", async () => {
  const dir = makeProject({ features: 1, config: { limits: { session_steps: 1 } } });
  const { run, model } = await scripted((request) =>
    request.role === "coder" ? buildAtOnce(request) : call("read_file", { path: "spec.md", limit: request.turn + 1 }),
  );
  expect([(await run(dir, "code")).exitCode, model.requests.length, outcomesOf(dir)]).toEqual([1, 11, ["failed"]]);
});
