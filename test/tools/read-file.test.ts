import { encode } from "fast-png";
import { afterAll, beforeAll, expect, test } from "vitest";
import { RESULT_BYTES } from "../../src/tools/overflow.ts";
import { closeToolboxes, openToolbox, refusal, savedFile, type TestToolbox } from "./fixture.ts";

const lines = Array.from({ length: 3000 }, (_, index) => `línea ${index + 1}`);
const png = (width: number) => encode({ width, height: 4, channels: 3, data: new Uint8Array(width * 12).fill(90) });
// The start of an image, an empty segment, a frame header with the size, and the end.
const jpeg = (size: string) => Buffer.from(`ffd8ffe00002ffc0000b08${size}01011100ffd9`, "hex");

let tools: TestToolbox;
const read = (path: string, more = {}) => tools.use("read_file", { path, ...more });

beforeAll(async () => {
  tools = await openToolbox({
    "src/long.txt": `${lines.join("\n")}\n`,
    "src/lib/empty.txt": "",
    "windows.txt": "\uFEFFone\r\ntwo\r\n",
    "utf16.txt": Buffer.from("\uFEFFwide", "utf16le"),
    "latin1.txt": Buffer.from("café au lait", "latin1"),
    "minified.js": `${"a".repeat(20_000)}END\nnext`,
    "data.bin": Buffer.from([1, 0, 2]),
    "small.dat": png(6),
    "torn.png": png(6).subarray(0, 45),
    "fake.png": "not an image",
    "photo.jpg": jpeg("00200030"),
    "huge.jpg": jpeg("00202000"),
  });
});
afterAll(closeToolboxes);

test("following the named offsets gives every line once", async () => {
  const seen: string[] = [];
  for (let offset = 1; offset; ) {
    const { text } = await read("src/long.txt", { offset });
    expect(Buffer.byteLength(text)).toBeLessThan(RESULT_BYTES + 100);
    seen.push(...text.split("\n").slice(0, -1));
    offset = Number(/offset (\d+)/.exec(text)?.[1]);
  }
  expect(seen).toEqual(lines);
});

test("a range is given with its place in the file", async () => {
  const { text } = await read("src/long.txt", { offset: 7, limit: 2 });
  expect(text).toBe("línea 7\nlínea 8\n[Lines 7-8 of 3000. Go on with offset 9.]");
  expect(await read("src/long.txt", { offset: 3001 })).toMatchObject(refusal("only 3000 lines"));
});

test("the end of an overlong line can be reached", async () => {
  const { text } = await read("minified.js");
  expect(text).toContain("Go on with offset 2");
  expect((await read(savedFile(text), { offset: 21 })).text).toMatch(/^END\n/);
});

test("text is read however it was saved", async () => {
  expect((await read("windows.txt")).text).toBe("one\ntwo");
  expect((await read("utf16.txt")).text).toBe("wide");
  expect((await read("latin1.txt")).text).toContain("au lait");
  expect((await read("src/lib/empty.txt")).text).toContain("is empty");
  expect(await read("data.bin")).toMatchObject(refusal("binary file of 3 bytes"));
});

test("a folder is listed, also when a file is missing from it", async () => {
  expect((await read("src")).text).toBe("lib/\nlong.txt");
  expect(await read("src/old/long.txt")).toMatchObject(refusal("The folder src holds: lib/, long.txt"));
  expect(await read("src/long.txt/x")).toMatchObject(refusal("does not exist"));
});

test("an image is known by its content", async () => {
  expect(await read("small.dat")).toMatchObject({ images: [Buffer.from(png(6))] });
  expect(await read("photo.jpg")).toMatchObject({ images: [jpeg("00200030")] });
  expect(await read("fake.png")).toMatchObject({ text: "not an image", images: [] });
});

test("no image is sent that the API would refuse", async () => {
  expect(await read("huge.jpg")).toMatchObject(refusal("too large"));
  expect(await read("torn.png")).toMatchObject(refusal("not a whole PNG or JPEG"));
});
