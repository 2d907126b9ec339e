// What lha asks of the Messages API beyond what every provider does.
import { expect, test } from "vitest";
import { DONE, SUBMIT, session } from "../agent/harness.ts";
import { KEY } from "../support/services/service.ts";
import { call } from "../support/stand-in.ts";

const SEARCH = { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "vite proxy" } };
const FOUND = { type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content: [] };
const DONE_BLOCK = { type: "tool_use", id: "toolu_1", name: "submit", input: { summary: "built" } };

test("a request thinks in summaries, streams tool input at once, has room for 64,000 tokens, and no web", async () => {
  const { run, server } = await session([SUBMIT], { env: { ANTHROPIC_WORKSPACE_ID: "wrkspc_1" } });
  await run();
  const [{ body, headers }] = server.requests;
  expect(body).toMatchObject({ max_tokens: 64_000, thinking: { type: "adaptive", display: "summarized" } });
  expect(body.tools).toMatchObject([{ eager_input_streaming: true }, { eager_input_streaming: true }]);
  expect(headers["anthropic-workspace-id"]).toBe("wrkspc_1");
});

test("a gateway that refuses eager input is asked without", async () => {
  const message = "tools.0.eager_input_streaming: Extra inputs are not permitted";
  const { run, server } = await session([{ fault: { status: 400, message } }, SUBMIT]);
  expect(await run()).toEqual(DONE);
  expect(JSON.stringify(server.requests[1].body)).not.toContain("eager");
});

test("the limits that the service gives for a model hold from the first request", async () => {
  const capabilities = { thinking: { types: { adaptive: { supported: false } } }, effort: { supported: false } };
  const traits = { max_tokens: 32_000, max_input_tokens: 3000, capabilities };
  const replies = [call("echo", { text: "word ".repeat(1500) }), { text: "I echoed." }, SUBMIT];
  const { run, server, events } = await session(replies, { traits, agent: { effort: "low" } });
  expect(await run()).toEqual(DONE);
  expect(JSON.stringify(server.requests[0].body)).not.toMatch(/adaptive|effort/);
  expect([server.requests[0].body.max_tokens, events("compacted").length]).toEqual([32_000, 1]);
});

test("a model from before adaptive thinking is not asked for it", async () => {
  const { run, server } = await session([SUBMIT], { agent: { model: "claude-haiku-4-5" } });
  expect([await run(), server.rejected]).toEqual([DONE, []]);
});

test("a fallback that refuses too, or that the account lacks, fails the attempt", async () => {
  for (const [fallback, requests] of [
    ["claude-opus-5", 2],
    ["claude-unknown", 1],
  ] as const) {
    const { run, server } = await session(() => ({ stop_reason: "refusal" }), { agent: { fallback } });
    expect(await run()).toEqual({ kind: "failed", reason: expect.stringContaining("refused (cyber") });
    expect(server.requests).toHaveLength(requests);
  }
});

test.each([
  ["anthropic", "claude-opus-5-6", ["web_search", "web_fetch"]],
  ["vertex", "claude-opus-5-6", ["web_search"]],
  ["openai", "gpt-5.6-sol", ["web_search"]],
] as const)("%s searches the web within the config's domains, at a price", async (provider, model, tools) => {
  const found = provider === "openai" ? [] : [FOUND];
  const echo = { ...DONE_BLOCK, id: "toolu_0", name: "echo", input: { text: "a" } };
  const config = { prices: { [model]: { input: 0, output: 0 } } };
  const agent = { model, web: { domains: ["vite.dev"] } };
  const { run, server, events } = await session([{ content: [SEARCH, ...found, echo] }, SUBMIT], {
    provider,
    agent,
    config,
  });
  expect(await run()).toEqual(DONE);
  expect(server.requests[0].tools.slice(2)).toEqual(tools);
  expect(JSON.stringify(server.requests[0].sent)).toContain('"allowed_domains":["vite.dev"]');
  expect(JSON.stringify(server.requests[0].sent)).toMatch(/"max_(uses|tool_calls)":\d/);
  expect(events("reply")).toMatchObject([{ web_searches: 1, cost_usd: 0.01 }, { cost_usd: 0 }]);
  expect(server.rejected).toEqual([]);
});

test("a turn that the service pauses in a search goes on", async () => {
  const paused = { content: [SEARCH], stop_reason: "pause_turn" };
  const { run, server } = await session([paused, { content: [FOUND, DONE_BLOCK] }], { agent: { web: {} } });
  expect([await run(), server.rejected]).toEqual([DONE, []]);
  expect(server.requests[1].body.messages.at(-1)?.content).toEqual([SEARCH]);
});

test("Bedrock takes an API key in place of a signature", async () => {
  const env = { AWS_BEARER_TOKEN_BEDROCK: KEY, AWS_ACCESS_KEY_ID: "", AWS_SECRET_ACCESS_KEY: "" };
  const { run, server } = await session([SUBMIT], {
    provider: "bedrock",
    env,
    agent: { model: "eu.anthropic.claude-opus-5-6" },
  });
  expect(await run()).toEqual(DONE);
  expect(server.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
});
