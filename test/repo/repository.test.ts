import { join } from "node:path";
import { expect, test } from "vitest";
import { fingerprint } from "../../src/repo/fingerprint.ts";
import { dropBranch, findBranch, keepBranch } from "../../src/repo/refs.ts";
import { openRepository, uncommittedPaths } from "../../src/repo/repository.ts";
import { withBranch } from "../../src/repo/transaction.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { scratch, scratchEnv, writeFiles } from "../support/scratch.ts";
import { committed, proposal } from "./support.ts";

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
  const name = await keepBranch(repository, "attempt", "--../F 1.lock@{", base);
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
  userGit(root, "switch", "--quiet", await keepBranch(repository, "review", "F001", base));
  const next = proposal(repository, { a: "2" });
  expect(await keepBranch(repository, "review", "F001", next)).toBe(`lha/review/F001-${next.slice(0, 8)}`);
  for (const name of ["mine", "lha/review/F001", "lha/review/../../mine"]) await dropBranch(repository, name);
  expect(userGit(root, "rev-parse", "mine", "lha/review/F001")).toBe(`${base}\n${base}`);
  expect(await findBranch(repository, "mine")).toBeUndefined();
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
