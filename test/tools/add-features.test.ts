import { expect, test } from "vitest";
import { addFeaturesTool } from "../../src/tools/session/add-features.ts";
import { Draft } from "../../src/tools/session/draft.ts";
import { Trace } from "../../src/trace/trace.ts";
import { scratch } from "../support/scratch.ts";

test("a batch whose result was lost in a kill is added once", async () => {
  const traces = scratch();
  const add = async (id: string, ...descriptions: string[]) => {
    const trace = new Trace(traces, "session", { secrets: [], listener() {} });
    const tool = addFeaturesTool(new Draft(trace, { checks: new Map(), flows: new Map() }), {
      plan: undefined,
      most: 4,
    });
    const features = descriptions.map((description) => ({ category: "functional", description, steps: ["Look"] }));
    expect(tool.repeatable).toBe(true);
    return (await tool.run({ features }, { id, signal: new AbortController().signal })).text;
  };
  await add("first", "One");
  const result = await add("second", "Two", "Three");
  expect(result).toBe("Added F002 to F003. That makes 3 from this session.");
  expect(await add("second", "Two", "Three")).toBe(result);
  await expect(add("third", "Two")).rejects.toThrow("is there already");
});
