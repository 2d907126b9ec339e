// A quick part of bench/todomvc.bench.ts.
import { expect, test } from "vitest";
import { sharedEnvironment } from "./shared-environment.ts";
import { BEHAVIOURS, FAULTS, failingBehaviours, serveTodoMvc } from "./todomvc.ts";

const environment = sharedEnvironment();

test("all 29 behaviours pass on backbone", async () => {
  expect(Object.keys(BEHAVIOURS)).toHaveLength(29);
  const failed = await failingBehaviours(environment, serveTodoMvc(environment, "backbone"));
  expect(failed.map(({ id, message }) => `${id}: ${message}`)).toEqual([]);
});

test("typescript-backbone loses its items on a reload", async () => {
  const path = serveTodoMvc(environment, "typescript-backbone");
  const failed = await failingBehaviours({ ...environment, timeoutMs: 2000 }, path, [
    "adds items",
    "persists its data",
  ]);
  expect(failed).toMatchObject([
    { id: "persists its data", result: "fail", message: expect.stringMatching(/count .* it is "0"/) },
  ]);
});

test.concurrent.each([
  ["titles are white on white", "adds items", /lost against its background/],
  ["a banner covers the filters", "routes to active items", /covered|pointer/],
  ["an exception after each edit", "edits an item", /track is not defined/],
])("a planted fault is caught: %s", async (fault, behaviour, reason) => {
  const path = serveTodoMvc(environment, "vanillajs", FAULTS[fault]);
  expect((await failingBehaviours({ ...environment, timeoutMs: 2000 }, path, [behaviour]))[0]?.message).toMatch(reason);
});
