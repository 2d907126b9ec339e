import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { featureOf, readEvalSuite } from "../../src/evals/suite.ts";
import { replayWorkingTree } from "../../src/operations/verify.ts";
import { readConfig } from "../../src/project/config.ts";
import { scratch, scratchSettings } from "../support/scratch.ts";

const { tasks } = readEvalSuite(scratch(), "starter");
const solution = (name: string) => readFileSync(join(import.meta.dirname, "solutions", `${name}.mjs`), "utf8");

test("the starter suite has five tasks, and a hidden check for every planned feature", () => {
  expect(tasks.map(({ name }) => name)).toEqual(["bookmarks", "ledger", "poll", "shortener", "todo"]);
  for (const task of tasks.filter(({ features }) => features)) {
    const covered = new Set([...task.hidden.checks.keys()].map((check) => featureOf(check, task)));
    expect([...covered].sort()).toEqual(task.features);
  }
});

test.each(tasks)("$name: the agents are told every name that a hidden check relies on", (task) => {
  const plan = task.start ? readFileSync(join(task.start, "feature_list.json"), "utf8") : "";
  const steps = [...[...task.hidden.checks.values()].map((check) => check.steps), ...task.hidden.flows.values()];
  const typed = JSON.stringify(steps.flat().map((step) => ("value" in step ? step.value : "")));
  const names = [...JSON.stringify(steps).matchAll(/"(?:label|name|text)":"([^"{]+)"/g)].map(([, name = ""]) => name);
  const known = `${task.prompt} ${plan} ${typed} ${[...task.hidden.flows.keys()]}`;
  expect(names.filter((name) => !known.includes(name))).toEqual([]);
});

test.each(tasks)("$name: every hidden check passes on the reference solution", async ({ name, start, hidden }) => {
  const config = readConfig(start ?? scratch());
  const init = config.app ? `exec node ${name}.mjs` : "true";
  const dir = scratch({ "init.sh": init, [`${name}.mjs`]: solution(name), "store.mjs": solution("store") });
  const options = { settings: scratchSettings(), notify: () => {}, signal: new AbortController().signal };
  const results = [...(await replayWorkingTree({ dir, config }, hidden, options)).values()];
  expect(results.filter(({ result }) => result !== "pass")).toEqual([]);
  expect(results).toHaveLength(hidden.checks.size);
});
