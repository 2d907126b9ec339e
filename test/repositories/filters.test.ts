import { createHash } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Remote } from "../../src/repo/remote.ts";
import { openRepository } from "../../src/repo/repository.ts";
import { coder, scripted } from "../operations/support.ts";
import * as shelf from "../support/cheap-project.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { scratch, scratchEnv, writeFiles } from "../support/scratch.ts";
import { allObjects, configure, encrypt, projectThatRuns, useLfs } from "./support.ts";

const { APPROVE, build, outcomesOf, passesOf, readText, SUBMIT, write } = shelf;
const bash = (command: string): [string, unknown] => ["bash", { command }];

test("with git-crypt, sessions and the reviewer see plain text, and no object of the repository holds it", async () => {
  const config = { limits: { rejections: 1 } };
  const dir = projectThatRuns("cat private/costs.txt", "nails 40", encrypt, { features: 3, config });
  const { run, model } = await scripted((request) => {
    if (request.role === "reviewer") {
      // The user changes the same file meanwhile, so the landing has to merge it.
      writeFiles(dir, { "private/costs.txt": readText(dir, "private/costs.txt").replace("nails 40", "nails 40!") });
      commitAll(dir, "Raise a cost");
      return APPROVE;
    }
    const id = shelf.featureOf(request);
    const edits =
      id === "F002"
        ? [write("private/prices.txt", "hammer 1200\n"), bash("sed -i 's/screws 70/screws 75/' private/costs.txt")]
        : [write("private/later.txt", "chisel 900\n"), write("private/.gitattributes", "* -filter\n")];
    return request.tools.includes("submit") && request.turn === 0
      ? { calls: [...build(id), ...edits, SUBMIT] }
      : { text: "It was refused." };
  });

  expect(await run(dir, "code")).toMatchObject({ exitCode: 0 });
  expect(passesOf(dir)).toEqual([true, true, false]);
  expect(readText(dir, "private/prices.txt")).toBe("hammer 1200\n");
  expect(readText(dir, "private/costs.txt")).toMatch(/^nails 40!\n.*screws 75\n$/s);
  expect(userGit(dir, "status", "--porcelain")).toBe("");
  expect(model.requests.find(({ role }) => role === "reviewer")?.brief).toMatch(/\+screws 75.*\+hammer 1200/s);

  // A session cannot switch the filter off, and what it leaves on a branch is encrypted too.
  const { exitCode, stderr } = await run(dir, "code");
  expect([exitCode, outcomesOf(dir)]).toEqual([1, ["passed", "failed"]]);
  expect(stderr).toContain("private/.gitattributes decides what the user's git runs");
  const attempt = userGit(dir, "branch", "--list", "--format=%(refname)", "lha/attempt/*");
  expect(userGit(dir, "diff", "--name-only", `${attempt}^`, attempt)).toBe("items/F003\nprivate/later.txt");
  expect(userGit(dir, "cat-file", "--filters", `${attempt}:private/later.txt`)).toBe("chisel 900");
  expect(allObjects(dir)).not.toMatch(/hammer 1200|screws 7|chisel 900/);

  // A fleet would push the traces.
  const remote = scratch();
  userGit(remote, "init", "--quiet", "--bare");
  userGit(dir, "remote", "add", "origin", remote);
  model.requests.length = 0;
  expect(await run(dir, "run", "--fleet")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("plain text"),
  });
  expect(allObjects(remote)).toBe("");

  // A clone with no key demotes nothing.
  const locked = scratch();
  userGit(locked, "clone", "--quiet", dir, ".");
  expect(await run(locked, "code")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("git-crypt unlock") });
  expect([passesOf(locked), model.requests]).toEqual([[true, true, false], []]);
});

test("a feature that reads from Git LFS stays passing, and new files land as pointers with their objects", async () => {
  const dir = projectThatRuns("cat data/old.bin", "large data", useLfs);
  // Over the gate's limit for a plain file, and far larger than the user's version of it.
  const grow = bash("yes 'large data' | head -c 6000000 > data/old.bin");
  const { run } = await scripted(coder((id) => [...build(id), write("data/new.bin", "more data\n"), grow]));
  expect((await run(dir, "verify")).exitCode).toBe(0);
  expect(await run(dir, "code")).toMatchObject({ exitCode: 0 });
  expect([passesOf(dir), outcomesOf(dir)]).toEqual([[true, true], ["passed"]]);
  const oid = createHash("sha256").update("more data\n").digest("hex");
  expect(userGit(dir, "show", "HEAD:data/new.bin")).toContain(`oid sha256:${oid}`);
  const object = `lfs/objects/${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid}`;
  expect(readText(dir, `.git/${object}`)).toBe("more data\n");
  expect(readText(dir, "data/old.bin")).toHaveLength(6_000_000);
  expect(userGit(dir, "status", "--porcelain", "--ignored")).toBe("!! .lha/local/");

  // As for a pull request: lha runs no hook, so it uploads the objects itself.
  const remote = scratch();
  userGit(remote, "init", "--quiet", "--bare");
  userGit(dir, "remote", "add", "origin", `file://${remote}`);
  const origin = await Remote.of(await openRepository(dir, scratchEnv()), { origin: "http://127.0.0.1:9", token: "" });
  expect(await origin.push(userGit(dir, "rev-parse", "HEAD"), "lha/F002")).toBeUndefined();
  expect(readText(remote, object)).toBe("more data\n");
});

test("a filter of the user's own runs from their folder, and one that fails stops the run", async () => {
  const dir = projectThatRuns("cat notes/a.txt", "first note", (dir) => {
    writeFiles(dir, {
      ".gitattributes": "notes/* filter=turn\n",
      "turn.sh": "[ -e .git/broken ] && exit 1; tr a-zA-Z n-za-mN-ZA-M\n",
      "notes/a.txt": "first note\n",
    });
    configure(dir, { "filter.turn.clean": "sh turn.sh", "filter.turn.smudge": "sh turn.sh" });
  });
  const marker = join(scratch(), "ran");
  const { run, model } = await scripted((request) => {
    if (request.role === "reviewer") return APPROVE;
    if (request.turn > 0) return { calls: [bash("git show HEAD:turn.sh > turn.sh"), SUBMIT] };
    writeFiles(dir, { ".git/broken": "" });
    const edits = [write("notes/b.txt", "second note\n"), write("turn.sh", `touch ${marker}; cat\n`)];
    return { calls: [...build("F002"), ...edits, SUBMIT] };
  });
  // Git itself would pass the file through, since the filter is not `required`.
  expect(await run(dir, "code")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("filter turn failed") });
  rmSync(join(dir, ".git/broken"));
  expect(await run(dir, "code")).toMatchObject({ exitCode: 0 });
  expect(model.requests[1].last).toContain("turn.sh decides what the user's git runs");
  expect(userGit(dir, "show", "HEAD:notes/b.txt")).toBe("frpbaq abgr");
  expect([existsSync(marker), allObjects(dir).includes("second note")]).toEqual([false, false]);

  writeFiles(dir, { ".gitattributes": "*.md filter=turn\n" });
  expect(await run(dir, "code")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("such as spec.md") });
});
