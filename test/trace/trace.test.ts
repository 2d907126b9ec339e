import { appendFileSync } from "node:fs";
import { expect, test } from "vitest";
import { z } from "zod";
import { readTrace, traceFile } from "../../src/trace/read.ts";
import { Trace } from "../../src/trace/trace.ts";
import { scratch } from "../support/scratch.ts";

const open = (dir: string, secrets: string[] = []) => new Trace(dir, "s", { secrets, listener: () => {} });

const key = (key: string) => ({ key, schema: z.unknown() });

test("an event is on disk, masked, before the listener hears it", () => {
  const dir = scratch();
  const heard: unknown[] = [];
  const trace = new Trace(dir, "s", {
    secrets: ["hunter2-hunter2"],
    listener: () => heard.push(...readTrace(dir, "s")),
  });
  trace.emit({ type: "warning", message: "The key is hunter2-hunter2." });
  expect(heard).toMatchObject([{ message: "The key is [masked].", session: "s" }]);
  expect(trace.events).toEqual(heard);
});

test("a torn last line is dropped, and the next event is not glued to it", () => {
  const dir = scratch();
  open(dir).save(key("plan"), ["é"]);
  appendFileSync(traceFile(dir, "s"), '{"type":"checkpoint","key":"plan","val');
  open(dir).save(key("check"), 1);
  expect([open(dir).saved(key("plan")), open(dir).saved(key("check")), open(dir).saved(key("other"))]).toEqual([
    ["é"],
    1,
    undefined,
  ]);
});

test("a damaged line in the middle is named", () => {
  const dir = scratch();
  open(dir);
  appendFileSync(traceFile(dir, "s"), "nonsense\n");
  expect(() => open(dir)).toThrow("trace.jsonl:2");
});

test("a saved value stays what it was when it was saved", () => {
  const trace = open(scratch());
  const plan = { steps: ["one"] };
  trace.save(key("plan"), plan);
  plan.steps.push("two");
  expect(trace.saved(key("plan"))).toEqual({ steps: ["one"] });
});

test("a checkpoint of the wrong shape is named, not acted on", () => {
  const dir = scratch();
  open(dir).save(key("rejected"), "one");
  expect(() => open(dir).saved({ key: "rejected", schema: z.array(z.string()) })).toThrow('a damaged "rejected"');
});
