// The real agents in the loop itself, with a few small tools.
import { expect, onTestFinished, test } from "vitest";
import { runAgent } from "../../../src/agent/agent.ts";
import { LhaError } from "../../../src/platform/errors.ts";
import { readSettings } from "../../../src/platform/settings.ts";
import { borrowCheckout } from "../../../src/workspace/workspace.ts";
import { withAgents } from "../../support/agents/agents.ts";
import { type AgentReply, type AgentScript, USAGE } from "../../support/agents/endpoint.ts";
import { DONE, png, sessionAt, tool } from "../../support/stand-in-session.ts";

const SUBMIT: AgentReply = { calls: [["submit", { summary: "built" }]] };
const LONG = `${"A line of a long result.\n".repeat(2500)}The end.`;
const [IN_BRIEF, IN_RESULT] = [png(40, 40, 10), png(40, 40, 200)];
const look = tool("look", () => ({ text: LONG, images: [IN_RESULT] }));

async function start(name: "claude-code" | "codex", script: AgentScript) {
  const agents = await withAgents(script, { CLAUDE_CODE_MAX_RETRIES: "0" });
  const { dir, config, agent, open } = sessionAt("http://127.0.0.1:9", {
    tools: [look],
    config: { limits: { outage_minutes: 0.01 } },
    agent: { outside: { name } },
  });
  const settings = readSettings(agents.env, dir);
  const { checkout, release } = await borrowCheckout({ settings, root: dir, dir, copy: [], notify() {} });
  release();
  const context = () => ({ ...open(), host: { sandbox: checkout.sandbox, config } });
  return { ...agents, agent, context };
}

test.each(["claude-code", "codex"] as const)(
  "%s gets images and long results whole, and a pause loses no reply",
  async (name) => {
    const interrupted = new LhaError("interrupted", "");
    const { agent, context, requests } = await start(name, ({ turn }) => {
      if (turn === 0) return { calls: [["look", {}]] };
      first.soon.abort(interrupted);
      return SUBMIT;
    });
    const first = context();
    agent.brief = async () => [
      { type: "text", text: "Look." },
      { type: "image", file: first.trace.saveImage(IN_BRIEF) },
    ];

    await expect(runAgent(agent, first)).rejects.toBe(interrupted);
    expect(requests[1]?.last).toContain(LONG);
    for (const image of [IN_BRIEF, IN_RESULT])
      expect(requests[1]?.json).toContain(Buffer.from(image).toString("base64"));
    const resumed = context();
    expect(await runAgent(agent, resumed)).toEqual(DONE);
    expect(requests).toHaveLength(2);
    expect(resumed.meter.spend().usage.output).toBe(2 * USAGE.output);
  },
);

test.each(["claude-code", "codex"] as const)("for %s, a rejected key and an outage are pauses", async (name) => {
  const script: AgentReply[] = [{ status: 401 }, { status: 500 }];
  const { agent, context } = await start(name, () => script.shift() ?? SUBMIT);
  await expect(runAgent(agent, context())).rejects.toMatchObject({
    exitCode: 2,
    hint: expect.stringMatching(/set it up/),
  });
  await expect(runAgent(agent, context())).rejects.toMatchObject({ exitCode: 7 });
  expect(await runAgent(agent, context())).toEqual(DONE);
});

test("what Claude Code spends on compacting its own context is counted", async () => {
  const script: AgentReply[] = [
    ...[1000, 1000, 990_000].map((inputTokens): AgentReply => ({ calls: [["echo", { text: "a" }]], inputTokens })),
    { text: "<summary>The work so far is an echo.</summary>" },
  ];
  const { agent, context, requests } = await start("claude-code", () => script.shift() ?? SUBMIT);
  const opened = context();
  expect(await runAgent(agent, opened)).toEqual(DONE);
  expect(requests[4]?.brief).toContain("The work so far is an echo.");
  expect(opened.meter.spend().usage.output).toBe(5 * USAGE.output);
});

test.each(["claude-code", "codex"] as const)("%s is not free behind a server that counts no tokens", async (name) => {
  const usual = { ...USAGE };
  Object.assign(USAGE, { input: 0, output: 0, cache_read: 0 });
  onTestFinished(() => void Object.assign(USAGE, usual));
  const { agent, context } = await start(name, () => SUBMIT);
  const opened = context();
  expect(await runAgent(agent, opened)).toEqual(DONE);
  expect(opened.meter.spend().usage.input).toBeGreaterThan(0);
});
