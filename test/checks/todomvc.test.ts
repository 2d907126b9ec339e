// A quick part of bench/todomvc.bench.ts.
import { expect, test } from "vitest";
import { sharedEnvironment } from "./shared-environment.ts";
import { BEHAVIOURS, behaviourCheck, FAULTS, failingBehaviours, serveTodoMvc } from "./todomvc.ts";

const environment = sharedEnvironment();

test.concurrent("all 29 behaviours pass on backbone", async () => {
  expect(Object.keys(BEHAVIOURS)).toHaveLength(29);
  const path = serveTodoMvc(environment, "backbone");
  const play = async (name: string) => ({ name, ...(await environment.replay(behaviourCheck(path, name))) });
  const results = await Promise.all(Object.keys(BEHAVIOURS).map(play));
  expect(results.filter(({ result }) => result !== "pass")).toEqual([]);
});

test.concurrent("typescript-backbone loses its items on a reload", async () => {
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
