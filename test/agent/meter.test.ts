import { describe, expect, onTestFinished, test, vi } from "vitest";
import { runAgent } from "../../src/agent/agent.ts";
import { awakeMs } from "../../src/platform/time.ts";
import { NO_SPEND } from "../../src/trace/spend.ts";
import { call } from "../support/stand-in.ts";
import { DONE, SUBMIT, session, tool } from "./harness.ts";

/** A dollar of Opus, and 50,000 tokens. */
const DOLLAR = { ...call("echo", { text: "a" }), usage: { input_tokens: 1, output_tokens: 50_000 } };
const LOCAL = { models: ["local"], agent: { model: "local" } };
const ROOMY = { context_tokens: 10_000_000 };

test.each([
  [{ session_usd: 10 }, {}, "$10.00"],
  [{ session_steps: 10 }, {}, "10 steps"],
  [{ session_tokens: 500_000 }, LOCAL, "500,000 tokens"],
])("%j warns once, in time, then ends the work", async (limits, options, limit) => {
  const { run, server } = await session(() => DOLLAR, {
    ...options,
    config: { ...ROOMY, limits: { session_usd: 99, ...limits } },
  });
  expect(await run()).toEqual({ kind: "failed", reason: expect.stringContaining(limit) });
  expect(server.requests).toHaveLength(10);
  expect(server.requests.flatMap(({ last, turn }) => (/Wrap up. Call submit/.test(last) ? [turn] : []))).toEqual([8]);
});

test("limits hold over a resume and over all agents, a reviewer at the gate included", async () => {
  const { run, open, agent, server } = await session([DOLLAR, { fault: "no_credit" }, SUBMIT], {
    config: { limits: { session_steps: 2 } },
  });
  await expect(run()).rejects.toThrow("credit");
  expect(await run()).toEqual(DONE);
  const context = open();
  const review = context.meter.offTheClock(() => runAgent({ ...agent, id: "reviewer-1", parent: "main" }, context));
  expect(await review).toEqual({ kind: "failed", reason: expect.stringContaining("2 steps") });
  expect(server.requests).toHaveLength(3);
});

test.each([
  [{ cost_usd: 198.5 }, {}, "lha run --budget 301"],
  [{ unpriced_tokens: 199_925_000 }, LOCAL, "project_tokens"],
])("with %j spent elsewhere, the project's budget pauses the session", async (spent, options, hint) => {
  const { run, server, events } = await session(() => DOLLAR, {
    ...options,
    config: ROOMY,
    elsewhere: { ...NO_SPEND, ...spent },
  });
  await expect(run()).rejects.toMatchObject({ exitCode: 5, hint: expect.stringContaining(hint) });
  expect([server.requests.length, events("agent_finished").length]).toEqual([2, 0]);
});

test("a reply that never ends is cut off when the session's time is up", async () => {
  const { run, events } = await session([{ text: "And so on", fault: "hang" }], {
    config: { limits: { session_minutes: 0.01 } },
  });
  expect(await run()).toEqual({ kind: "failed", reason: expect.stringContaining("session_minutes") });
  expect(events("retry")).toEqual([]);
});

describe("the clock", () => {
  /** Moves time on, as a machine that is awake or asleep would see it. */
  function fakeTime() {
    const real = performance.now.bind(performance);
    let ahead = 0;
    const spy = vi.spyOn(performance, "now").mockImplementation(() => real() + ahead);
    onTestFinished(() => spy.mockRestore());
    return (minutes: number, asleep = false) => {
      for (let tick = 0; tick < (asleep ? 1 : minutes * 12); tick++) {
        ahead += asleep ? minutes * 60_000 : 5000;
        awakeMs();
      }
      return { text: "Later." };
    };
  }

  test("leaves out the gate, a pause and a sleeping machine", async () => {
    const pass = fakeTime();
    const script = [
      call("work"),
      call("gate"),
      call("sleep"),
      { fault: "no_credit" as const },
      call("work"),
      call("work"),
      SUBMIT,
    ];
    const { open, agent, server } = await session(script);
    let context = open();
    agent.tools.push(
      tool("work", () => pass(25)),
      tool("gate", () => context.meter.offTheClock(async () => pass(100))),
      tool("sleep", () => pass(600, true)),
    );
    await expect(runAgent(agent, context)).rejects.toThrow("credit");
    pass(100);
    context = open();
    expect(await runAgent(agent, context)).toEqual({ kind: "failed", reason: expect.stringContaining("60 minutes") });
    expect(server.requests.map(({ last }) => last.includes("Wrap up"))).toEqual([
      false,
      false,
      false,
      false,
      false,
      true,
    ]);
  });
});
