import { expect, test } from "vitest";
import { z } from "zod";
import { defineTool, definitionOf, parseInput } from "../../src/agent/tool.ts";

test("a definition keeps the fields, and leaves out patterns and the bounds of every integer", () => {
  const schema = z.object({ pattern: z.string().regex(/\S/), limit: z.int().min(1).default(5) });
  const search = defineTool({ name: "search", description: "Finds.", schema, run: async () => ({ text: "" }) });
  expect(definitionOf(search).input_schema).toEqual({
    type: "object",
    properties: { pattern: { type: "string" }, limit: { type: "integer", minimum: 1, default: 5 } },
    required: ["pattern"],
  });
});

test("a list or an object may come as a string of JSON, but a string stays one", () => {
  const step = z.object({ target: z.object({ text: z.string() }), value: z.union([z.string(), z.array(z.string())]) });
  const schema = z.object({ steps: z.array(step), note: z.string().optional() });
  const steps = JSON.stringify([{ target: '{"text": "{}"}', value: "[]" }]);
  expect(parseInput(schema, { steps, note: "[1]" }).data).toEqual({
    steps: [{ target: { text: "{}" }, value: "[]" }],
    note: "[1]",
  });
  for (const wrong of ["[{", "7", '"[]"', "{}"]) expect(parseInput(schema, { steps: wrong }).success).toBe(false);
});
