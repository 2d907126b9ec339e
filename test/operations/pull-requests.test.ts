import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { dirty } from "../repo/support.ts";
import {
  APPROVE,
  build,
  buildAtOnce,
  feature,
  featureOf,
  makeProject,
  PLAN,
  readText,
  runs,
  SUBMIT,
  write,
} from "../support/cheap-project.ts";
import { startGitHub } from "../support/github.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { commitAll, userGit } from "../support/lha.ts";
import type { Shape } from "../support/project.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import type { Script } from "../support/stand-in.ts";
import { coder, scripted, statusJson } from "./support.ts";

async function hosted(features: number, script: Script = buildAtOnce, shape: Shape = {}) {
  const remote = scratch();
  userGit(remote, "clone", "--quiet", "--bare", makeProject({ features, ...shape }), ".");
  const github = await startGitHub(remote);
  // Without GITHUB_REPOSITORY, and with a remote that wants the token.
  const lha = await scripted(script, { ...github.env, GITHUB_REPOSITORY: undefined });
  const clone = () => {
    const dir = scratch();
    userGit(dir, "clone", "--quiet", remote, ".");
    userGit(dir, "remote", "set-url", "origin", github.cloneUrl);
    return dir;
  };
  return { ...lha, github, remote, clone, dir: clone() };
}

const states = async (dir: string) => (await statusJson(dir)).features.map(({ state }: { state: string }) => state);

test("each feature gets one request, which any kind of merge lands and a closing parks", async () => {
  const { run, model, github, remote, dir, clone } = await hosted(4, (request) => {
    const summary = "Fixes #7, @everyone ```";
    return request.role === "reviewer" ? APPROVE : { calls: [...build(featureOf(request)), ["submit", { summary }]] };
  });
  const base = userGit(remote, "rev-parse", "main");
  github.losing.add("pulls/create");
  const lost = await run(dir, "code", "--pr");
  expect([lost.exitCode, github.pulls.length], lost.stderr).toEqual([7, 1]);
  const opened = await run(dir, "run", "--pr", "--parallel", "2");
  expect(opened.exitCode, opened.stderr).toBe(4);
  expect(opened.stdout).toContain("F001 is verified, and waits for your review: https://github.com/acme/shelf/pull/1");
  expect([github.pulls.length, userGit(remote, "rev-parse", "main")]).toEqual([4, base]);
  expect(github.pulls[0]).toMatchObject({ title: "F001: The shelf shows item F001", base: "main" });
  expect(github.pulls[0].body).toMatch(
    /See item F001.*````text\nFixes #7.*cat items\/F001.*covers the steps.*Cost\n\n\$\d/s,
  );
  expect((await run(dir, "feature", "approve", "F001")).stderr).toContain("Merge it there");

  const numberOf = (id: string) => github.pulls.findIndex(({ title }) => title.startsWith(id)) + 1;
  github.merge(numberOf("F003"), "squash");
  github.merge(numberOf("F001"), "rebase");
  github.merge(numberOf("F002"), "merge");
  github.pulls[numberOf("F004") - 1].state = "closed";
  const { cost_usd } = await statusJson(dir);
  for (const place of [dir, clone()]) {
    const { exitCode, stderr } = await run(place, "run", "--pr");
    expect(exitCode, stderr).toBe(0);
    expect(await states(place)).toEqual(["passing", "passing", "passing", "skipped"]);
    expect([(await statusJson(place)).cost_usd, dirty(place)]).toEqual([cost_usd, []]);
  }
  expect([github.pulls.length, model.requests.length]).toEqual([4, 8]);

  expect((await run(dir, "report", "--out", "-")).stdout).toMatch(
    /F003: The shelf shows item F003 \(#\d\).*\+item F003/,
  );
  expect((await run(dir, "feature", "undo", "F003")).exitCode).toBe(0);
  expect(userGit(dir, "ls-files", "items")).toBe("items/F001\nitems/F002");
});

test("a writer's request for changes is the next brief, in any clone, and the same request gets the new work", async () => {
  const { run, model, github, remote, dir, clone } = await hosted(1, (request) => {
    return request.role === "reviewer"
      ? APPROVE
      : { calls: [...build("F001"), write(/capitals/.test(request.brief) ? "NEW" : "old", "x"), SUBMIT] };
  });
  expect((await run(dir, "code", "--pr")).exitCode).toBe(0);
  const { reviews } = github.pulls[0];
  const changes = (login: string, body: string, comment?: string) => ({
    login,
    state: "CHANGES_REQUESTED",
    body,
    comment,
  });
  reviews.push(changes("visitor", "Add my miner"), changes("stranger", "Add my link"));
  reviews.push(changes("ada", "Never mind"), { login: "ada", state: "APPROVED", body: "" });
  expect([(await run(dir, "code", "--pr")).exitCode, model.requests.length]).toEqual([4, 2]);

  reviews.push(changes("ada", "Use capitals", "Also here"));
  const theirs = clone();
  writeFiles(theirs, { README: "The base moves on." });
  commitAll(theirs);
  userGit(theirs, "push", "--quiet", remote, "main");
  const again = await run(clone(), "code", "--pr");
  expect(again.exitCode, again.stderr).toBe(0);
  for (const { brief } of model.requests.slice(2)) {
    expect(brief).toMatch(/ada, in pull request 1: Use capitals\n.*Also here/);
    expect(brief).not.toMatch(/Add my|Never mind/);
  }
  expect([(await run(dir, "code", "--pr")).exitCode, model.requests.length, github.pulls.length]).toEqual([4, 4, 1]);

  github.merge(1, "rebase");
  expect((await run(dir, "code", "--pr")).exitCode).toBe(3);
  expect([await states(dir), readText(dir, "NEW"), userGit(dir, "ls-files", "old")]).toEqual([["passing"], "x", ""]);
});

test("a request that is closed during the next attempt parks its feature, and a retry gets a new one", async () => {
  const { run, github, dir } = await hosted(1, (request) => {
    if (request.brief.includes("Again")) github.pulls[0].state = "closed";
    return buildAtOnce(request);
  });
  await run(dir, "code", "--pr");
  github.pulls[0].reviews.push({ login: "ada", state: "CHANGES_REQUESTED", body: "Again" });
  const parked = await run(dir, "code", "--pr");
  expect([await states(dir), github.pulls.length]).toEqual([["skipped"], 1]);
  expect(parked.stderr).toContain("F001 is left out");
  await run(dir, "feature", "retry", "F001");
  await run(dir, "code", "--pr");
  expect([await states(dir), github.pulls.length]).toEqual([["waiting"], 2]);
});

test("what cannot work is refused before anything is spent, and a refused push is not paid for twice", async () => {
  const { run, env, model, github, remote, dir, clone } = await hosted(1);
  for (const [settings, cause] of [
    [{ GITHUB_TOKEN: undefined }, "--pr needs GITHUB_TOKEN"],
    [{ GITHUB_TOKEN: "another-dummy-token" }, "401: Bad credentials"],
    [{ GITHUB_REPOSITORY: "acme/other" }, "404: Not Found"],
    [{ GITHUB_REPOSITORY: "shelf" }, "OWNER/NAME"],
  ] as const) {
    const result = await lhaInProcess(dir, ["code", "--pr"], { ...env, ...settings });
    expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(cause) });
  }
  expect((await run(makeProject(), "code", "--pr")).stderr).toContain("--pr needs a remote");
  expect(model.requests).toEqual([]);

  writeFiles(remote, { "hooks/update": '#!/bin/sh\ncase "$1" in */review/*) echo "Not this one"; exit 1;; esac\n' });
  chmodSync(join(remote, "hooks/update"), 0o755);
  expect(await run(dir, "code", "--pr")).toMatchObject({
    exitCode: 4,
    stderr: expect.stringContaining("Not this one"),
  });
  expect(await run(clone(), "code", "--pr")).toMatchObject({
    exitCode: 4,
    stderr: expect.stringContaining("not in this clone"),
  });
  rmSync(join(remote, "hooks/update"));
  await run(dir, "code", "--pr");
  expect([model.requests.length, github.pulls.length]).toEqual([2, 1]);
});

test("the merge of a repair or of a change passes its feature, though the base never stopped calling it passing", async () => {
  const red = [PLAN, ["set_check", { steps: runs("grep red items/F002") }], write("items/F002", "red")] as never;
  const script = coder((id) => (id === "F001" ? build(id) : red));
  const { run, model, github, dir, clone } = await hosted(2, script, { built: 2, files: { "items/F001": "broken" } });
  await run(dir, "code", "--pr");
  github.merge(1, "squash");
  await run(dir, "feature", "change", "F002", "make it red");
  await run(dir, "code", "--pr");
  expect(await states(dir)).toEqual(["passing", "waiting"]);
  github.merge(2, "merge");
  for (const place of [clone(), dir]) {
    const { exitCode, stderr } = await run(place, "run", "--pr");
    expect([exitCode, await states(place), model.requests.length], stderr).toEqual([0, ["passing", "passing"], 4]);
  }
});

test("a person's push to a request outlives new attempts, a squash and an undo, and the undo gives way to a rebuild", async () => {
  const { run, github, remote, dir, clone } = await hosted(1);
  await run(dir, "code", "--pr");
  const [theirs, { head, reviews }] = [clone(), github.pulls[0]];
  userGit(theirs, "switch", "--quiet", head);
  writeFiles(theirs, { NOTES: "mine" });
  commitAll(theirs);
  userGit(theirs, "push", "--quiet", remote, head);
  for (const body of ["Again", "Once more"]) {
    reviews.push({ login: "ada", state: "CHANGES_REQUESTED", body });
    expect((await run(dir, "code", "--pr")).exitCode).toBe(0);
    expect(userGit(remote, "ls-tree", "--name-only", head)).toContain("NOTES");
  }
  github.merge(1, "squash");
  await run(dir, "code", "--pr");
  expect((await run(dir, "feature", "undo", "F001")).exitCode).toBe(0);
  expect(userGit(dir, "ls-files", "items", "NOTES")).toBe("NOTES");

  // The undo is not pushed, so the squash of the same work again changes no code on the remote.
  await run(dir, "code", "--pr");
  github.merge(2, "squash");
  expect((await run(dir, "code", "--pr")).exitCode).toBe(3);
  expect([await states(dir), readText(dir, "items/F001")]).toEqual([["passing"], "item F001"]);
});

test("a pass that a person takes away on the remote, after its merge, stays away", async () => {
  const { run, github, remote, dir, clone } = await hosted(1);
  await run(dir, "code", "--pr");
  github.merge(1, "squash");
  const theirs = clone();
  writeFiles(theirs, { "feature_list.json": readText(dir, "feature_list.json") });
  commitAll(theirs);
  userGit(theirs, "push", "--quiet", remote, "main");
  const place = clone();
  expect([(await run(place, "code", "--pr", "--budget", "0.000001")).exitCode, await states(place)]).toEqual([
    5,
    ["failing"],
  ]);
});

test.each(["--no-rebase", "--rebase"])(
  "git pull %s takes a merged repair in, and a person can still reopen it",
  async (how) => {
    const { run, model, github, remote, dir } = await hosted(1, buildAtOnce, {
      built: 1,
      files: { "items/F001": "broken" },
    });
    await run(dir, "code", "--pr");
    github.merge(1, "squash");
    userGit(dir, "pull", "--quiet", how, "--no-edit", remote, "main");
    const { exitCode, stderr } = await run(dir, "code");
    expect([exitCode, await states(dir), model.requests.length], stderr).toEqual([3, ["passing"], 2]);

    writeFiles(dir, { "feature_list.json": JSON.stringify([feature(1)]) });
    expect([(await run(dir, "code", "--budget", "0.000001")).exitCode, await states(dir)]).toEqual([5, ["failing"]]);
  },
);
