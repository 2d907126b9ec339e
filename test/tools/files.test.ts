import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratch, writeFiles } from "../support/scratch.ts";
import { closeToolboxes, openToolbox, refusal, type TestToolbox } from "./fixture.ts";

let tools: TestToolbox;
let outside: string;

beforeAll(async () => {
  outside = scratch({ "private.js": "const hidden = 1;\n" });
  const refuseWrite = (path: string) => (path.startsWith("src/") ? "Call plan first." : undefined);
  tools = await openToolbox({ "spec.md": "spec", "src/a.js": "a", "notes.txt": "a" }, { refuseWrite });
  const links = {
    "to-file.js": join(outside, "private.js"),
    "to-folder": outside,
    "dangling.js": join(outside, "new.js"),
    "dangling-folder": join(outside, "new"),
    "chain.js": "dangling.js",
    "to-spec": "spec.md",
    "to-plan": "feature_list.json",
    "to-git": ".git",
    "to-src": "src",
    "to-notes": "notes.txt",
    "loop.js": "loop.js",
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(tools.dir, name));
  execFileSync("mkfifo", [join(tools.dir, "pipe.js")]);
});
afterAll(closeToolboxes);

const INPUT = { content: "x", old_text: "hidden", new_text: "x", pattern: "hidden" };

test.each(["read_file", "search", "symbols", "write_file", "edit_file"])("%s stays in the workspace", async (tool) => {
  const file = join(outside, "private.js");
  const paths = [file, relative(tools.dir, file), "to-file.js", "to-folder/private.js", "to-folder/a/b.js"];
  for (const path of [...paths, "dangling.js", "dangling-folder/a.js", "chain.js", `${tools.dir}-twin/a.js`]) {
    expect(await tools.use(tool, { ...INPUT, path }), path).toMatchObject(refusal("outside the workspace"));
  }
  expect(await tools.use(tool, { ...INPUT, path: "pipe.js" })).toMatchObject(refusal("is a pipe"));
  expect(await tools.use(tool, { ...INPUT, path: "loop.js" })).toMatchObject(refusal("in a circle"));
  expect(await tools.use(tool, { ...INPUT, path: "a\0b" })).toMatchObject(refusal("NUL"));
  expect(readdirSync(outside)).toEqual(["private.js"]);
  expect(readFileSync(file, "utf8")).toBe("const hidden = 1;\n");
});

test("a search of the whole project follows no link and opens no pipe", async () => {
  expect((await tools.use("search", { pattern: "const hidden" })).text).toMatch(/^No line/);
});

test("git's files and lha's are never written, by any name", async () => {
  const state = ["spec.md", "./progress.md", "x/../feature_list.json", ".lha/checks/F001.json", "to-spec", "to-plan"];
  for (const path of [...state, ".git/config", ".GIT/config", "lib/.git", "to-git/hooks/pre-commit"]) {
    expect(await tools.use("write_file", { path, content: "x" }), path).toMatchObject(refusal("read-only"));
  }
  expect(await tools.use("edit_file", { ...INPUT, path: "spec.md" })).toMatchObject(refusal("read-only"));
  expect((await tools.use("read_file", { path: "spec.md" })).text).toBe("spec");
  for (const path of ["docs/spec.md", ".gitattributes", "to-notes", join(tools.dir, "absolute.txt")]) {
    expect((await tools.use("write_file", { path, content: "x" })).error, path).toBe(false);
  }
  expect(readFileSync(join(tools.dir, "notes.txt"), "utf8")).toBe("x");
});

test("the session's own refusal reaches the model, and nothing is made", async () => {
  for (const path of ["src/new/b.js", "to-src/new/b.js", join(tools.dir, "src/new/b.js")]) {
    expect(await tools.use("write_file", { path, content: "x" })).toMatchObject(refusal("Call plan first."));
  }
  expect(await tools.use("edit_file", { ...INPUT, path: "src/a.js" })).toMatchObject(refusal("Call plan first."));
  expect(existsSync(join(tools.dir, "src/new"))).toBe(false);
});

test("the scratch folder may be read but not written", async () => {
  writeFiles(tools.scratchDir, { "log.txt": "saved" });
  const path = join(tools.scratchDir, "log.txt");
  expect((await tools.use("read_file", { path })).text).toBe("saved");
  expect((await tools.use("search", { path, pattern: "sav" })).text).toBe(`${path}:1:saved`);
  expect((await tools.use("write_file", { path, content: "x" })).error).toBe(true);
});

test("a project in a subfolder reaches its whole repository, and keeps its own state files", async () => {
  const { use } = await openToolbox({ "../shared.js": "shared" }, { folder: "web" });
  expect((await use("read_file", { path: "../shared.js" })).text).toBe("shared");
  expect((await use("search", { path: "..", pattern: "shared" })).text).toBe("../shared.js:1:shared");
  expect(await use("write_file", { path: "../web/spec.md", content: "" })).toMatchObject(refusal("read-only"));
  expect(await use("write_file", { path: "../.git/config", content: "" })).toMatchObject(refusal("read-only"));
  expect(await use("read_file", { path: "../.." })).toMatchObject(refusal("outside the workspace"));
});
