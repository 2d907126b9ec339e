// fixtures/format-1-open.tar.gz holds six projects that the first release left with work open, each with its git
// repository and traces. Never regenerate it: every later release must finish that work.
import { join } from "node:path";
import { execaSync } from "execa";
import { expect, test } from "vitest";
import { scripted, statusJson } from "./operations/support.ts";
import { buildAtOnce } from "./support/cheap-project.ts";
import { userGit } from "./support/lha.ts";
import { APPROVE, passesOf, readText, SUBMIT } from "./support/project.ts";
import { scratch } from "./support/scratch.ts";
import { sharedLite } from "./support/sessions.ts";
import { call, type Script } from "./support/stand-in.ts";

test("a session that was paused in mid-work goes on from its last reply", async () => {
  const { dir, run, asked, expectLanded } = await open("paused", ({ role }) =>
    role === "reviewer" ? APPROVE : { calls: [SUBMIT] },
  );
  expect(await run("code")).toMatchObject({ exitCode: 0 });
  expect(asked()).toEqual(["coder 1", "reviewer 0"]);
  expect(await statusJson(dir)).toMatchObject({ sessions: 1 });
  await expectLanded();
});

test("a session that was killed between the gate and its landing lands with no request", async () => {
  const { dir, run, asked, expectLanded } = await open("killed");
  expect(await run("code")).toMatchObject({ exitCode: 0 });
  expect(asked()).toEqual([]);
  expect(await statusJson(dir)).toMatchObject({ sessions: 1 });
  await expectLanded();
});

test("waiting work leaves the user's edit alone, and lands with no request once that is stashed", async () => {
  const { dir, run, asked, expectLanded } = await open("waiting");
  expect(await run("code")).toMatchObject({ exitCode: 4 });
  expect(readText(dir, "shelf.txt")).toBe("An empty shelf, which I am rewording\n");

  userGit(dir, "stash");
  expect(await run("code")).toMatchObject({ exitCode: 0 });
  expect(asked()).toEqual([]);
  expect(readText(dir, "shelf.txt")).toBe("A shelf with one item\n");
  await expectLanded();
});

test("work under review waits for git merge, which lands it", async () => {
  const { dir, run, asked, expectLanded } = await open("review");
  expect(await run("code")).toMatchObject({ exitCode: 4 });
  const branch = ownBranches(dir);
  userGit(dir, "merge", branch);
  expect(await run("code")).toMatchObject({ exitCode: 3 });
  expect(asked()).toEqual([]);
  await expectLanded({ branchesLeft: ["", branch] });
});

test("the next attempt hears of a failed one, whose branch goes once the feature passes", async () => {
  const { dir, run, model, asked, expectLanded } = await open("attempt");
  expect(ownBranches(dir)).toMatch(/^lha\/attempt\/F001-/);
  expect(await run("code")).toMatchObject({ exitCode: 0 });
  expect(asked()).toEqual(["coder 0", "reviewer 0"]);
  expect(model.requests[0].brief).toContain("The item needs its full name.");
  expect(await statusJson(dir)).toMatchObject({ features: [{ attempts: 2 }] });
  await expectLanded();
});

test("an interrupted init keeps its features and files, and the first feature is then built", async () => {
  const { dir, run, asked, expectLanded } = await open("init", (request) =>
    request.role === "initializer"
      ? call("finish_setup", { spec: "Items are files.", app: false })
      : buildAtOnce(request),
  );
  expect(await run("code")).toMatchObject({ exitCode: 0 });
  expect(asked()).toEqual(["initializer 1", "coder 0", "reviewer 0"]);
  expect(readText(dir, "init.sh")).toBe("true\n");
  expect(readText(dir, "spec.md")).toContain("A shelf of items.");
  await expectLanded({ passes: [true, false] });
});

async function open(name: string, script: Script = buildAtOnce) {
  const archive = join(import.meta.dirname, "fixtures/format-1-open.tar.gz");
  const dir = join(scratch(), name);
  execaSync("tar", ["--no-same-owner", "-xzf", archive, "-C", join(dir, ".."), name]);
  const { model, run } = await scripted(script, await sharedLite());
  return {
    dir,
    model,
    run: (...args: string[]) => run(dir, ...args),
    /** Each request's role, and the number of replies that it already holds. */
    asked: () => model.requests.map(({ role, turn }) => `${role} ${turn}`),
    async expectLanded({ passes = [true], branchesLeft = [""] } = {}) {
      expect(passesOf(dir)).toEqual(passes);
      expect(userGit(dir, "show", "main:items/F001")).toBe("item F001");
      expect(userGit(dir, "status", "--porcelain")).toBe("");
      expect(branchesLeft).toContain(ownBranches(dir));
      const { exitCode, stdout } = await run(dir, "verify", "--json");
      expect({ exitCode, ...JSON.parse(stdout) }).toMatchObject({ exitCode: 0, results: [{ result: "pass" }] });
    },
  };
}

function ownBranches(dir: string) {
  return userGit(dir, "for-each-ref", "--format=%(refname:short)", "refs/heads/lha");
}
