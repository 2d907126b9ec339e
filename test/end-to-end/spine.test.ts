import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import { lha, userGit } from "../support/lha.ts";
import { makeProject, passesOf, planOf, readText, statusJson } from "../support/project.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { scripted } from "../support/sessions.ts";

test("init, code until nothing is left, and status, in an empty folder with an awkward name", async () => {
  const { model, run } = await scripted();
  const dir = join(scratch({ "我的 app/.keep": "" }), "我的 app");
  const init = await run(dir, "init", "build a shelf");
  expect(init.exitCode, init.stderr).toBe(0);
  expect(readText(dir, "spec.md")).toMatch(/^build a shelf\n.*Items are files/s);
  expect(passesOf(dir)).toEqual([false, false]);

  const first = await run(dir, "code");
  expect(first.exitCode, first.stderr).toBe(0);
  expect(first.stdout).toContain("F001 passes");
  expect(userGit(dir, "show", "--name-only", "--format=").split("\n")).toEqual([
    ".lha/checks/F001.json",
    expect.stringMatching(/^\.lha\/sessions\//),
    "feature_list.json",
    "items/F001",
    "progress.md",
  ]);
  expect(userGit(dir, "show", "--numstat", "--format=", "--", "feature_list.json")).toMatch(/^1\t1\t/);

  const second = await run(join(dir, "items"), "code", "--json");
  expect(second.stdout.split("\n").map((line) => JSON.parse(line).type)).toContain("session_finished");
  expect(model.requests.findLast(({ role }) => role === "coder")?.brief).toContain("Item F001 is a file under items/.");

  expect((await run(dir, "code")).stdout).toContain("Specialist: tester: Found nothing.");
  const requests = model.requests.length;
  expect((await run(dir, "code", "--keep-going")).exitCode).toBe(3);
  expect(model.requests).toHaveLength(requests);
  expect(userGit(dir, "status", "--porcelain")).toBe("");
  expect(await statusJson(dir)).toMatchObject({ total: 2, passing: 2, sessions: 4, next: null });
  const found = JSON.parse((await run(dir, "memory", "search", "where is item F002 kept", "--json")).stdout);
  expect(found).toMatchObject({
    engine: "milvus",
    hits: expect.arrayContaining([expect.objectContaining({ kind: "lesson" })]),
  });

  const [one, two] = model.requests.filter(({ role, turn }) => role === "coder" && turn === 0);
  const fixedPart = ({ body }: typeof one) => JSON.stringify([body.system, body.tools]);
  expect(fixedPart(one)).toBe(fixedPart(two));
});

test("a plan of 200 features arrives in batches, from a request on standard input", async () => {
  const { env } = await scripted();
  const dir = scratch();
  const { exitCode, stderr } = await lha(dir, ["init", "--spec", "-", "--features", "200"], env, "A large shelf.\r\n");
  expect(exitCode, stderr).toBe(0);
  expect(stderr).toContain("Features planned");
  expect(planOf(dir)).toHaveLength(200);
  expect(readText(dir, "spec.md").startsWith("A large shelf.\r\n")).toBe(true);
  expect(readText(dir, "progress.md").split("\n").length).toBeLessThan(200);
  expect(userGit(dir, "rev-list", "--count", "HEAD")).toBe("1");
  expect(readRecords(dir)).toMatchObject([{ kind: "init", outcome: "done" }]);
});

describe("bad input is exit 2, with the next step, and changes nothing", () => {
  const refused = ({ exitCode, stderr }: { exitCode?: number; stderr: string }, cause: RegExp) => {
    expect(stderr).toMatch(cause);
    expect(stderr).not.toMatch(/\n\s+at /);
    expect(exitCode).toBe(2);
  };

  test.each([
    ["no prompt", ["init"], {}, /no prompt/],
    ["no key", ["init", "a shelf"], { ANTHROPIC_API_KEY: undefined }, /ANTHROPIC_API_KEY/],
    ["no browser", ["init", "a shelf"], { LHA_BROWSER: "/nonexistent/chrome" }, /LHA_BROWSER/],
    ["no such spec", ["init", "--spec", "idea.md"], {}, /idea\.md/],
    ["not a project", ["code"], {}, /lha init/],
  ])("%s", async (_, args, env, cause) => {
    const dir = scratch();
    refused(await (await scripted(undefined, env)).run(dir, ...args), cause);
    expect(readdirSync(dir)).toEqual([]);
  });

  test("a rejected key", async () => {
    const dir = scratch();
    refused(await (await scripted(() => ({ fault: "bad_key" }))).run(dir, "init", "a shelf"), /key/i);
    expect(readdirSync(dir)).toEqual([]);
  });

  test("in a project", async () => {
    const { run, model } = await scripted();
    const dir = makeProject();
    refused(await run(dir, "init", "another app"), /has a plan already/);
    refused(await run(dir, "code", "--feature", "F999"), /F999/);
    refused(await run(dir, "team", "wizard"), /tester/);
    writeFiles(dir, { "feature_list.json": '[\n{"id": "F001" "passes": false}]' });
    refused(await run(dir, "code"), /feature_list\.json:2:/);
    expect(userGit(dir, "rev-list", "--count", "HEAD")).toBe("1");
    expect(existsSync(join(dir, ".lha/sessions"))).toBe(false);
    expect(model.requests).toEqual([]);
  });
});
