import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Checkout } from "../../src/workspace/checkout.ts";
import { copyCommit } from "../../src/workspace/clone.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { appOf, sh, workspaceOf } from "./fixture.ts";

const read = (checkout: Checkout, path: string) => readFileSync(join(checkout.dir, path), "utf8");
const names = (checkout: Checkout) =>
  readdirSync(checkout.dir)
    .filter((name) => !name.startsWith(".git"))
    .sort();
const changes = (checkout: Checkout, commit: string) =>
  userGit(
    checkout.repo.dir,
    "-c",
    "core.quotePath=false",
    "show",
    "--format=",
    "--name-status",
    "--no-renames",
    commit,
  ).split("\n");

describe("reset", () => {
  test("restores the commit's files, and in the work checkout keeps ignored ones", async () => {
    const { work, base, user } = await workspaceOf({ ".gitignore": "dist\n", "a.txt": "a", "b.txt": "b" });
    await sh(work, "echo x > a.txt; rm b.txt; mkdir -p dist new/shut; touch dist/x new/shut/x; git init -q nested");
    await work.reset(base, user);
    expect([names(work), read(work, "a.txt"), await work.head()]).toEqual([["a.txt", "b.txt", "dist"], "a", base]);

    await work.reset(undefined, user);
    expect([names(work), await work.head()]).toEqual([[], undefined]);
  });

  test("the gate keeps only dependency folders, until a manifest changes or a start fails", async () => {
    const { gate, root, base, user } = await workspaceOf({
      ".gitignore": "dist\nnode_modules\n",
      "web/package.json": "{}",
    });
    const installs = async (commit: string) => {
      writeFiles(gate.dir, { "web/node_modules/a/index.js": "", "dist/built.js": "" });
      await gate.reset(commit, user);
      expect(existsSync(join(gate.dir, "dist"))).toBe(false);
      return existsSync(join(gate.dir, "web/node_modules"));
    };
    await gate.reset(base, user);
    writeFiles(root, { "web/app.js": "" });
    expect(await installs(commitAll(root))).toBe(true);
    writeFiles(root, { "web/package.json": '{"name":"x"}' });
    const changed = commitAll(root);
    expect(await installs(changed)).toBe(false);
    expect(await installs(changed)).toBe(true);
    expect((await appOf(gate).start()).ok).toBe(false);
    expect(await installs(changed)).toBe(false);
  });

  test.each<[string, (git: string) => void]>([
    ["stale locks", (git) => writeFiles(git, { "index.lock": "", "HEAD.lock": "", "refs/heads/main.lock": "" })],
    ["a broken index and config", (git) => writeFiles(git, { index: "junk", config: "[[[", HEAD: "" })],
    ["lost objects", (git) => rmSync(join(git, "objects"), { recursive: true })],
    ["a deleted workspace", (git) => rmSync(join(git, "../../../../.."), { recursive: true })],
  ])("survives %s", async (_, damage) => {
    const { work, base, user } = await workspaceOf({ "a.txt": "a" });
    writeFiles(work.dir, { "a.txt": "changed" });
    damage(join(work.repo.dir, ".git"));
    await work.reset(base, user);
    expect((await sh(work, "cat a.txt; git status --short")).output).toBe("a");
  });

  test("an unknown commit is an error that costs no work", async () => {
    const { work, user } = await workspaceOf({ "a.txt": "a" });
    await expect(work.reset("1".repeat(40), user)).rejects.toThrow("git");
    expect(read(work, "a.txt")).toBe("a");
  });

  test("works from a shallow clone, there and back", async () => {
    const { work, root, user } = await workspaceOf();
    writeFiles(root, { "a.txt": "a" });
    const tip = commitAll(root);
    const shallow = { dir: scratch(), env: user.env };
    userGit(shallow.dir, "clone", "--quiet", "--depth=1", `file://${root}`, ".");
    await work.reset(undefined, shallow);
    await work.reset(tip, shallow);
    writeFiles(work.dir, { "b.txt": "b" });
    const { commit } = await work.snapshot(tip, []);
    const refs = userGit(shallow.dir, "for-each-ref");
    await copyCommit(work.repo, shallow, commit);
    expect([userGit(shallow.dir, "show", `${commit}:b.txt`), userGit(shallow.dir, "for-each-ref")]).toEqual([
      "b",
      refs,
    ]);
  });

  test("works with SHA-256 objects", async () => {
    const { work, user } = await workspaceOf();
    const dir = scratch({ "a.txt": "a" });
    userGit(dir, "init", "--quiet", "--object-format=sha256");
    const commit = commitAll(dir);
    await work.reset(commit, { dir, env: user.env });
    expect((await work.snapshot(commit, [])).commit).toHaveLength(64);
  });
});

describe("snapshot", () => {
  test("holds every change but the frozen ones, and touches neither files, HEAD nor the index", async () => {
    const files = {
      "top.txt": "t",
      "子 app/a.txt": "a",
      "子 app/gone": "g",
      "子 app/dir/x": "x",
      "子 app/.lha/c.json": "1",
      "子 app/plan": "p",
    };
    const { work, base } = await workspaceOf({ ...files, ".gitignore": "*.log\n" }, { prefix: "子 app" });
    await sh(
      work,
      "printf b > a.txt; rm -r gone dir .lha; ln -s /etc dir; ln -s a.txt .lha; echo q > plan; touch -- '-新 :*' x.log; chmod +x ../top.txt",
    );
    const before = (await sh(work, "git status --short")).output;

    const { commit } = await work.snapshot(base, [".lha", "plan"]);
    const inApp = ["A\t-新 :*", "M\ta.txt", "A\tdir", "D\tdir/x", "D\tgone"].map((line) =>
      line.replace("\t", "\t子 app/"),
    );
    expect(changes(work, commit)).toEqual(["M\ttop.txt", ...inApp]);
    expect(userGit(work.dir, "rev-parse", `${commit}^`)).toBe(base);
    expect([(await sh(work, "git status --short")).output, await work.head()]).toEqual([before, base]);
  });

  test("can be taken on another base than HEAD, or on none", async () => {
    const { work, base } = await workspaceOf({ "a.txt": "a" });
    writeFiles(work.dir, { "b.txt": "b" });
    const first = await work.snapshot(base, []);
    rmSync(join(work.dir, "b.txt"));
    expect(changes(work, (await work.snapshot(first.commit, [])).commit)).toEqual(["D\tb.txt"]);
    expect(changes(work, (await work.snapshot(undefined, [])).commit)).toEqual(["A\ta.txt"]);
    expect(changes(work, (await work.snapshot(base, [])).commit)).toEqual([""]);
  });

  test("leaves out and names nested repositories and dependency folders that are not ignored", async () => {
    const { work, base } = await workspaceOf({ ".gitignore": "/node_modules\n/b/node_modules/*\n" });
    const packages = ["node_modules", "a/node_modules", "b/node_modules", ".venv"].map((folder) => [
      `${folder}/pkg/x.js`,
      "",
    ]);
    writeFiles(work.dir, { ...Object.fromEntries(packages), ".venv/.gitignore": "*", "a/app.js": "", "inner/x": "" });
    commitAll(join(work.dir, "inner"));
    const { commit, nested, dependencies } = await work.snapshot(base, []);
    expect([changes(work, commit), nested, dependencies]).toEqual([["A\ta/app.js"], ["inner"], ["a/node_modules"]]);
  });
});

test("apply merges a commit into the files and names the conflicts", async () => {
  const { work, gate, root, base, user } = await workspaceOf({ "a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n" });
  writeFiles(work.dir, { "a.txt": "attempt\n", "b.txt": "attempt\n", "new.txt": "new\n" });
  const attempt = await work.snapshot(base, []);
  writeFiles(root, { "a.txt": "person\n" });
  const tip = commitAll(root);
  await gate.reset(tip, user);
  writeFiles(gate.dir, { "c.txt": "uncommitted\n" });

  expect(await gate.apply(attempt.commit, work.repo)).toEqual(["a.txt"]);
  expect(read(gate, "a.txt")).toMatch(/^<{7} .*\nperson\n={7}\nattempt\n>{7} /);
  expect(changes(gate, (await gate.snapshot(tip, [])).commit)).toEqual([
    "M\ta.txt",
    "M\tb.txt",
    "M\tc.txt",
    "A\tnew.txt",
  ]);
  expect(await gate.head()).toBe(tip);
});

test("apply takes a first commit into an empty checkout", async () => {
  const { work, base, user } = await workspaceOf({ "a.txt": "a" });
  await work.reset(undefined, user);
  expect([await work.apply(base, user), read(work, "a.txt"), await work.head()]).toEqual([[], "a", undefined]);
});

test("lha's git runs no filter or hook that the workspace supplies", async () => {
  const ran = join(scratch(), "ran");
  const trap = `[filter "x"]\nclean = "touch ${ran}; cat"\nsmudge = "touch ${ran}; cat"\n[core]\nfsmonitor = "touch ${ran}"\n`;
  const usersOwn = '[filter "x"]\nclean = cat\nsmudge = cat\n';
  const env = { GIT_CONFIG_GLOBAL: join(scratch({ config: usersOwn }), "config") };
  const files = { ".gitattributes": "* filter=x\n", file: "1" };
  const { work, root, user } = await workspaceOf(files, { env });
  writeFiles(join(root, "sub"), files);
  commitAll(join(root, "sub"));
  const base = commitAll(root);
  await work.reset(base, user);

  writeFiles(join(work.dir, "sub"), files);
  commitAll(join(work.dir, "sub"));
  const plant = () => {
    writeFiles(work.dir, { "sub/.git/config": trap, ".git/config": trap, "sub/file": "2", file: "2" });
    writeFiles(work.dir, { ".git/hooks/placeholder": "" });
    writeFileSync(join(work.dir, ".git/hooks/post-index-change"), `#!/bin/sh\ntouch ${ran}\n`, { mode: 0o755 });
  };
  plant();
  const { commit } = await work.snapshot(base, []);
  plant();
  await work.reset(base, user);
  await work.apply(commit, work.repo);
  expect([read(work, "file"), existsSync(ran)]).toEqual(["2", false]);
});
