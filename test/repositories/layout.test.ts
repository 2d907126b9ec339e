// Submodules, hidden files, links and ignore rules.

import { lstatSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import { scripted } from "../operations/support.ts";
import * as shelf from "../support/cheap-project.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { addSubmodule, projectThatRuns, submodule } from "./support.ts";

const { APPROVE, build, makeProject, outcomesOf, passesOf, readText, SUBMIT, write } = shelf;
const bash = (command: string): [string, unknown] => ["bash", { command }];

test("submodules are filled from the user's checkout, and a change inside one is rejected", async () => {
  const origin = projectThatRuns("sh vendor/lib/say.sh", "hello", addSubmodule);
  const dir = scratch();
  userGit(dir, "clone", "--quiet", origin, ".");
  const { run, model } = await scripted(({ role, turn }) => {
    if (role === "reviewer") return APPROVE;
    if (turn > 0) return { calls: [bash("cd vendor/lib; echo hello > inner/word.txt; rm new.sh"), SUBMIT] };
    const edits = ["inner/word.txt", "new.sh", "build.log"].map((path) => write(`vendor/lib/${path}`, "hello you"));
    return { calls: [...build("F002"), ...edits, SUBMIT] };
  });
  expect(await run(dir, "code")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("vendor/lib is empty") });
  expect([passesOf(dir), model.requests]).toEqual([[true, false], []]);

  submodule(dir, "update", "--init", "--recursive");
  expect((await run(dir, "verify")).exitCode).toBe(0);
  expect(await run(dir, "code")).toMatchObject({ exitCode: 0 });
  expect(model.requests[1].last.match(/\S+(?= is in a submodule)/g)?.sort()).toEqual([
    "vendor/lib/inner/word.txt",
    "vendor/lib/new.sh",
  ]);
  expect([passesOf(dir), outcomesOf(dir)]).toEqual([[true, true], ["passed"]]);
  expect(userGit(dir, "status", "--porcelain")).toBe("");
  expect(userGit(dir, "rev-parse", "HEAD:vendor/lib")).toBe(userGit(origin, "rev-parse", "HEAD:vendor/lib"));
});

test("what the config hides reaches no model, stays in the commits, and demotes nothing", async () => {
  const files = { "private/index.html": "the plans", "index.html": "the page's plans" };
  // In the gate's builds too, where the app's own code looks.
  const test = ["! git show HEAD:private/index.html && ! cat private/index.html"];
  const dir = makeProject({ features: 3, built: 1, files, config: { hide: ["private/**", "./index.html"], test } });
  const { run, model } = await scripted(({ role, turn }) => {
    if (role === "reviewer") return APPROVE;
    if (turn > 0) return { calls: [bash("rm -r private"), SUBMIT] };
    const looks: [string, unknown][] = [
      ["read_file", { path: "private/index.html" }],
      ["search", { pattern: "plans", path: ".git" }],
      bash("cat private/*; git show HEAD:private/index.html; git log --patch"),
    ];
    return { calls: [...build("F002"), ...looks, write("private/mine.txt", "mine"), SUBMIT] };
  });
  expect(await run(dir, "code")).toMatchObject({ exitCode: 0, stderr: expect.not.stringContaining("guards nothing") });
  expect(model.requests[1].last).toContain("private is hidden by the user");
  expect(JSON.stringify(model.requests.map(({ body }) => body))).not.toMatch(/the (page's )?plans/);
  expect(userGit(dir, "show", "HEAD:private/index.html", "HEAD:index.html")).toBe("the plansthe page's plans");

  const config = JSON.parse(readText(dir, ".lha/config.json"));
  writeFiles(dir, { ".lha/config.json": JSON.stringify({ ...config, hide: ["items/F001"] }) });
  model.requests.length = 0;
  expect((await run(dir, "verify")).exitCode).toBe(1);
  expect(await run(dir, "code")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("the config hides") });
  expect([passesOf(dir), model.requests]).toEqual([[true, true, false], []]);

  writeFiles(dir, { ".lha/config.json": JSON.stringify({ ...config, hide: ["*.key"] }) });
  expect(await run(dir, "code")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("no wildcard") });
});

test("a .lha that is a link is refused with nothing changed, and one that is ignored is committed with a word", async () => {
  const dir = makeProject({ features: 1 });
  const elsewhere = join(scratch(), "state");
  renameSync(join(dir, ".lha"), elsewhere);
  symlinkSync(elsewhere, join(dir, ".lha"));
  const tip = commitAll(dir);
  const { run, model } = await scripted();
  for (const args of [["code"], ["run"], ["note", "Be brief"]])
    expect(await run(dir, ...args)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("symbolic link") });
  expect([userGit(dir, "rev-parse", "HEAD"), userGit(dir, "status", "--porcelain")]).toEqual([tip, ""]);
  expect([lstatSync(join(dir, ".lha")).isSymbolicLink(), readdirSync(elsewhere)]).toEqual([true, ["config.json"]]);
  expect(model.requests).toEqual([]);

  rmSync(join(dir, ".lha"));
  renameSync(elsewhere, join(dir, ".lha"));
  expect(await run(dir, "code")).toMatchObject({ exitCode: 0 });

  const ignoring = makeProject({ features: 1, files: { ".gitignore": ".lha/\nprogress.md\n" } });
  const { exitCode, stderr } = await run(ignoring, "code");
  expect(exitCode).toBe(0);
  expect(stderr.split("\n").filter((line) => line.includes("keeps its state in git"))).toEqual([
    expect.stringContaining("progress.md, .lha/"),
  ]);
  expect(userGit(ignoring, "ls-files")).toContain(".lha/checks/F001.json");
});

test("a feature that `lha verify` passes on a clean checkout is not demoted, and one that it fails is", async () => {
  const dir = makeProject({ features: 1, built: 1, files: { "items/F001": "a placeholder" } });
  userGit(dir, "update-index", "--skip-worktree", "items/F001");
  writeFiles(dir, { "items/F001": "item F001" });
  const { run, model } = await scripted();
  const { exitCode, stderr } = await run(dir, "code");
  expect([exitCode, passesOf(dir), model.requests]).toEqual([2, [true], []]);
  expect(stderr).toContain("skip-worktree on items/F001");

  writeFiles(dir, { "items/F001": "a placeholder" });
  await run(dir, "code");
  expect(readRecords(dir)).toMatchObject([{ kind: "repair", demoted: [{ feature: "F001" }] }]);
});

test("nor is a start-up repaired that fails only for what git is told not to see", async () => {
  const dir = makeProject({ built: 1, files: { "init.sh": "grep ready settings\n", settings: "a placeholder" } });
  userGit(dir, "update-index", "--assume-unchanged", "settings");
  writeFiles(dir, { settings: "ready" });
  const { run, model } = await scripted();
  const { exitCode, stderr } = await run(dir, "code");
  expect([exitCode, model.requests.length, stderr]).toEqual([2, 0, expect.stringContaining("unchanged on settings")]);
  expect((await run(dir, "verify")).exitCode).toBe(1);
});

test("on a clean checkout `lha verify` goes by the commit, as the gate does", async () => {
  const dir = scratch();
  userGit(dir, "clone", "--quiet", "--config", "core.autocrlf=true", makeProject({ built: 1 }), ".");
  const { run } = await scripted();
  expect([readText(dir, "init.sh"), (await run(dir, "verify")).exitCode]).toEqual(["true\r\n", 0]);
  userGit(dir, "sparse-checkout", "set", ".lha");
  expect([(await run(dir, "code")).exitCode, (await run(dir, "verify")).exitCode]).toEqual([0, 0]);
  writeFiles(dir, { "init.sh": "false\n" });
  expect((await run(dir, "verify")).exitCode).toBe(1);
});

test("a sparse checkout that leaves out lha's files is refused, and they are not taken to be deleted", async () => {
  const dir = makeProject({ built: 1 });
  const tip = userGit(dir, "rev-parse", "HEAD");
  userGit(dir, "sparse-checkout", "set", "items");
  const { run } = await scripted();
  const { exitCode, stderr } = await run(dir, "note", "Be brief");
  expect([exitCode, userGit(dir, "rev-parse", "HEAD")]).toEqual([2, tip]);
  expect(stderr).toContain("git sparse-checkout add .lha");
});
