import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { askAgent, runAgent } from "../../src/agent/agent.ts";
import { requestAt } from "../../src/agent/history.ts";
import { LhaError } from "../../src/platform/errors.ts";
import { traceFile } from "../../src/trace/read.ts";
import { call, type StandInRequest } from "../support/stand-in.ts";
import { DONE, SUBMIT, session, tool } from "./harness.ts";

const note = (text: string) => ({
  type: "message" as const,
  agent: "main",
  content: [{ type: "text" as const, text }],
});

test("runs tools until one gives a value, and gives the same outcome again for nothing", async () => {
  const { run, server, events } = await session([call("echo", { text: "hello" }), SUBMIT]);
  expect(await run()).toEqual(DONE);
  expect(await run()).toEqual(DONE);
  expect(server.requests.map(({ last }) => last)).toEqual(["Build the thing.", "hello"]);
  expect(events("reply").map(({ step, content }) => [step, content[0].type])).toEqual([
    [1, "thinking"],
    [2, "thinking"],
  ]);
  expect(server.rejected).toEqual([]);
});

test("an agent with no way to finish ends with what it says, joined over a cut", async () => {
  const replies = [{ text: "The answer ", stop_reason: "max_tokens" }, { text: "is 42." }];
  const { run } = await session(replies, { agent: { finishWith: undefined } });
  expect(await run()).toEqual({ kind: "said", text: "The answer is 42." });
  expect(await run()).toEqual({ kind: "said", text: "The answer is 42." });
});

test("parallel calls run in order, and none runs after a value", async () => {
  const ran: string[] = [];
  const tools = ["a", "b", "c"].map((name) => tool(name, () => ({ text: String(ran.push(name)) })));
  const { run, events } = await session(
    [
      {
        calls: [
          ["b", {}],
          ["a", {}],
          ["submit", { summary: "built" }],
          ["c", {}],
        ],
      },
    ],
    { tools },
  );
  expect(await run()).toEqual(DONE);
  expect(ran).toEqual(["b", "a"]);
  expect(events("tool_result").at(-1)).toMatchObject({ name: "c", is_error: true });
});

test("a known secret in a reply reaches its tool, but not the trace", async () => {
  const got: unknown[] = [];
  const { run, dir, server, agent } = await session([call("echo", { text: "hunter2-hunter2" }), SUBMIT], {
    secrets: ["hunter2-hunter2"],
  });
  agent.tools[0] = { ...agent.tools[0], run: async (input) => ({ text: String(got.push(input)) }) };
  await run();
  expect(got).toEqual([{ text: "hunter2-hunter2" }]);
  expect(readFileSync(traceFile(dir, "s"), "utf8")).not.toContain("hunter2");
  expect(server.rejected).toEqual([]);
});

describe("a resume", () => {
  test("after a death at any event pays for no reply twice and runs no tool twice", async () => {
    const script = ({ turn }: StandInRequest) =>
      [
        {
          calls: [
            ["work", {}],
            ["work", {}],
          ],
        },
        { text: "Hm." },
        call("work"),
        SUBMIT,
      ][turn];
    for (let fatal = 1, died = true; died; fatal++) {
      const ran: string[] = [];
      const tools = [tool("work", ({ id }) => ({ text: String(ran.push(id)) }))];
      const { run, open, agent, server } = await session(script as never, { tools });
      let count = 0;
      const dying = open(() => {
        if (++count === fatal) throw new Error("killed");
      });
      died = await runAgent(agent, dying).then(
        () => false,
        () => true,
      );
      expect(await run()).toEqual(DONE);
      expect(server.requests.map(({ turn }) => turn)).toEqual([0, 1, 2, 3]);
      expect(new Set(ran).size).toBe(ran.length);
      expect(server.rejected).toEqual([]);
    }
  });

  test.each([
    [false, /interrupted/],
    [true, /second time/],
  ])("with repeatable %s answers an open call with %s", async (repeatable, answer) => {
    let runs = 0;
    const slow = tool("slow", () => {
      if (++runs === 1) throw new LhaError("no browser", "Install one.");
      return { text: "second time" };
    });
    const { run, server } = await session([call("slow"), SUBMIT], { tools: [{ ...slow, repeatable }] });
    await expect(run()).rejects.toThrow("no browser");
    expect(await run()).toEqual(DONE);
    expect(server.requests[1].last).toMatch(answer);
  });

  test("keeps the system prompt and tools that the signatures cover, and takes a new model", async () => {
    const { run, agent, server } = await session([call("echo", { text: "a" }), { fault: "bad_key" }, SUBMIT]);
    await expect(run()).rejects.toThrow("rejected the key");
    Object.assign(agent, { system: "A later release.", tools: agent.tools.slice(1), model: "claude-sonnet-5-6" });
    expect(await run()).toEqual(DONE);
    expect(server.requests[2]).toMatchObject({ system: "You build things.", body: { model: "claude-sonnet-5-6" } });
    expect(server.rejected).toEqual([]);
  });
});

describe("a message from outside", () => {
  test("reopens a finished conversation", async () => {
    const { run, open, server } = await session([SUBMIT, call("submit", { summary: "merged" })]);
    await run();
    open().trace.emit(note("There is a conflict."));
    expect(await run()).toEqual({ kind: "done", value: "merged" });
    expect(server.requests[1].last).toBe("Accepted.\nThere is a conflict.");
  });

  test("follows the results if it comes during a call, and the reply if it comes during a request", async () => {
    const { open, agent, server } = await session(({ turn }) => {
      if (turn === 0) context.trace.emit(note("During the request."));
      return turn === 0 ? call("work") : SUBMIT;
    });
    const context = open();
    agent.tools.push(
      tool("work", () => {
        context.trace.emit(note("During the call."));
        return { text: "Worked." };
      }),
    );
    expect(await runAgent(agent, context)).toEqual(DONE);
    expect(server.requests[1].last).toBe("Worked.\nDuring the request.\nDuring the call.");
    expect(server.rejected).toEqual([]);
    expect(JSON.stringify(requestAt(context.trace.events, 1))).not.toContain("During");
  });
});

describe("a stop", () => {
  const reason = new LhaError("interrupted", "Run it again.", 130);

  test("soon lets the step end, and starts no other", async () => {
    const { open, agent, events } = await session([
      {
        calls: [
          ["work", {}],
          ["work", {}],
        ],
      },
    ]);
    const context = open();
    agent.tools.push(
      tool("work", () => {
        context.soon.abort(reason);
        return { text: "Worked." };
      }),
    );
    await expect(runAgent(agent, context)).rejects.toBe(reason);
    expect([events("tool_started").length, events("tool_result").length]).toEqual([1, 1]);
  });

  test("now aborts a stream, and counts what it had cost", async () => {
    const { open, agent, events } = await session(() => {
      void abortOnceStreaming();
      return { text: "Half a", fault: "hang" };
    });
    // Many short waits, not one long one: the stream's start needs turns of the event loop, however busy the machine.
    async function abortOnceStreaming() {
      for (let turn = 0; turn < 100; turn++) await delay(2);
      context.now.abort(reason);
    }
    const context = open();
    await expect(runAgent(agent, context)).rejects.toBe(reason);
    expect(events("reply")).toMatchObject([{ stop_reason: "broken", discarded: true }]);
    expect(events("retry")).toEqual([]);
  });

  test("now leaves the aborted call open", async () => {
    const { open, agent, events } = await session([call("work")]);
    const context = open();
    agent.tools.push(
      tool("work", () => {
        context.now.abort(reason);
        return { text: "Killed.", error: true };
      }),
    );
    await expect(runAgent(agent, context)).rejects.toBe(reason);
    expect(events("tool_result")).toEqual([]);
  });
});

describe("askAgent", () => {
  test("is paid for once, runs no tool, and leaves the outcome and the history as they were", async () => {
    const { run, open, agent, server, events } = await session([
      SUBMIT,
      { ...call("echo", { text: "x" }), text: "Too big." },
      SUBMIT,
    ]);
    await run();
    expect(await askAgent(agent, open(), "What went wrong?")).toBe("Too big.");
    expect(await run()).toEqual(DONE);
    expect(await askAgent(agent, open(), "What went wrong?")).toBe("Too big.");
    expect([server.requests.length, events("tool_started").length]).toEqual([2, 1]);
    open().trace.emit(note("Go on."));
    await run();
    expect(server.requests[2].last).toBe("Accepted.\nGo on.");
    expect(server.rejected).toEqual([]);
  });

  test.each([
    ["a limit", { limits: { session_steps: 1 } }, { text: "Never sent." }],
    ["the budget", { limits: { project_usd: 1e-9 } }, { text: "Never sent." }],
    ["no credit", {}, { fault: "no_credit" as const }],
    ["a reply with no text", {}, SUBMIT],
  ])("gives nothing for %s", async (_, config, reply) => {
    const { run, open, agent } = await session([SUBMIT, reply], { config });
    await run();
    expect(await askAgent(agent, open(), "Why?")).toBeUndefined();
  });
});

test("requestAt gives what each request held", async () => {
  const replies = [call("echo", { text: "a" }), {}, { text: "Hm." }, SUBMIT, { text: "Because." }];
  const { run, open, agent, server } = await session(replies);
  await run();
  await askAgent(agent, open(), "Why?");
  const { events } = open().trace;
  expect(server.requests).toHaveLength(5);
  for (const [index, { body, system }] of server.requests.entries()) {
    const { tools, messages } = JSON.parse(
      JSON.stringify(body, (key, value) => (key === "cache_control" ? undefined : value)),
    );
    expect(requestAt(events, index + 1)).toEqual({ model: body.model, system, tools, messages });
  }
  expect(requestAt(events, 6)).toBeUndefined();
});
