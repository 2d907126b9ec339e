import { chmodSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { writeFiles } from "../support/scratch.ts";
import { closeToolboxes, openToolbox, refusal, type TestToolbox } from "./fixture.ts";

let tools: TestToolbox;
beforeAll(async () => {
  tools = await openToolbox();
});
afterAll(closeToolboxes);

async function edit(content: string | Uint8Array, old_text: string, new_text: string) {
  writeFiles(tools.dir, { "a.js": content });
  const result = await tools.use("edit_file", { path: "a.js", old_text, new_text });
  return { ...result, file: readFileSync(join(tools.dir, "a.js"), "utf8") };
}

test("one match is replaced, and the new text is taken literally", async () => {
  const result = await edit("a\nb\nc", "b", "$& $1");
  expect(result).toMatchObject({ text: "Edited a.js at line 2.", file: "a\n$& $1\nc" });
});

test("a byte-order mark and each line's ending survive", async () => {
  expect((await edit("\uFEFFa\r\nb\r\nc", "a\nb", "x\ny\nz")).file).toBe("\uFEFFx\r\ny\r\nz\r\nc");
  expect((await edit("a\r\nb", "b", "x\ny")).file).toBe("a\r\nx\r\ny");
  expect((await edit("a\r\nb\nc\r\n", "b", "x\ny")).file).toBe("a\r\nx\ny\nc\r\n");
});

test("an edit of a CRLF file is the edit of its LF twin", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", " ", "\n", "é") });
  const crlf = (plain: string) => plain.replaceAll("\n", "\r\n");
  const property = fc.asyncProperty(text, text, text, text, text, async (before, lead, trail, after, replacement) => {
    const { file } = await edit(crlf(`\n${before}${lead}#${trail}${after}`), `${lead}#${trail}`, replacement);
    expect(file).toBe(crlf(`\n${before}${replacement}${after}`));
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("several matches, overlapping ones too, change nothing and are listed", async () => {
  expect(await edit("x\ny\nx\n", "x", "z")).toMatchObject({
    ...refusal("2 times in a.js (lines 1, 3)"),
    file: "x\ny\nx\n",
  });
  expect(await edit("aaa", "aa", "b")).toMatchObject(refusal("2 times"));
  expect(await edit("a".repeat(5000), "a", "b")).toMatchObject(refusal("more than 10 times"));
});

const SOURCE = "function one() {\n\treturn 1;\n}\n\nfunction total(items) {\n\treturn items.length;\n}\n";

test.each([
  ["function total(items) {\n  return items.length;\n}", "only in white space"],
  ["function total(items) {\n\treturn items.size;\n}", "differs at line 6"],
])("a miss shows text that then matches: %j", async (quote, difference) => {
  const miss = await edit(SOURCE, quote, "gone");
  expect(miss).toMatchObject({ ...refusal(difference), file: SOURCE });
  const shown = miss.text.slice(miss.text.indexOf("\n") + 1);
  expect((await edit(SOURCE, shown, "gone")).file).toBe("function one() {\n\treturn 1;\n}\n\ngone\n");
});

test("an edit that cannot be meant is refused", async () => {
  expect(await edit(SOURCE, "import y from z", "x")).toMatchObject(refusal("Nothing in it is close"));
  expect(await edit(SOURCE, "", "x")).toMatchObject(refusal("is empty"));
  expect(await edit(SOURCE, "one", "one")).toMatchObject(refusal("the same"));
  expect(await edit(Buffer.from("café", "latin1"), "caf", "x")).toMatchObject(refusal("not UTF-8"));
});

test("write_file makes folders, replaces a whole file, and keeps its run bit", async () => {
  const write = (path: string, content = "") => tools.use("write_file", { path, content });
  const file = join(tools.dir, "bin/new/run.sh");
  expect((await write("bin/new/run.sh", "one\ntwo\n")).text).toBe("Created bin/new/run.sh (2 lines).");
  chmodSync(file, 0o755);
  expect((await write("bin/new/run.sh", "1")).text).toBe("Replaced bin/new/run.sh (1 line).");
  expect([readFileSync(file, "utf8"), statSync(file).mode & 0o777]).toEqual(["1", 0o755]);
  expect(await write("bin")).toMatchObject(refusal("is a folder"));
  expect(await write("other/")).toMatchObject(refusal("names a folder"));
  expect(await write("bin/new/run.sh/x")).toMatchObject(refusal("is a file"));
});
