import { afterAll, beforeAll, expect, test } from "vitest";
import { closeToolboxes, openToolbox, refusal, savedFile, type TestToolbox } from "./fixture.ts";

let tools: TestToolbox;
const search = async (pattern: string, more = {}) => (await tools.use("search", { pattern, ...more })).text;

beforeAll(async () => {
  tools = await openToolbox({
    "src/b.js": "// Needle\r\n",
    "src/a.py": "x = 1\nneedle(x) --files\n",
    ".github/ci.yml": "needle",
    "dist/out.js": "needle",
    "node_modules/lib/index.js": "needle",
    "many.txt": Array.from({ length: 2000 }, (_, index) => `hay ${index + 1}`).join("\n"),
  });
});
afterAll(closeToolboxes);

test("matches come in order with file and line, without ignored files or dependencies", async () => {
  expect(await search("needle")).toBe(".github/ci.yml:1:needle\nsrc/a.py:2:needle(x) --files\nsrc/b.js:1:// Needle");
  expect(await search("Needle$")).toBe("src/b.js:1:// Needle");
  expect(await search("needle", { glob: "*.js" })).toBe("src/b.js:1:// Needle");
  expect(await search("repositoryformatversion")).toMatch(/^No line/);
});

test("a path reaches what is otherwise skipped", async () => {
  expect(await search("needle", { path: "dist" })).toBe("dist/out.js:1:needle");
  expect(await search("needle", { path: "node_modules/lib" })).toBe("node_modules/lib/index.js:1:needle");
});

test("a pattern is never an option, may look ahead, and is explained when wrong", async () => {
  expect(await search("--files")).toBe("src/a.py:2:needle(x) --files");
  expect(await search("needle(?=\\()")).toBe("src/a.py:2:needle(x) --files");
  expect(await tools.use("search", { pattern: "needle(" })).toMatchObject(refusal(/unclosed group.*backslash/s));
});

test("a long result goes on exactly where it was cut", async () => {
  const text = await search("hay");
  const offset = Number(/offset (\d+)/.exec(text)?.[1]);
  expect(text).toContain(`many.txt:${offset - 1}:hay ${offset - 1}\n[Cut`);
  const rest = await tools.use("read_file", { path: savedFile(text), offset });
  expect(rest.text.split("\n")[0]).toBe(`many.txt:${offset}:hay ${offset}`);
});
