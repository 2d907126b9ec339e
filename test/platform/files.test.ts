import { join } from "node:path";
import { expect, test } from "vitest";
import { listFolder, readUserText } from "../../src/platform/files.ts";
import { scratch } from "../support/scratch.ts";

const TEXT = "café\r\n登录 😀 \uFFFD\n";
const utf16 = () => Buffer.from(`\uFEFF${TEXT}`, "utf16le");
const read = (content: string | Uint8Array, limit = 1e6) => readUserText(join(scratch({ f: content }), "f"), limit);

test.each([
  ["UTF-8", TEXT],
  ["UTF-8 with a mark", `\uFEFF${TEXT}`],
  ["UTF-16LE", utf16()],
  ["UTF-16BE", utf16().swap16()],
])("reads %s", (_, content) => {
  expect(read(content)).toBe(TEXT);
});

test("refuses other encodings at the first line that shows it", () => {
  expect(() => read(Buffer.from("one\ncafé\n", "latin1"))).toThrow("f:2: not UTF-8 or UTF-16 text");
  expect(() => read(Buffer.from("one", "utf16le"))).toThrow("f:1: not UTF-8 or UTF-16 text");
  expect(() => read(Buffer.from("\uFEFFone\ntwo\nthree \uD83D.", "utf16le"))).toThrow("f:3: not UTF-8 or UTF-16 text");
});

test("a file may be as large as the limit, and no larger", () => {
  expect(read("x".repeat(1e6))).toHaveLength(1e6);
  expect(() => read("x".repeat(1e6 + 1))).toThrow("f is over the limit of 1 MB");
});

test("what is missing is no fault, but a folder in a file's place is", () => {
  const dir = scratch({ "sub/b": "", "sub/a": "" });
  expect(readUserText(join(dir, "none"), 1e6)).toBeUndefined();
  expect(readUserText(join(dir, "sub/a/none"), 1e6)).toBeUndefined();
  expect(() => readUserText(join(dir, "sub"), 1e6)).toThrow("cannot read sub");
  expect(listFolder(join(dir, "sub"))).toEqual(["a", "b"]);
  expect(listFolder(join(dir, "none"))).toEqual([]);
});
