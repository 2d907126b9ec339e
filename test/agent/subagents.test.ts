import { once } from "node:events";
import { expect, test, vi } from "vitest";
import { runAgent } from "../../src/agent/agent.ts";
import { Subagents } from "../../src/agent/subagents.ts";
import { definitionOf } from "../../src/agent/tool.ts";
import { subagentTools } from "../../src/tools/subagents.ts";
import { spendOf } from "../../src/trace/spend.ts";
import { call, type Script, type StandInReply } from "../support/stand-in.ts";
import { DONE, echo, SUBMIT, session, tool } from "./harness.ts";

const SLOW = { timeout: 60_000 };
const forever = tool("forever", async ({ signal }) => ({ text: String(await once(signal, "abort")) }));
const role = (writes: boolean) => () => ({
  role: writes ? "executor" : "explorer",
  provider: "anthropic" as const,
  model: "claude-haiku-5-5",
  system: "You help.",
  tools: [echo, forever] as never[],
  writes,
});

/** By default a subagent does what its task says: "refuse", "hang", or else answer. */
const obey: Script = ({ brief }) => {
  if (brief.startsWith("refuse")) return { stop_reason: "refusal" };
  return brief.startsWith("hang") ? call("forever") : { text: `Found: ${brief}` };
};

async function team(limits: object = {}, script: Script = obey) {
  const base = await session(script, { config: { limits } });
  const resume = () => {
    const context = base.open();
    const subagents = new Subagents("main", context, base.config.limits, {
      explorer: role(false),
      executor: role(true),
    });
    const spawn = (task: string, dependsOn: string[] = [], name = "explorer") =>
      subagents.spawn(task, name, task, dependsOn);
    const statuses = async () => (await subagents.wait([])).map(({ status }) => status);
    const run = () =>
      runAgent({ ...base.agent, tools: [...base.agent.tools, ...subagentTools(subagents)] }, context).finally(() =>
        subagents.close(),
      );
    return { subagents, spawn, statuses, run, context };
  };
  const started = (count: number) => vi.waitFor(() => expect(base.server.requests).toHaveLength(count), SLOW);
  return { ...base, ...resume(), resume, started };
}

/** A coder that makes these replies, with obedient subagents. */
function coder(...replies: StandInReply[]): Script {
  return (request) => (request.role === "coder" ? replies[request.turn] : obey(request));
}

test("the coder spawns a graph, waits, and gets bounded conclusions, at the session's cost", async () => {
  const { run, server, events, context, subagents } = await team(
    {},
    coder(
      {
        calls: [
          ["spawn_subagent", { role: "explorer", task: "routes" }],
          ["spawn_subagent", { role: "executor", task: "x".repeat(9000), depends_on: ["sub-1"] }],
        ],
      },
      call("wait_for_subagents", { ids: ["sub-1", "sub-2"] }),
      SUBMIT,
    ),
  );
  expect(await run()).toEqual(DONE);
  const [, spawned, waited] = server.requests.filter(({ role }) => role === "coder");
  expect(spawned.results.map(({ text }) => JSON.parse(text))).toEqual([{ id: "sub-1" }, { id: "sub-2" }]);
  expect(waited.last).toMatch(/^## sub-1: done\nFound: routes\n\n## sub-2: done\nFound: x{3900,4000}…$/);
  expect(server.requests.findLast(({ role }) => role === "other")).toMatchObject({
    brief: expect.stringContaining("Found: routes"),
    tools: ["echo", "forever"],
  });
  expect(events("agent_started").map(({ parent }) => parent)).toEqual([undefined, "main", "main"]);
  expect(spendOf(context.trace.events).steps).toBe(5);
  expect(JSON.stringify(subagentTools(subagents).map(definitionOf)).length).toBeLessThan(1100);
  expect(server.rejected).toEqual([]);
});

test("a failure cancels its dependents at once, also one spawned later", async () => {
  const { spawn, subagents, statuses } = await team();
  const [slow, failing] = [spawn("hang"), spawn("refuse")];
  await subagents.wait([spawn("c", [spawn("b", [slow, failing])])]);
  expect(await subagents.wait([spawn("d", [failing])])).toMatchObject([{ text: "it depends on sub-2 (failed)" }]);
  await subagents.cancel(slow);
  expect(await statuses()).toEqual(["cancelled", "failed", "cancelled", "cancelled", "cancelled"]);
});

test("only so many run at once, one executor among them, and one in the queue can be cancelled", async () => {
  const { spawn, subagents, server, started } = await team({ subagents_at_once: 2 });
  const ids = [spawn("hang 1", [], "executor"), spawn("hang 2", [], "executor")];
  await started(1);
  ids.push(spawn("hang 3"), spawn("hang 4"), spawn("hang 5"));
  await started(2);
  expect(server.requests.map(({ brief }) => brief).sort()).toEqual(["hang 1", "hang 3"]);
  await subagents.cancel(ids[3]);
  await subagents.cancel(ids[2]);
  await started(3);
  await subagents.cancel(ids[0]);
  await started(4);
  expect(server.requests.slice(2).map(({ brief }) => brief)).toEqual(["hang 5", "hang 2"]);
  expect(subagents.writing).toBe(true);
  await subagents.cancel(ids[1]);
  expect(subagents.writing).toBe(false);
  await subagents.close();
});

test("count, time, roles and ids are held to", async () => {
  const { spawn, subagents } = await team({ subagents: 1, subagent_minutes: 0.002 });
  expect(() => spawn("a", ["sub-1"])).toThrow('no subagent "sub-1"');
  expect(() => spawn("a", [], "constructor")).toThrow("Choose from: explorer, executor");
  expect([spawn("hang"), spawn("hang")]).toEqual(["sub-1", "sub-1"]);
  expect(() => spawn("b")).toThrow("at most 1 subagent");
  await expect(subagents.wait(["sub-9"])).rejects.toThrow("Yours: sub-1");
  expect(await subagents.wait(["sub-1"])).toMatchObject([{ status: "failed", text: expect.stringContaining("limit") }]);
});

test("none outlives the work, and none comes back at a resume", async () => {
  const { run, resume, events } = await team({}, async (request) => {
    if (request.role !== "coder") return obey(request);
    if (request.turn === 0) return call("spawn_subagent", { role: "executor", task: "hang" });
    await vi.waitFor(() => expect(events("tool_started")).toHaveLength(2), SLOW);
    return SUBMIT;
  });
  expect(await run()).toEqual(DONE);
  expect(events("agent_finished").at(-1)).toMatchObject({ agent: "sub-1", outcome: "cancelled" });
  expect(await resume().statuses()).toEqual(["cancelled"]);
});

test("after a pause, conclusions are kept and unfinished tasks go on", async () => {
  let credit = false;
  const spawn = (task: string, ...depends_on: string[]): [string, unknown] => [
    "spawn_subagent",
    { role: "explorer", task, depends_on },
  ];
  const script = coder(
    { calls: [spawn("a"), spawn("b", "sub-1"), spawn("c", "sub-2")] },
    call("wait_for_subagents", { ids: [] }),
    SUBMIT,
  );
  const { run, resume, server, events } = await team({}, (request) => {
    if (!request.brief.startsWith("b")) return script(request);
    if (request.turn === 0) return call("echo", { text: "half way" });
    return credit ? { text: "b is done" } : { fault: "no_credit" };
  });
  await expect(run()).rejects.toMatchObject({ exitCode: 7 });
  credit = true;
  expect(await resume().run()).toEqual(DONE);
  expect(server.requests.at(-1)?.last).toMatch(/sub-1: done.*sub-2: done\nb is done.*sub-3: done/s);
  expect(events("reply").flatMap(({ agent }) => (agent === "main" ? [] : [agent]))).toEqual([
    "sub-1",
    "sub-2",
    "sub-2",
    "sub-3",
  ]);
});

test("subagents that run at once do not overrun the session's steps", async () => {
  const { spawn, statuses, server } = await team({ session_steps: 2 });
  for (const task of ["a", "b", "c", "d"]) spawn(task);
  expect(await statuses()).toEqual(["done", "done", "failed", "failed"]);
  expect(server.requests).toHaveLength(2);
});
