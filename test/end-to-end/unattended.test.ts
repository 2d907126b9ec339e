// Runs the very scripts of templates/github-workflow.yml, against a bare remote and with a new "runner" for each job.
import { chmodSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { readTemplate } from "../../src/platform/paths.ts";
import { readRecords } from "../../src/project/records.ts";
import {
  APPROVE,
  build,
  buildAtOnce,
  featureOf,
  makeCheapProject,
  makeProject,
  SUBMIT,
} from "../support/cheap-project.ts";
import { startGitHub } from "../support/github.ts";
import { BIN, commitAll, userGit } from "../support/lha.ts";
import { outcomesOf, passesOf, readText, write } from "../support/project.ts";
import { scratch, scratchEnv, writeFiles } from "../support/scratch.ts";
import { type Script, type StandIn, startStandIn } from "../support/stand-in.ts";

const steps: { id?: string; run: string; env?: object }[] = parse(readTemplate("github-workflow.yml")).jobs.sessions
  .steps;
const bin = scratch();
const PATH = `${bin}:${process.env.PATH}`;
symlinkSync(BIN, join(bin, "lha"));

async function hosted(features: number, script: Script, onFinished: (close: () => Promise<void>) => void) {
  const remote = scratch();
  userGit(remote, "clone", "--quiet", "--bare", makeProject({ features }), ".");
  const model = await startStandIn(script);
  onFinished(model.close);
  return { remote, model };
}

function cloneOf(remote: string) {
  const dir = scratch();
  userGit(dir, "clone", "--quiet", remote, ".");
  return dir;
}

async function runJob(remote: string, model: StandIn, limits = {}) {
  const [cwd, home] = [cloneOf(remote), scratch()];
  const runner = {
    PATH,
    GITHUB_REF: "refs/heads/main",
    GITHUB_TOKEN: "dummy-token-for-tests",
    LHA_NOTIFY_URL: "",
    RUNNER_TEMP: home,
    GITHUB_STEP_SUMMARY: join(home, "summary"),
  };
  const runStep = (id: string) => {
    const step = steps.find((step) => step.id === id);
    const env = scratchEnv({ ...step?.env, ...runner, ...model.env, ...limits });
    return execa("bash", ["-eo", "pipefail", "-c", step?.run ?? "false"], {
      cwd,
      env,
      reject: false,
      all: true,
      input: "",
    });
  };
  const { exitCode, all } = await runStep("sessions");
  await runStep("summary");
  return { exitCode, log: all, summary: readText(home, "summary"), bundle: join(home, "lha-unpushed.bundle") };
}

test("attempts, their code and the spend carry over from one fresh clone to the next", async (context) => {
  const { remote, model } = await hosted(
    1,
    (request) => {
      if (model.requests.length > 1) return buildAtOnce(request);
      const start = buildAtOnce(request).calls?.slice(0, 2) ?? [];
      return { calls: [...start, write("draft", "half"), ["give_up", { reason: "The shelf is too high." }]] };
    },
    context.onTestFinished,
  );
  expect(await runJob(remote, model, { LAST_START_SECONDS: "0" })).toMatchObject({ exitCode: 0 });
  const branch = readRecords(cloneOf(remote))[0]?.branch;
  expect(userGit(remote, "show", `${branch}:draft`)).toBe("half");

  const { exitCode, log, summary } = await runJob(remote, model);
  expect(exitCode, log).toBe(0);
  expect(log).toContain("::notice::All features pass.");
  expect(summary).toMatch(/1\D+1\b.*pass/);
  expect(model.requests[1]?.brief).toContain("The shelf is too high.");
  expect([outcomesOf(cloneOf(remote)), model.requests.length]).toEqual([["failed", "passed"], 3]);
});

test("a job that is stopped by its clock pushes what it spent, beside a person's commit", async (context) => {
  const { remote, model } = await hosted(
    1,
    (request) => {
      if (request.turn === 0) return { calls: buildAtOnce(request).calls?.slice(0, 1) };
      const theirs = cloneOf(remote);
      writeFiles(theirs, { README: "mine" });
      commitAll(theirs);
      userGit(theirs, "push", "--quiet");
      process.kill(Number(readText(clock, "pid")), "SIGALRM");
      return { text: "Too late.", delayMs: 200_000 };
    },
    context.onTestFinished,
  );
  // SIGALRM tells `timeout` that its time is up, so the test depends on no real clock.
  const clock = scratch({ timeout: '#!/bin/sh\necho $$ > "$(dirname "$0")/pid"\nPATH=$REAL_PATH exec timeout "$@"\n' });
  chmodSync(join(clock, "timeout"), 0o755);
  const { exitCode, log } = await runJob(remote, model, { PATH: `${clock}:${PATH}`, REAL_PATH: PATH });
  expect(exitCode, log).toBe(0);
  expect(log).toContain("time is up");
  const after = cloneOf(remote);
  expect(readRecords(after)).toMatchObject([
    { outcome: "interrupted", cost_usd: expect.toSatisfy((cost) => cost > 0) },
  ]);
  expect(readText(after, "README")).toBe("mine");
});

test("once a push is refused, no later job spends anything", async (context) => {
  const { remote, model } = await hosted(2, buildAtOnce, context.onTestFinished);
  writeFiles(remote, { "hooks/update": '#!/bin/sh\ntest "$1" != refs/heads/main\n' });
  chmodSync(join(remote, "hooks/update"), 0o755);
  expect(await runJob(remote, model)).toMatchObject({ exitCode: 4, log: expect.stringContaining("Could not push") });
  expect(userGit(remote, "show", "lha/unpushed:items/F001")).toBe("item F001");
  expect(await runJob(remote, model)).toMatchObject({ exitCode: 4, log: expect.stringContaining("An earlier run") });
  expect(model.requests.length).toBe(2);
});

test("work that the remote refuses for what it holds is paid for once, and kept", async (context) => {
  const { remote, model } = await hosted(
    2,
    (request) => {
      const id = featureOf(request);
      if (request.role === "reviewer") return APPROVE;
      if (request.turn > 0) return { calls: [["give_up", { reason: request.last }]] };
      const isFirst = model.requests.length === 1;
      return { calls: [...build(id), write(isFirst ? ".github/workflows/ci.yml" : "huge.bin", "x"), SUBMIT] };
    },
    context.onTestFinished,
  );
  const refuse =
    '#!/bin/sh\n! git log --format= --name-only "$3" --not --all | grep -E "^.github/workflows/|huge.bin"\n';
  writeFiles(remote, { "hooks/update": refuse });
  chmodSync(join(remote, "hooks/update"), 0o755);

  // The gate knows of the workflows, so their attempt fails, and its record is pushed without its branch.
  const { exitCode, log, bundle } = await runJob(remote, model);
  expect(exitCode, log).toBe(4);
  expect(log).toMatch(/A branch of lha's was refused.*The work itself is refused/s);
  const clone = cloneOf(remote);
  expect(readRecords(clone)).toMatchObject([
    { outcome: "failed", objection: { detail: expect.stringContaining("ci.yml is changed") } },
  ]);
  userGit(clone, "merge", "--quiet", "origin/lha/unpushed");
  expect([outcomesOf(clone), passesOf(clone)]).toEqual([
    ["failed", "passed"],
    [false, false],
  ]);
  userGit(clone, "pull", "--quiet", "--no-rebase", "--no-edit", bundle, "main");
  expect([passesOf(clone), readText(clone, "huge.bin")]).toEqual([[true, false], "x"]);

  const asked = model.requests.length;
  expect(await runJob(remote, model)).toMatchObject({ exitCode: 4, log: expect.stringContaining("An earlier run") });
  expect(model.requests.length).toBe(asked);
});

test("with pull requests the branch is left alone, and the next job builds nothing again", async (context) => {
  const { remote, model } = await hosted(1, buildAtOnce, context.onTestFinished);
  const github = await startGitHub(remote);
  const before = userGit(remote, "rev-parse", "main");
  for (const _ of [1, 2]) {
    const { exitCode, log } = await runJob(remote, model, { ...github.env, PULL_REQUESTS: "true" });
    expect(exitCode, log).toBe(4);
    expect(log).toContain("waits for your review: https://github.com/acme/shelf/pull/1");
  }
  expect([github.pulls.length, model.requests.length, userGit(remote, "rev-parse", "main")]).toEqual([1, 2, before]);
});

test("the shell loop works under cron: no terminal, locale or git identity, and the key in .env", async (context) => {
  const model = await startStandIn(buildAtOnce);
  context.onTestFinished(model.close);
  const dir = makeCheapProject(1);
  const dotEnv = Object.entries(model.env).map(([name, value]) => `${name}=${value}\n`);
  writeFiles(dir, { ".env": dotEnv.join("") });
  const { XDG_DATA_HOME, LHA_WORK_DIR, GIT_CONFIG_GLOBAL } = scratchEnv();
  const { HOME, XDG_CACHE_HOME } = process.env;
  const cronPath = `${bin}:${dirname(process.execPath)}:/usr/bin:/bin`;
  const { exitCode, all } = await execa("sh", ["-c", 'while lha -C "$0" code --keep-going; do :; done', dir], {
    cwd: "/",
    env: { HOME, PATH: cronPath, XDG_CACHE_HOME, XDG_DATA_HOME, LHA_WORK_DIR, GIT_CONFIG_GLOBAL },
    extendEnv: false,
    stdin: "ignore",
    all: true,
  });
  expect([exitCode, passesOf(dir)], all).toEqual([0, [true]]);
  expect(all).not.toContain("\u001b");
});
