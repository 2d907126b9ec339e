import type { ServerResponse } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { runAgent } from "../../src/agent/agent.ts";
import { Models } from "../../src/model/model.ts";
import { frame, type MessagesHandler, STREAM_HEADERS, serveMessages } from "../../src/model-server/endpoint.ts";
import { LhaError } from "../../src/platform/errors.ts";
import { readSettings } from "../../src/platform/settings.ts";
import { readConfig } from "../../src/project/config.ts";
import { scratch } from "../support/scratch.ts";
import { call, type StandInReply } from "../support/stand-in.ts";
import type { Fault } from "../support/stand-in-faults.ts";
import { DONE, png, SUBMIT, session, sessionAt, tool } from "./harness.ts";

const ECHO = call("echo", { text: "ran" });
/** Waits never go past the outage's limit, so this keeps them short. */
const IMPATIENT = { config: { limits: { outage_minutes: 0.001 } } };

async function serverOf(answer: MessagesHandler) {
  const server = await serveMessages(answer);
  onTestFinished(server.close);
  return server;
}

describe("a passing fault", () => {
  test.each<Fault>(["overloaded", "server_error", "timeout", "reset", { status: 408 }])(
    "%j is retried",
    async (fault) => {
      const { run, events } = await session([{ fault }, SUBMIT], IMPATIENT);
      expect(await run()).toEqual(DONE);
      expect([events("retry").length, events("reply").length]).toEqual([1, 1]);
    },
  );

  test.each<StandInReply>([
    { fault: "stream_error" },
    { fault: "drop" },
    { fault: "early_end" },
    { stop_reason: "server_timeout" },
  ])("%j in mid-stream is paid for, runs no tool and uses up no step", async (broken) => {
    const config = { limits: { outage_minutes: 0.001, session_steps: 1 } };
    const { run, events } = await session([{ ...ECHO, ...broken }, SUBMIT], { config });
    expect(await run()).toEqual(DONE);
    const [reply] = events("reply");
    expect(reply).toMatchObject({ stop_reason: "broken", discarded: true });
    expect(Math.min(reply.cost_usd ?? 0, reply.usage.output - 1)).toBeGreaterThan(0);
    expect(events("tool_started")).toHaveLength(1);
  });

  test("holds back the other agents for as long as the service asks", async () => {
    const times: number[] = [];
    const { open, agent } = await session(() => (times.push(Date.now()) === 1 ? { fault: "rate_limit" } : SUBMIT));
    let other: Promise<unknown> | undefined;
    const context = open((event) => {
      if (event.type === "retry") other = runAgent({ ...agent, id: "other" }, context);
    });
    expect([await runAgent(agent, context), await other]).toEqual([DONE, DONE]);
    expect(Math.min(times[1], times[2]) - times[0]).toBeGreaterThanOrEqual(990);
  });

  test("is waited for longer each time, up to a minute", () => {
    const { open, agent } = sessionAt("http://127.0.0.1:9");
    const { service } = open().models.get(agent);
    const waits = [0, 3, 20].map((failures) =>
      service.backOff({ kind: "passing", reason: "" }, { since: Infinity, failures, waitMs: 0 }),
    );
    expect(
      waits
        .map(({ waitMs }, index) => waitMs / [500, 4000, 60_000][index])
        .filter((share) => share < 0.75 || share > 1),
    ).toEqual([]);
  });

  test("does not hold up a stop", async () => {
    const { open, agent } = await session([{ fault: { status: 429, headers: { "retry-after": "500" } } }]);
    const context = open(
      (event) => event.type === "retry" && setTimeout(() => context.soon.abort(new LhaError("stop", ""))),
    );
    await expect(runAgent(agent, context)).rejects.toThrow("stop");
  });
});

test.each<[Fault, number, RegExp]>([
  ["no_credit", 7, /out of credit/],
  ["billing", 7, /out of credit/],
  ["spend_limit", 7, /out of credit/],
  ["usage_limit", 7, /out of credit/],
  [{ status: 429, headers: { "retry-after": "7200" } }, 7, /unavailable/],
  ["bad_key", 2, /rejected the key/],
  [{ status: 404 }, 2, /does not know the model claude-opus-5-6/],
  [{ status: 400, message: "This model needs data retention" }, 2, /data retention/],
])("%j pauses the session at once, with exit %i", async (fault, exitCode, message) => {
  const { run, events } = await session([{ fault }, SUBMIT]);
  await expect(run()).rejects.toMatchObject({ exitCode, message: expect.stringMatching(message) });
  expect(events("retry")).toEqual([]);
  expect(await run()).toEqual(DONE);
});

test("an outage ends with exit 7, and so does a dead address, which is named meanwhile", async () => {
  const { run, server, events } = await session(() => ({ fault: "overloaded" }), IMPATIENT);
  await expect(run()).rejects.toMatchObject({ exitCode: 7 });
  await server.close();
  await expect(run()).rejects.toMatchObject({ exitCode: 7, message: expect.stringContaining("ECONNREFUSED") });
  expect(events("retry").at(-1)?.reason).toContain(server.url);
  expect(events("agent_finished")).toEqual([]);
});

test.each([
  ["Invalid signature in thinking block", '"signature"'],
  ["Could not process image", '"image"'],
  ["cache_control: Extra inputs are not permitted", "cache_control"],
  ["This model does not support effort", "output_config"],
  ["max_tokens: 64000 > 16384", ":64000,"],
  ["adaptive thinking is not supported on this model", "adaptive"],
  ["messages.1: something new", "tool_use"],
])("after the refusal %j the request goes without %s", async (message, part) => {
  const tools = [tool("shoot", () => ({ text: "Shot.", images: [png()] }))];
  const { run, server } = await session([call("shoot"), { fault: { status: 400, message } }, ECHO, SUBMIT], {
    tools,
    agent: { effort: "low" },
  });
  expect(await run()).toEqual(DONE);
  expect(server.requests.slice(1, 3).map(({ body }) => JSON.stringify(body).includes(part))).toEqual([true, false]);
  expect(server.rejected).toEqual([]);
});

describe("another server", () => {
  test("gets a plain request for a model that lha does not know", async () => {
    const { run, server } = await session([SUBMIT], { models: ["qwen"], agent: { model: "qwen", effort: "high" } });
    await run();
    expect(JSON.stringify(server.requests[0].body)).not.toMatch(/cache_control|output_config/);
    expect(server.requests[0].body).toMatchObject({ max_tokens: 8192, system: "You build things." });
  });

  test("may count nothing, reuse ids, leave events out, or not stream at all", async () => {
    const seen: string[] = [];
    const stream = (response: ServerResponse) => {
      const content_block = { type: "tool_use", id: "call_0", name: "echo" };
      const delta = { type: "input_json_delta", partial_json: '{"text":"\\ud83d"}' };
      const events = [
        frame("content_block_start", { index: 3, content_block }),
        frame("content_block_delta", { index: 3, delta }),
      ];
      response.writeHead(200, STREAM_HEADERS).end([...events, frame("novelty"), frame("message_stop")].join(""));
    };
    const { url } = await serverOf(async (request, response) => {
      if (seen.push(JSON.stringify(request)) < 3) return stream(response);
      const content = [{ type: "tool_use", id: "a:b", name: "submit", input: { summary: "built" } }];
      response
        .writeHead(200, { "content-type": "application/json" })
        .end(JSON.stringify({ content, stop_reason: "end_turn" }));
    });
    const { run, events } = sessionAt(url);
    expect(await run()).toEqual(DONE);
    expect(new Set(events("tool_result").map(({ id }) => id)).size).toBe(3);
    expect(events("reply").every(({ usage }) => usage.input > 0 && usage.output > 0)).toBe(true);
    expect(seen[2]).not.toContain("\\ud83d");
  });

  test.each([
    ["text/html", "<p>Hello"],
    ["application/json", '{"choices": []}'],
  ])("that answers with %s of another kind is a wrong address", async (type, body) => {
    const { url } = await serverOf(
      async (_, response) => void response.writeHead(200, { "content-type": type }).end(body),
    );
    await expect(sessionAt(url).run()).rejects.toMatchObject({
      exitCode: 2,
      hint: expect.stringContaining("ANTHROPIC_BASE_URL"),
    });
  });
});

describe("the key", () => {
  const modelFor = (env: Record<string, string>, dotEnv = "") => {
    const dir = scratch({ ".env": dotEnv });
    return new Models(readSettings(env, dir), readConfig(dir)).get({ provider: "anthropic", model: "any" });
  };

  test("must be there, usable, and meant for the address", () => {
    expect(() => modelFor({})).toThrow("no API key");
    expect(() => modelFor({ ANTHROPIC_API_KEY: "dummy…" })).toThrow("a character");
    expect(() => modelFor({ ANTHROPIC_API_KEY: "dummy", ANTHROPIC_BASE_URL: "localhost:80" })).toThrow("not an http");
    expect(() => modelFor({ ANTHROPIC_API_KEY: "dummy" }, "ANTHROPIC_BASE_URL=http://127.0.0.1:9")).toThrow(
      "does not send",
    );
  });

  test("is the only credential that is sent", async () => {
    vi.stubEnv("ANTHROPIC_CUSTOM_HEADERS", "x-secret: from-the-environment");
    onTestFinished(() => void vi.unstubAllEnvs());
    let headers = "";
    const { url } = await serverOf(async (_, response, incoming) => {
      headers = JSON.stringify(incoming.headers);
      response.writeHead(401).end();
    });
    const model = modelFor({}, `ANTHROPIC_BASE_URL=${url}\nANTHROPIC_AUTH_TOKEN=from-the-file`);
    await expect(model.probe()).rejects.toThrow("rejected the key");
    expect(headers).toContain("Bearer from-the-file");
    expect(headers).not.toMatch(/from-the-environment|dummy-key/);
  });
});

test("probe passes on a working service, and does not wait for one that fails", async () => {
  const { models } = (await session([{ text: "OK" }, { fault: "overloaded" }])).open();
  const probe = (model: string) => models.get({ provider: "anthropic", model }).probe();
  await expect(probe("claude-opus-5-6")).resolves.toBeUndefined();
  await expect(probe("claude-opus-5-6")).rejects.toMatchObject({ exitCode: 7 });
  await expect(probe("claude-opsu")).rejects.toMatchObject({ exitCode: 2 });
});
