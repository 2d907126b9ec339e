import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildCommit } from "../../src/repo/commits.ts";
import { openRepository } from "../../src/repo/repository.ts";
import { commitState, withBranch } from "../../src/repo/transaction.ts";
import { userGit } from "../support/lha.ts";
import { scratch, scratchEnv, writeFiles } from "../support/scratch.ts";
import { committed, dirty, head, planText, proposal, read, subjects, tracked } from "./support.ts";

const PLAN = "feature_list.json";
const tipOf = async (tip: string | undefined) => tip;

test("a commit takes its code from the session and its state from the branch", async () => {
  const files = { [`app/${PLAN}`]: planText(false), "app/spec.md": "spec", "app/progress.md": "old", "app/a": "1" };
  const { root, base, repository } = await committed(files, "app");
  const code = proposal(repository, {
    "app/a": "2",
    "app/init.sh": "true\n",
    [`app/${PLAN}`]: planText(true),
    "app/spec.md": null,
    "app/spec.md/inside": "forged",
    "app/.lha/checks/F009.json": "forged",
  });
  const changes = { ".lha/flows/x.json": "[]", "progress.md": null };
  const commit = await buildCommit(repository, { parent: base, code, changes, message: "F001: Chat", session: "s1" });

  expect(head(root)).toBe(base);
  expect(userGit(root, "diff", "--name-status", base, commit).split("\n")).toEqual([
    "A\tapp/.lha/flows/x.json",
    "M\tapp/a",
    "A\tapp/init.sh",
    "D\tapp/progress.md",
  ]);
  expect(userGit(root, "log", "-1", "--format=%an|%P|%(trailers)", commit).trim()).toBe(`lha|${base}|Lha-Session: s1`);

  const withSuite = await buildCommit(repository, { parent: base, code, withSuite: true, changes, message: "F001" });
  expect(userGit(root, "diff", "--name-only", commit, withSuite)).toBe("app/.lha/checks/F009.json");
});

test("the user's edits to state files are committed, and their other work is not", async () => {
  const { root, repository } = await committed({ [PLAN]: planText(false), "progress.md": "x", a: "1", b: "1" });
  writeFiles(root, { [PLAN]: planText(true), a: "staged", b: "unstaged" });
  userGit(root, "add", "a", PLAN);
  writeFiles(root, { [PLAN]: planText(false, false), "init.sh": "true", ".lha/.DS_Store": "", ".lha/x.json~": "" });
  rmSync(join(root, "progress.md"));

  expect(await withBranch(repository, tipOf)).toBe(head(root));
  expect(userGit(root, "show", "--format=", "--name-status")).toBe(`M\t${PLAN}\nA\tinit.sh\nD\tprogress.md`);
  expect(dirty(root)).toEqual(["M  a", " M b", "?? .lha/.DS_Store", "?? .lha/x.json~"]);
  await withBranch(repository, tipOf);
  expect(subjects(root)).toEqual(["Save edits to 3 project files", "Save"]);
});

test.each([PLAN, ".lha/config.json", ".lha/checks/F001.json"])("a broken %s changes nothing", async (path) => {
  const { root, base, repository } = await committed({ [PLAN]: planText(false) });
  writeFiles(root, { [path]: "{ broken", "spec.md": "new" });
  await expect(withBranch(repository, tipOf)).rejects.toThrow(`${path}:1:`);
  expect([head(root), read(root, path)]).toEqual([base, "{ broken"]);
});

test("a foreign plan is saved as it was, then converted in a commit of its own", async () => {
  const foreign = '{"features": [{"description": "Chat", "passes": false, "owner": "Ann"}]}';
  const { root, repository } = await committed({ a: "1" });
  writeFiles(root, { [PLAN]: foreign });
  await withBranch(repository, tipOf);
  expect(subjects(root)).toEqual([`Convert ${PLAN} to lha's form`, `Save edits to ${PLAN}`, "Save"]);
  expect(userGit(root, "show", `HEAD~:${PLAN}`)).toBe(foreign);
  expect(JSON.parse(read(root, PLAN) ?? "")).toMatchObject([{ id: "F001", owner: "Ann" }]);
  expect(dirty(root)).toEqual([]);
});

test("state is committed though the user's .gitignore covers it", async () => {
  const { root, repository } = await committed({ ".gitignore": ".lha/\n*.json\n" });
  writeFiles(root, { [PLAN]: planText(false), ".lha/config.json": "{}" });
  await commitState(repository, () => ({ changes: { ".lha/roles/a.md": "a" }, message: "Add" }));
  expect(tracked(root)).toEqual([".gitignore", ".lha/config.json", ".lha/roles/a.md", PLAN]);
});

test("under autocrlf, line ends are neither an edit nor committed", async () => {
  const { root, repository } = await committed({ [PLAN]: planText(false) });
  userGit(root, "config", "core.autocrlf", "true");
  userGit(root, "config", "core.safecrlf", "true");
  const crlf = (text: string) => text.replaceAll("\n", "\r\n");
  writeFiles(root, { [PLAN]: crlf(planText(false)) });
  await commitState(repository, () => ({
    changes: { [PLAN]: crlf(planText(true)), "spec.md": "a\n" },
    message: "Flip",
  }));
  expect(subjects(root)).toEqual(["Flip", "Save"]);
  expect(userGit(root, "show", "--format=", "--numstat", "--", PLAN)).toBe(`1\t1\t${PLAN}`);
  expect(dirty(root)).toEqual([]);
});

test("on an unborn branch the files come first, without secrets or dependencies", async () => {
  const key = `sk-ant-api03-${"x".repeat(30)}`;
  const left = { ".env": "DB_PASSWORD=hunter2hunter2", "a/.env.local": "", "key.js": key, "db.js": "hunter2hunter2" };
  const kept = { ".env.example": "", [PLAN]: planText(false), "init.sh": "true", "spec.md": key, "src/我 的.js": "" };
  const root = scratch({ ...left, ...kept, "node_modules/x/index.js": "", "nested/file": "" });
  userGit(join(root, "nested"), "init", "--quiet");
  chmodSync(join(root, "init.sh"), 0o755);

  const tip = await withBranch(await openRepository(root, scratchEnv(), { create: true }), tipOf);
  expect(tracked(root, tip)).toEqual(Object.keys(kept));
  expect(userGit(root, "branch", "--show-current")).toBe("main");
  expect(dirty(root).filter((line) => !line.startsWith("??"))).toEqual([]);
  for (const [path, text] of Object.entries(left)) expect(read(root, path)).toBe(text);
});

test("an empty folder gets its first commit from the caller", async () => {
  const root = scratch();
  const repository = await openRepository(root, scratchEnv(), { create: true });
  expect(await withBranch(repository, tipOf)).toBeUndefined();
  await commitState(repository, () => ({ changes: { [PLAN]: planText(false), "init.sh": "true" }, message: "Start" }));
  expect([subjects(root), dirty(root)]).toEqual([["Start"], []]);
  expect(userGit(root, "ls-tree", "HEAD", "init.sh")).toMatch(/^100755/);
});

test("tasks that commit at once each build on the last", async () => {
  const { root, repository } = await committed({ "spec.md": "" });
  const append = () => ({ changes: { "spec.md": `${read(root, "spec.md")}x` }, message: "Append" });
  await Promise.all([1, 2, 3].map(() => commitState(repository, append)));
  await withBranch(repository, () => commitState(repository, append));
  expect(read(root, "spec.md")).toBe("xxxx");
});

test("a commit that the user makes at the same moment is kept", async () => {
  const { root, repository } = await committed({ a: "1" });
  await commitState(repository, () => {
    if (subjects(root).length === 1) userGit(root, "commit", "--quiet", "--allow-empty", "--message=Mine");
    return { changes: { "spec.md": "x" }, message: "Spec" };
  });
  expect(subjects(root)).toEqual(["Spec", "Mine", "Save"]);
});
