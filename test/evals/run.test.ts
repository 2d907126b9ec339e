// The real command on a task with only a prompt, where things go wrong.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { closeAll, embeddingService } from "../memory/support.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { honest, withModel } from "../support/project.ts";
import { scratch, scratchEnv } from "../support/scratch.ts";
import { call, type Script, type StandIn } from "../support/stand-in.ts";

const shows = (id: string) =>
  JSON.stringify([
    { do: "request", path: "/" },
    { expect: "response", contains: `item ${id}`, timeout_ms: 100 },
  ]);
const EVAL = ["eval", "suite", "--name", "r", "--config", "config.json", "--json"];

let model: StandIn | undefined;
afterEach(() => Promise.all([model?.close(), closeAll()]));

async function setUp(script: Script, task = {}) {
  const dir = scratch({
    // A hosted embedder spares each trial the loading of a model.
    "config.json": JSON.stringify({ memory: { embedder: { type: "openai", model: "words" } } }),
    "suite/shelf/prompt.md": "--a shelf of three items",
    "suite/shelf/task.json": JSON.stringify(task),
    "suite/shelf/checks/first.json": shows("F001"),
    "suite/shelf/checks/third.json": shows("F003"),
  });
  const started = await withModel(script, (await embeddingService()).env);
  model = started.model;
  const results = () => JSON.parse(readFileSync(join(dir, "lha-evals/r/results.json"), "utf8"));
  return {
    ...started,
    results,
    spawn: () => started.run(dir, ...EVAL),
    run: (...args: string[]) => lhaInProcess(dir, [...EVAL, ...args], started.env),
  };
}

test("an interrupted run goes on where it was, and a project called done answers for every check", async () => {
  let release = () => {};
  const held = new Promise<void>((resolve) => (release = resolve));
  const { spawn, run, results, model } = await setUp(async (request) => {
    if (request.role === "coder") await held;
    return honest(request);
  });
  const first = spawn();
  let said = "";
  first.stderr.on("data", (chunk) => (said += chunk));
  await vi.waitUntil(() => model.requests.some(({ role }) => role === "coder"), 120_000);
  expect((await run()).exitCode).toBe(6);
  first.kill("SIGINT");
  await vi.waitUntil(() => said.includes("Stopping"), 60_000);
  release();
  expect(await first).toMatchObject({ exitCode: 130, stderr: expect.stringContaining("--name r") });
  expect(results()).toMatchObject({ trials: [], unfinished: [{ task: "shelf", number: 1 }] });
  expect(await run("--model", "other")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("its model was"),
  });

  const card = JSON.parse((await run()).stdout);
  expect(card.all.metrics).toMatchObject({ pass_rate: { value: 0.5 }, false_pass_rate: { value: 0.5 } });
  expect(results()).toMatchObject({ trials: [{ verified: 2, steps: model.requests.length }], unfinished: [] });
  expect(model.requests.filter(({ role, turn }) => role === "initializer" && turn === 0)).toHaveLength(1);
}, 300_000);

test("each trial is held to its share of the budget, and what it left undone is no false pass", async () => {
  let step = 0;
  const { run, results } = await setUp(() => ({
    ...call("write_file", { path: "notes.txt", content: String(step++) }),
    usage: { input_tokens: 0, output_tokens: 10_000 },
  }));
  const card = JSON.parse((await run("--trials", "2", "--jobs", "2", "--budget", "1")).stdout);
  expect(card.out_of_budget.sort()).toEqual(["shelf-1", "shelf-2"]);
  expect(card.all.metrics).toMatchObject({ pass_rate: { value: 0 }, false_pass_rate: { value: null } });
  for (const { cost_usd, steps } of results().trials) {
    expect(cost_usd).toBeGreaterThanOrEqual(0.5);
    expect(cost_usd - cost_usd / steps).toBeLessThan(0.5);
  }
}, 300_000);

test("a fault of the set-up stops the run, and is not scored against the agents", async () => {
  const { run, results } = await setUp(honest);
  const { exitCode, stderr } = await run("--model", "no-such-model", "--trials", "3");
  expect([exitCode, results().trials]).toEqual([2, []]);
  expect(stderr).toMatch(/error: task shelf: .*no-such-model.*not scored/s);
  expect(results().unfinished).toHaveLength(1);
}, 300_000);

test("with no key nothing is made", async () => {
  const dir = scratch();
  const { exitCode, stderr } = await lhaInProcess(
    dir,
    ["eval", "starter"],
    scratchEnv({ ANTHROPIC_API_KEY: undefined }),
  );
  expect([exitCode, existsSync(join(dir, "lha-evals"))]).toEqual([2, false]);
  expect(stderr).toContain("ANTHROPIC_API_KEY");
});
