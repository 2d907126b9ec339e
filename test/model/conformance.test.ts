// What every provider's adapter must do, against a stand-in that refuses what the real service refuses.
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { runAgent } from "../../src/agent/agent.ts";
import { Models } from "../../src/model/model.ts";
import { PROVIDERS, type Provider, VARIABLES } from "../../src/platform/access.ts";
import { closeServer, listenOnLoopback } from "../../src/platform/network.ts";
import { readSettings } from "../../src/platform/settings.ts";
import { readConfig } from "../../src/project/config.ts";
import { DONE, type Options, png, SUBMIT, session, tool } from "../agent/harness.ts";
import { scratch } from "../support/scratch.ts";
import { KEY, REQUEST_ID, sendJson } from "../support/services/service.ts";
import { call, type Script, type StandInReply, startStandIn } from "../support/stand-in.ts";

const MODELS: Record<Provider, string> = {
  anthropic: "claude-opus-5-6",
  bedrock: "global.anthropic.claude-opus-5-6",
  vertex: "claude-opus-5-6",
  foundry: "claude-opus-5-6",
  openai: "gpt-5.6-sol",
  "openai-compatible": "vendor-large",
};
const ECHO = call("echo", { text: "ran" });
const SHOOT = tool("shoot", () => ({ text: "Shot.", images: [png()] }));
const BREAK = tool("break", () => ({ text: "It broke.", error: true }));
const BUSY: StandInReply = {
  thinking: "Three calls will do.",
  text: "Trying all three: «é» 😀",
  calls: [
    ["echo", { text: "«é» 😀" }],
    ["shoot", {}],
    ["break", {}],
  ],
};

function sessionOn(provider: Provider, script: Script | StandInReply[], { config, agent, ...options }: Options = {}) {
  return session(script, {
    provider,
    models: ["vendor-large", "vendor-small"],
    tools: [SHOOT, BREAK],
    agent: { model: MODELS[provider], ...agent },
    config: { limits: { outage_minutes: 0.002 }, ...config },
    ...options,
  });
}

describe.each(PROVIDERS)("%s", (provider) => {
  const on = (script: Script | StandInReply[], options?: Options) => sessionOn(provider, script, options);

  test("carries calls, results, failures, images and reasoning, there and back", async () => {
    const { run, server, events } = await on([BUSY, SUBMIT], { agent: { effort: "high" } });
    expect(await run()).toEqual(DONE);
    const [first, { results, body }] = server.requests;
    expect(first).toMatchObject({ system: "You build things.", brief: "Build the thing." });
    expect(first.tools).toEqual(["echo", "submit", "shoot", "break"]);
    expect(JSON.stringify(first.sent)).toMatch(/effort":"high"/);
    expect(results.map(({ text, isError }) => [text.replace("Error: ", ""), isError])).toEqual([
      ["«é» 😀", false],
      ["Shot.", false],
      ["It broke.", true],
    ]);
    expect(JSON.stringify(body.messages[2])).toContain(Buffer.from(png()).toString("base64"));
    const said = [
      { thinking: BUSY.thinking },
      { text: BUSY.text },
      { name: "echo" },
      { name: "shoot" },
      { name: "break" },
    ];
    expect(body.messages[1].content).toMatchObject(said);
    expect(events("reply")[0].content).toMatchObject(said);
    expect(server.rejected).toEqual([]);
  });

  test("reads its history from the cache, and pays for each token once", async () => {
    const long = call("echo", { text: "word ".repeat(1000) });
    const prices = { [MODELS[provider]]: { input: 10, output: 50, cache_read: 1, cache_write_1h: 10 } };
    const { run, server, events } = await on([long, long, SUBMIT], { config: { prices } });
    await run();
    const [, before, { tokens }] = server.requests;
    const { usage, cost_usd } = events("reply")[2];
    expect(usage.cache_read).toBe(before.tokens);
    expect(usage.input + usage.cache_write + usage.cache_read).toBe(tokens);
    expect(cost_usd).toBeCloseTo((before.tokens + (tokens - before.tokens) * 10 + usage.output * 50) / 1e6, 9);
  });

  test("compacts when the service says that the prompt is too long", async () => {
    let steps = 0;
    const page = call("echo", { text: "word ".repeat(400) });
    const script: Script = ({ last }) =>
      /summary/i.test(last.slice(-600)) ? { text: "I echoed." } : ++steps < 14 ? page : SUBMIT;
    const { run, server, events } = await on(script, { window: 6000 });
    expect(await run()).toEqual(DONE);
    expect(events("compacted").length).toBeGreaterThan(1);
    expect(server.rejected).toEqual([expect.stringContaining("6000")]);
  });

  test("retries a passing fault, and pays for a broken reply without running it", async () => {
    for (const fault of ["server_error", "reset", "stream_error", "drop", "early_end"] as const) {
      const { run, events } = await on([{ ...ECHO, fault }, SUBMIT]);
      expect([fault, await run()]).toEqual([fault, DONE]);
      const broken = events("reply").filter(({ stop_reason, usage }) => stop_reason === "broken" && usage.input > 0);
      expect([fault, broken.length]).toEqual([fault, ["server_error", "reset"].includes(fault) ? 0 : 1]);
      expect([events("retry").length, events("tool_started").length]).toEqual([1, 1]);
    }
  });

  test("runs no call that was cut off, and asks again with more room", async () => {
    const { run, server, events } = await on([{ ...call("echo", '{"text": "ra'), stop_reason: "max_tokens" }, SUBMIT]);
    expect(await run()).toEqual(DONE);
    const [first, second] = server.requests.map(({ sent }) => Number(sent.max_tokens ?? sent.max_output_tokens));
    expect([second / first, events("tool_started").length]).toEqual([2, 1]);
  });

  test("hands a refused request to the fallback, also after a resume", async () => {
    const fallback = provider.startsWith("openai") ? "vendor-small" : MODELS[provider].replace("5-6", "5");
    const script: StandInReply[] = [BUSY, { stop_reason: "refusal" }, ECHO, { fault: "bad_key" }, SUBMIT];
    const { run, server, events } = await on(script, { agent: { fallback } });
    await expect(run()).rejects.toThrow("rejected the key");
    expect(await run()).toEqual(DONE);
    expect(events("reply").map(({ model }) => model)).toEqual([MODELS[provider], MODELS[provider], fallback, fallback]);
    expect(server.requests[2].body.messages).toHaveLength(3);
    expect(server.rejected).toEqual([]);
  });

  test("pauses with the service's own reason and the request's id, and never quotes the key", async () => {
    const denied = { status: 403, type: "permission_error", message: `${KEY} may not be used in your region` };
    const { run } = await on([{ fault: denied }, { fault: "billing" }, SUBMIT]);
    const error = await run().catch((thrown) => thrown);
    expect(error).toMatchObject({
      exitCode: 2,
      message: expect.stringMatching(`in your region .request ${REQUEST_ID}`),
    });
    expect(error.message).not.toMatch(new RegExp(`${KEY}|rejected the key`));
    await expect(run()).rejects.toMatchObject({ exitCode: 7 });
    expect(await run()).toEqual(DONE);
  });

  test("names a model that the service does not know", async () => {
    const { run } = await on([], { agent: { model: "claude-opsu" } });
    await expect(run()).rejects.toThrow("does not know the model claude-opsu");
  });

  test.each(PROVIDERS.filter((other) => other !== provider))(
    "hands a paused session to %s, and takes it back",
    async (other) => {
      const there = await startStandIn(({ turn }) => (turn === 1 ? BUSY : { fault: "billing" }), {
        provider: other,
        models: ["vendor-large"],
      });
      onTestFinished(there.close);
      const { run, open, agent, server } = await on([BUSY, { fault: "billing" }, SUBMIT]);
      await expect(run()).rejects.toMatchObject({ exitCode: 7 });
      const dir = scratch();
      const context = { ...open(), models: new Models(readSettings(there.env, dir), readConfig(dir)) };
      await expect(runAgent({ ...agent, provider: other, model: MODELS[other] }, context)).rejects.toMatchObject({
        exitCode: 7,
      });
      expect(await run()).toEqual(DONE);
      expect([there.requests[0].results.length, server.requests[2].turn]).toEqual([3, 2]);
      expect([...server.rejected, ...there.rejected]).toEqual([]);
    },
  );

  test("sends the user's headers, but nothing of the environment's to an address from a file", async () => {
    const server = await startStandIn(() => ({ text: "OK" }), { provider, models: ["vendor-large"] });
    onTestFinished(server.close);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { addresses, keys, companions } = VARIABLES[provider];
    const probe = async (env: Record<string, string>, file: Record<string, string>) => {
      for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
      const dir = scratch({
        ".env": Object.entries(file)
          .map((pair) => `${pair.join("=")}\n`)
          .join(""),
      });
      await new Models(readSettings(env, dir), readConfig(dir)).get({ provider, model: MODELS[provider] }).probe();
      return JSON.stringify(server.requests.at(-1)?.headers);
    };
    const users = Object.fromEntries([...keys, ...companions].map((name) => [name, "x-gateway: the-users-own"]));
    // A server of one's own may need no key, so that one is asked without.
    const refusal = provider === "openai-compatible" ? "A credential is required" : "does not send";
    await expect(probe(users, { [addresses[0]]: server.env[addresses[0]] })).rejects.toThrow(refusal);
    expect(await probe(users, server.env)).not.toContain("the-users-own");
    expect(await probe({ ...server.env, [companions[0]]: "x-gateway: open" }, {})).toContain('"x-gateway":"open"');
  });
});

test("reasoning that a Chat Completions server counts only in the total is paid for", async () => {
  const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 5110 };
  const server = createServer((_, response) =>
    sendJson(response, 200, { choices: [{ message: { content: "OK" } }], usage }),
  );
  onTestFinished(() => closeServer(server));
  const [env, dir] = [{ OPENAI_BASE_URL: await listenOnLoopback(server, 0), OPENAI_API_KEY: KEY }, scratch()];
  const model = new Models(readSettings(env, dir), readConfig(dir)).get({
    provider: "openai-compatible",
    model: "any",
  });
  const request = { system: "", tools: [], messages: [], maxTokens: 8000, cacheFor: "5m" as const };
  const { reply } = await model.send(request, new AbortController().signal);
  expect(reply?.usage).toMatchObject({ input: 100, output: 5010 });
});
