import { chmodSync, existsSync, mkdirSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { advance } from "../../src/repo/advance.ts";
import { openRepository } from "../../src/repo/repository.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { scratch, scratchEnv, writeFiles } from "../support/scratch.ts";
import { committed, dirty, head, proposal, read } from "./support.ts";

const LANDED = { kind: "landed" };

test("lands every kind of change, and leaves the user's other work as it was", async () => {
  const odd = '聊天 应用/[a]* "b"\n.txt';
  const before = { a: "1", "old/gone": "1", swap: "1", "fold/x": "1", staged: "1", edited: "1", private: "1" };
  const { root, base, repository } = await committed(before);
  const changes = { a: "2", old: null, swap: null, "swap/in": "2", "fold/": null, fold: "2", [odd]: "2", private: "2" };
  const to = proposal(repository, changes, (clone) => {
    chmodSync(join(clone, "a"), 0o755);
    symlinkSync("a", join(clone, "link"));
  });
  writeFiles(root, { staged: "mine", edited: "mine", untracked: "mine" });
  chmodSync(join(root, "private"), 0o600);
  userGit(root, "add", "staged");

  expect(await advance(repository, base, to)).toEqual(LANDED);
  expect(head(root)).toBe(to);
  expect(userGit(root, "diff-files", "--name-only")).toBe("edited");
  expect(dirty(root)).toEqual([" M edited", "M  staged", "?? untracked"]);
  expect(["a", "swap/in", "fold", odd].map((path) => read(root, path))).toEqual(["2", "2", "2", "2"]);
  expect(readlinkSync(join(root, "link"))).toBe("a");
  expect(statSync(join(root, "private")).mode & 0o777).toBe(0o600);
  expect(existsSync(join(root, "old"))).toBe(false);
});

test("a landing whose files cannot all be written is taken back whole", async () => {
  const before = { ".gitattributes": "z/* filter=race\n", a: "1", gone: "1", swap: "1" };
  const { root, base, repository } = await committed(before);
  const to = proposal(repository, { a: "2", gone: null, "new/in": "2", swap: null, "swap/in": "2", "z/last": "2" });
  // After lha has looked for obstacles, a file appears where it needs a folder.
  userGit(root, "config", "filter.race.smudge", "touch z; cat");
  await expect(advance(repository, base, to)).rejects.toMatchObject({
    exitCode: 2,
    message: expect.stringContaining("cannot write"),
  });
  expect([head(root), dirty(root)]).toEqual([base, ["?? z"]]);
  expect([existsSync(join(root, "new")), read(root, ".lha/local/landing.json")]).toEqual([false, undefined]);

  rmSync(join(root, "z"));
  userGit(root, "config", "--unset", "filter.race.smudge");
  expect([await advance(repository, base, to), dirty(root)]).toEqual([LANDED, []]);
});

describe("refuses to overwrite", () => {
  const stageOnly = (root: string, path: string, then: () => void) => {
    writeFiles(root, { [path]: "mine" });
    userGit(root, "add", path);
    then();
  };
  const cases: Record<string, [paths: string[], disturb: (root: string) => void]> = {
    "an edit": [["a"], (root) => writeFiles(root, { a: "mine" })],
    "an edit of a file that goes": [["gone"], (root) => writeFiles(root, { gone: "mine" })],
    "a deletion": [["a"], (root) => rmSync(join(root, "a"))],
    "a version that is only staged": [["a"], (root) => stageOnly(root, "a", () => writeFiles(root, { a: "1" }))],
    "an untracked file": [["new/file"], (root) => writeFiles(root, { "new/file": "mine" })],
    "an ignored file": [["out.log"], (root) => writeFiles(root, { "out.log": "mine" })],
    "a file where a folder goes": [["new"], (root) => writeFiles(root, { new: "mine" })],
    "a staged file where a folder goes": [["new"], (root) => stageOnly(root, "new", () => rmSync(join(root, "new")))],
    "a file in a folder that becomes a file": [["fold/mine"], (root) => writeFiles(root, { "fold/mine": "mine" })],
    "a link where a folder goes": [["new"], (root) => symlinkSync(scratch(), join(root, "new"))],
  };
  test.each(Object.entries(cases))("%s", async (_name, [paths, disturb]) => {
    const { root, base, repository } = await committed({ a: "1", gone: "1", "fold/x": "1", ".gitignore": "*.log" });
    const changes = { a: "2", gone: null, "fold/": null, fold: "2", "new/file": "2", "out.log": "2" };
    const to = proposal(repository, changes);
    disturb(root);
    const before = dirty(root);

    expect(await advance(repository, base, to)).toEqual({ kind: "overwrites", paths });
    expect(head(root)).toBe(base);
    expect(dirty(root)).toEqual(before);
  });
});

test("an edit that equals the new version, or an empty folder, is not in the way", async () => {
  const { root, base, repository } = await committed({ a: "1", gone: "1" });
  const to = proposal(repository, { a: "2", gone: null, b: "2" });
  writeFiles(root, { a: "2" });
  rmSync(join(root, "gone"));
  mkdirSync(join(root, "b/empty"), { recursive: true });
  expect(await advance(repository, base, to)).toEqual(LANDED);
  expect(dirty(root)).toEqual([]);
});

test("changes nothing if the user committed meanwhile", async () => {
  const { root, base, repository } = await committed({ a: "1" });
  const to = proposal(repository, { a: "2" });
  for (const files of [{ b: "mine" }, { a: "mine" }] as Record<string, string>[]) {
    writeFiles(root, files);
    const mine = commitAll(root);
    expect(await advance(repository, base, to)).toEqual({ kind: "moved" });
    expect([head(root), dirty(root)]).toEqual([mine, []]);
  }
});

test("waits for a user's git that holds the index, and never takes its lock away", async () => {
  const { root, base, repository } = await committed({ a: "1" });
  const to = proposal(repository, { a: "2" });
  writeFiles(root, { ".git/index.lock": "" });
  const landing = advance(repository, base, to);
  await new Promise((resolve) => setTimeout(resolve, 300));
  expect([head(root), read(root, ".git/index.lock")]).toEqual([base, ""]);
  rmSync(join(root, ".git/index.lock"));
  expect(await landing).toEqual(LANDED);
  expect(readdirSync(join(root, ".git")).filter((name) => name.includes("lock"))).toEqual([]);
});

test("runs no hook", async () => {
  const { root, base, repository } = await committed({ a: "1" });
  const to = proposal(repository, { a: "2" });
  for (const hook of ["reference-transaction", "post-index-change", "post-checkout"]) {
    writeFiles(root, { [`.git/hooks/${hook}`]: `#!/bin/sh\ntouch "${root}/ran"\nexit 1\n` });
    chmodSync(join(root, ".git/hooks", hook), 0o755);
  }
  expect(await advance(repository, base, to)).toEqual(LANDED);
  expect(existsSync(join(root, "ran"))).toBe(false);
});

describe("works in", () => {
  const clone = (root: string, dir: string, ...flags: string[]) =>
    userGit(dir, "clone", "--quiet", ...flags, `file://${root}`, ".");
  const kinds: Record<string, (root: string, dir: string) => unknown> = {
    "a linked worktree": (root, dir) => userGit(root, "worktree", "add", "--quiet", "-b", "side", dir),
    "a detached HEAD": (root, dir) => userGit(root, "worktree", "add", "--quiet", "--detach", dir),
    "a shallow clone": (root, dir) => clone(root, dir, "--depth=1"),
    "a sparse checkout": (root, dir) => clone(root, dir, "--sparse"),
    "a split index": (root, dir) => clone(root, dir, "--config=core.splitIndex=true"),
    autocrlf: (root, dir) => clone(root, dir, "--config=core.autocrlf=true"),
  };
  test.each(Object.entries(kinds))("%s", async (name, make) => {
    const root = scratch({ "src/a": "1\n", top: "1\n" });
    commitAll(root);
    const base = commitAll(root);
    const dir = scratch();
    make(root, dir);
    const repository = await openRepository(dir, scratchEnv());

    expect(await advance(repository, base, proposal(repository, { "src/a": "2\n", top: "2\n" }))).toEqual(LANDED);
    expect(read(dir, "top")).toBe(name === "autocrlf" ? "2\r\n" : "2\n");
    expect(dirty(dir)).toEqual([]);
    expect(head(root)).toBe(base);
  });
});

test("names paths from the project's folder", async () => {
  const { root, base, repository } = await committed({ "apps/chat/a": "1", top: "1" }, "apps/chat");
  const to = proposal(repository, { "apps/chat/a": "2", top: "2" });
  writeFiles(root, { "apps/chat/a": "mine", top: "mine" });
  expect(await advance(repository, base, to)).toEqual({ kind: "overwrites", paths: ["../../top", "a"] });
});
