import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { dropBranch, findBranch, keepBranch } from "../../src/repo/refs.ts";
import { openRepository, uncommittedPaths } from "../../src/repo/repository.ts";
import { fingerprint, readFilesAt } from "../../src/repo/state.ts";
import { withBranch } from "../../src/repo/transaction.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { scratch, scratchEnv, writeFiles } from "../support/scratch.ts";
import { committed, proposal } from "./support.ts";

const keep = (repository, kind, label: string, base: string, commit = base) =>
  keepBranch(repository, { kind, label, base, build: async () => commit });

test("without a repository, or without git, the error gives the next step", async () => {
  await expect(openRepository(scratch(), scratchEnv())).rejects.toMatchObject({
    hint: expect.stringContaining("git init"),
  });
  await expect(openRepository(scratch(), scratchEnv({ PATH: scratch() }))).rejects.toThrow("git could not be run");
});

test("a new project joins the repository around it, unless that ignores its folder", async () => {
  const { root } = await committed({ ".gitignore": "/private\n", "private/app/a": "", "open/a": "" });
  const create = (folder: string) => openRepository(join(root, folder), scratchEnv(), { create: true });
  expect(await create("open")).toMatchObject({ root, prefix: "open/" });
  expect(await create("private/app")).toMatchObject({ root: join(root, "private/app"), prefix: "" });
});

test.each(["merge", "rebase", "cherry-pick"])("an unfinished %s is refused, also in mid-run", async (command) => {
  const { root, repository } = await committed({ a: "1" });
  const theirs = proposal(repository, { a: "2" });
  writeFiles(root, { a: "3" });
  commitAll(root);
  expect(() => userGit(root, command, theirs)).toThrow();
  await expect(openRepository(root, scratchEnv())).rejects.toThrow(`a git ${command} is in progress`);
  await expect(withBranch(repository, async () => {})).rejects.toThrow(`a git ${command} is in progress`);
});

test("uncommitted paths are those of the project's code", async () => {
  const { root, repository } = await committed({ "app/a": "1", "app/spec.md": "1", other: "1" }, "app");
  writeFiles(root, { "app/a": "2", "app/新 b/c": "2", "app/spec.md": "2", "app/.lha/config.json": "{}", other: "2" });
  expect(await uncommittedPaths(repository)).toEqual(["a", "新 b/"]);
});

test("a kept branch has a safe name, and is found in a fresh clone", async () => {
  const { root, base, repository } = await committed({ a: "1" });
  writeFiles(root, { ".git/refs/heads/lha/attempt/F-1-lock.lock": "left by a killed lha" });
  const name = await keep(repository, "attempt", "--../F 1.lock@{", base);
  expect(name).toBe("lha/attempt/F-1-lock");
  const clone = scratch();
  userGit(clone, "clone", "--quiet", root, ".");
  expect(await findBranch(await openRepository(clone, scratchEnv()), name)).toBe(base);
  await dropBranch(repository, name);
  expect(await findBranch(repository, name)).toBeUndefined();
});

test("the user's branches, and one of lha's that they have checked out, are left alone", async () => {
  const { root, base, repository } = await committed({ a: "1" });
  userGit(root, "branch", "mine");
  userGit(root, "switch", "--quiet", await keep(repository, "review", "F001", base));
  const next = proposal(repository, { a: "2" });
  expect(await keep(repository, "review", "F001", base, next)).toBe("lha/review/F001-2");
  for (const name of ["mine", "lha/review/F001", "lha/review/../../mine"]) await dropBranch(repository, name);
  expect(userGit(root, "rev-parse", "mine", "lha/review/F001")).toBe(`${base}\n${base}`);
  expect(await findBranch(repository, "mine")).toBeUndefined();
});

test.each([
  ["a commit on it", ["commit", "--allow-empty", "--message=Mine"]],
  ["an amendment of lha's commit", ["commit", "--amend", "--message=Unfinished: mine"]],
])("a branch of lha's with %s is neither written over nor deleted", async (_, act) => {
  const { root, base, repository } = await committed({ a: "1" });
  const name = await keep(repository, "attempt", "F001", base, proposal(repository, { a: "2" }));
  for (const args of [["switch", name], act, ["switch", "main"]]) userGit(root, ...args);
  const mine = userGit(root, "rev-parse", name);
  const other = await keep(repository, "attempt", "F001", base, proposal(repository, { a: "3" }));
  for (const branch of [name, other]) await dropBranch(repository, branch);
  expect(userGit(root, "for-each-ref", "--format=%(objectname)", "refs/heads/lha")).toBe(mine);
});

test("a branch of lha's stays while it alone holds a commit that the user has reset away", async () => {
  const { root, base, repository } = await committed({ a: "1" });
  const mine = commitAll(root, "Mine");
  const name = await keep(repository, "attempt", "F001", mine, proposal(repository, { a: "2" }));
  userGit(root, "reset", "--hard", base);
  await dropBranch(repository, name);
  expect(userGit(root, "branch", "--contains", mine).trim()).toBe(name);
});

test("state is read from a commit as from a folder, through links too", async () => {
  const outside = scratch({ "qa.md": "shared" });
  const { root, repository } = await committed(
    { "app/docs/spec.md": "规格\r\n", "app/.lha/checks/我 的.json": "" },
    "app",
  );
  symlinkSync("docs/spec.md", join(root, "app/spec.md"));
  symlinkSync(outside, join(root, "app/.lha/roles"));
  symlinkSync("nothing", join(root, "app/progress.md"));
  const commit = commitAll(root);
  writeFiles(root, { "app/docs/spec.md": "uncommitted" });
  const files = [...(await readFilesAt(repository, commit))].map(([path, bytes]) => [path, String(bytes)]);
  expect(Object.fromEntries(files)).toEqual({
    ".lha/checks/我 的.json": "",
    ".lha/roles/qa.md": "shared",
    "spec.md": "规格\r\n",
  });
});

test("the fingerprint follows what can change a check's result, and nothing else", async () => {
  const { root, base, repository } = await committed({ "app/a": "1" }, "app");
  const after = (paths: string[]) => {
    writeFiles(root, Object.fromEntries(paths.map((path) => [`app/${path}`, "2"])));
    return fingerprint(repository, commitAll(root));
  };
  const prints = [await fingerprint(repository, base)];
  const state = ["feature_list.json", "progress.md", "spec.md", ".lha/sessions/a.json", ".lha/notes.json"];
  expect(await after(state)).toBe(prints[0]);
  for (const path of ["a", "../lib", ".lha/checks/F1.json", ".lha/flows/x.json", ".lha/config.json"]) {
    prints.push(await after([path]));
  }
  expect(new Set(prints).size).toBe(6);
});
