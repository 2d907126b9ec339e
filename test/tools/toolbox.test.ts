import { afterAll, beforeAll, expect, test } from "vitest";
import { definitionOf } from "../../src/agent/tool.ts";
import { recordPath } from "../../src/project/layout.ts";
import { makeRecord } from "../../src/project/records.ts";
import { TOOL_NAMES } from "../../src/tools/toolbox.ts";
import { writeFiles } from "../support/scratch.ts";
import { closeToolboxes, openToolbox, refusal, type TestToolbox } from "./fixture.ts";

let tools: TestToolbox;
beforeAll(async () => {
  tools = await openToolbox();
});
afterAll(closeToolboxes);

test("tools are picked by name or group, each once and in a fixed order", () => {
  const names = tools.toolbox.pick(["uses_app", "search", "reads"]).map(({ name }) => name);
  expect(names).toEqual(["read_file", "search", "symbols", "recall", "browser", "app"]);
  for (const name of ["shell", "constructor"]) expect(() => tools.toolbox.pick([name])).toThrow(`no tool "${name}"`);
});

test("the wire definitions have the agreed fields, and stay small", () => {
  const definitions = tools.toolbox.pick(TOOL_NAMES).map(definitionOf);
  expect(Object.fromEntries(definitions.map(({ name, input_schema }) => [name, input_schema.required]))).toEqual({
    read_file: ["path"],
    search: ["pattern"],
    symbols: ["path"],
    recall: ["query"],
    write_file: ["path", "content"],
    edit_file: ["path", "old_text", "new_text"],
    bash: ["command"],
    browser: ["steps"],
    app: ["action"],
  });
  expect(Buffer.byteLength(JSON.stringify(definitions))).toBeLessThanOrEqual(3000);
});

test("recall gives what earlier sessions learned, and says so if there is nothing", async () => {
  const lessons = ["SQLite needs WAL mode, or two writers lock the database"];
  const record = makeRecord([], { id: "one", kind: "init", outcome: "done", started: "2030-01-01T00:00:00Z", lessons });
  writeFiles(tools.project, { [recordPath(record.id)]: JSON.stringify(record) });
  await tools.memory.sync();
  expect((await tools.use("recall", { query: "the database is locked" })).text).toContain("WAL mode");
  expect((await tools.use("recall", { query: "watercolour giraffes" })).text).toMatch(/^No earlier session/);
  expect(await tools.use("recall", { query: " " })).toMatchObject(refusal("is empty"));
}, 300_000);
