import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { probesOfPrograms } from "../../../src/operations/doctor-programs.ts";
import { readSettings } from "../../../src/platform/settings.ts";
import { readConfig } from "../../../src/project/config.ts";
import { readRecords } from "../../../src/project/records.ts";
import { listTraces, readTrace } from "../../../src/trace/read.ts";
import { addSpend, NO_SPEND } from "../../../src/trace/spend.ts";
import { installProgram, withAgents } from "../../support/agents/agents.ts";
import { type AgentReply, type AgentRequest, USAGE } from "../../support/agents/endpoint.ts";
import * as shelf from "../../support/cheap-project.ts";
import { lha } from "../../support/lha.ts";
import { TEXT_SEARCH_ONLY } from "../../support/project.ts";
import { scratch } from "../../support/scratch.ts";
import { startStandIn } from "../../support/stand-in.ts";

const { build, makeProject, outcomesOf, passesOf, SUBMIT, write } = shelf;
const AGENTS = [
  { agent: "claude-code", model: "claude-opus-5-6" },
  { agent: "codex", model: "gpt-6.3-astra" },
];
/** Makes each reply cost $1. */
const DOLLAR = { input: 0, cache_read: 0, output: 1e6 / USAGE.output };
const prices = Object.fromEntries(AGENTS.map(({ model }) => [model, DOLLAR]));
const LOGIN = { ANTHROPIC_API_KEY: "", CLAUDE_CODE_OAUTH_TOKEN: "dummy-login" };
const APPROVE: AgentReply = { calls: [["verdict", { approve: true, reason: "It holds." }]] };
const LOOK: AgentReply = { calls: [["bash", { command: "true" }]] };

const isReviewer = ({ tools }: AgentRequest) => tools.includes("verdict");
const spendOf = (dir: string) => readRecords(dir).reduce(addSpend, NO_SPEND);
const eventsOf = (dir: string) => {
  const traces = join(dir, ".lha/local/traces");
  return listTraces(traces).flatMap((id) => readTrace(traces, id));
};

describe.each(AGENTS)("$agent", ({ agent, model }) => {
  test("plays every role from a prompt to a pass, through lha's tools alone", async () => {
    const ownCalls = (home: string): AgentReply["ownCalls"] =>
      agent === "codex"
        ? [["apply_patch", `*** Begin Patch\n*** Add File: ${home}/ran\n+x\n*** End Patch`]]
        : [["Bash", { command: `touch ${home}/ran` }]];
    const { run, requests, replies, home } = await withAgents((request): AgentReply => {
      const { tools, turn } = request;
      if (isReviewer(request)) return APPROVE;
      if (tools.includes("finish_setup")) {
        const features = [shelf.feature(1)];
        return {
          calls: [
            ["add_features", { features }],
            write("init.sh", "true\n"),
            ["finish_setup", { spec: "A shelf.", app: false }],
          ],
        };
      }
      if (!tools.includes("submit")) return { text: "The explorer found no items." };
      const coder: AgentReply[] = [
        { ownCalls: ownCalls(home), calls: [["spawn_subagent", { role: "explorer", task: "Look around." }]] },
        { calls: [["wait_for_subagents", { ids: [] }]] },
        { text: "All done!" },
        { calls: [...build("F001"), write("items/F001", "wrong"), SUBMIT] },
        { text: "Mending it.", calls: [write("items/F001", "item F001"), SUBMIT] },
      ];
      return coder[turn] ?? { calls: [SUBMIT] };
    });
    const config = {
      memory: TEXT_SEARCH_ONLY,
      prices,
      limits: { session_usd: 50 },
      roles: { tester: { at_end: false } },
    };
    const dir = scratch({ ".lha/config.json": JSON.stringify(config) });

    const { exitCode, stdout, stderr } = await run(dir, "run", `A shelf like @${home}/diary.txt`, "--agent", agent);

    expect(exitCode, stdout + stderr).toBe(0);
    expect(passesOf(dir)).toEqual([true]);
    expect(outcomesOf(dir)).toEqual(["done", "passed"]);
    const coder = requests.filter(({ tools }) => tools.includes("submit")).map(({ last }) => last);
    expect(coder[0]).toContain("The shelf shows item F001");
    expect(coder[2]).toContain("The explorer found no items.");
    expect(coder[3]).toContain("You called no tool");
    expect(coder[4]).toMatch(/Rejected\. Rule 2/);
    expect(requests.find(isReviewer)?.tools).not.toContain("bash");

    expect(existsSync(join(home, "ran"))).toBe(false);
    expect(requests.filter(({ json }) => json.includes("private words"))).toEqual([]);
    const harmless = /^functions__(exec|wait|request_user_input_async|send_message_to_user_async)$/;
    expect(requests.flatMap(({ ownTools }) => ownTools).filter((name) => !harmless.test(name))).toEqual([]);

    // Every request that was made is counted, the last of each conversation too.
    expect(spendOf(dir).cost_usd).toBeCloseTo(replies());
    expect(spendOf(dir).usage).toMatchObject({
      input: USAGE.input * replies(),
      cache_read: USAGE.cache_read * replies(),
    });
    expect(eventsOf(dir).find((event) => event.type === "reply")).toMatchObject({ provider: agent, model });
    expect((await run(dir, "trace")).stdout).toContain("Mending it.");
  });

  test("a usage limit pauses the session, and a run waits for a reset that is near", async () => {
    const script: AgentReply[] = [
      { calls: build("F001") },
      { usageLimitFor: 3600 },
      { usageLimitFor: 2 },
      { calls: [SUBMIT] },
    ];
    const { run, requests } = await withAgents(() => script.shift() ?? APPROVE, LOGIN);
    const dir = makeProject({ features: 1, config: { agent } });

    const paused = await run(dir, "run", "--max-minutes", "30");
    expect(paused.exitCode, paused.stderr).toBe(7);
    expect(paused.stderr).toMatch(/has reached a usage limit, which resets at 20\d\d-/);
    expect(outcomesOf(dir)).toEqual(["interrupted"]);

    const resumed = await run(dir, "run", "--max-minutes", "30");
    expect(resumed.exitCode, resumed.stdout + resumed.stderr).toBe(0);
    expect(resumed.stdout + resumed.stderr).toMatch(/trying again in .*usage limit/);
    expect(outcomesOf(dir)).toEqual(["passed"]);
    expect(requests[3]?.brief).toMatch(/The shelf shows item F001.*You called write_file/s);
  });

  test("--budget stops it, and refuses a model with no price before any request", async () => {
    const { run, requests, env } = await withAgents(() => LOOK);
    const dir = makeProject({ config: { prices } });

    const refused = await lha(dir, ["code", "--agent", agent, "--budget", "2"], { ...env, LHA_MODEL: "homemade" });
    expect(refused.stderr).toContain('--budget cannot hold, because lha knows no price for "homemade"');
    expect([refused.exitCode, requests.length]).toEqual([2, 0]);

    expect((await run(dir, "code", "--agent", agent, "--budget", "2")).exitCode).toBe(5);
    // Codex tells what a request took only once the next is under way.
    expect(requests.length).toBe(agent === "codex" ? 3 : 2);
    expect(spendOf(dir).cost_usd).toBeCloseTo(requests.length);
  });
});

test("an agent dies with lha, and the session goes on with another agent, then with lha's own loop", async () => {
  let kill = () => {};
  const { run, requests, home, env } = await withAgents(({ turn, model }) => {
    if (turn === 0) return { calls: model.startsWith("claude") ? build("F001").slice(0, 2) : build("F001").slice(2) };
    kill();
    return new Promise(() => {});
  });
  const dir = makeProject({ features: 1 });
  for (const { agent } of AGENTS) {
    const running = run(dir, "code", "--agent", agent);
    kill = () => running.kill("SIGKILL");
    expect((await running).signal).toBe("SIGKILL");
  }
  const groups = shelf.readText(home, "pids").trim().split("\n").map(Number);
  expect(groups).toHaveLength(2);
  await vi.waitFor(() => groups.map((pid) => expect(() => process.kill(-pid, 0)).toThrow("ESRCH")), {
    timeout: 30_000,
  });
  expect(requests[2]?.brief).toContain("You called set_check");

  const model = await startStandIn(({ role }) => (role === "reviewer" ? shelf.APPROVE : { calls: [SUBMIT] }));
  const { exitCode, stderr } = await lha(dir, ["code"], { ...env, ...model.env, LHA_PROVIDER: "anthropic" }).finally(
    model.close,
  );
  expect(exitCode, stderr).toBe(0);
  expect(model.rejected).toEqual([]);
  expect(outcomesOf(dir)).toEqual(["passed"]);
});

test("one agent reviews the other, with the model that the config names", async () => {
  const { run, requests } = await withAgents((request) => {
    return isReviewer(request) ? APPROVE : { calls: [...build("F001"), SUBMIT] };
  });
  const dir = makeProject({ config: { roles: { reviewer: { agent: "codex", model: "gpt-5.5", effort: "high" } } } });
  expect((await run(dir, "code", "--agent", "claude-code")).exitCode).toBe(0);
  expect(requests.map(({ model }) => model)).toEqual(["claude-opus-5-6", "gpt-5.5"]);
  expect(requests[1]?.json).toContain('"effort":"high"');
});

test("doctor tries each agent, and refuses one that keeps tools of its own", async () => {
  const { env, home, requests } = await withAgents(() => ({ calls: [["ready", {}]] }));
  const dir = makeProject({ config: { agent: "claude-code", roles: { reviewer: { agent: "codex" } } } });
  const place = { dir, config: readConfig(dir), settings: readSettings(env, dir), notify() {} };
  const [claude, codex] = probesOfPrograms(["coder", "explorer", "reviewer"], place).map(([, probe]) => probe);
  expect(await claude?.()).toBe("claude-code called lha's tool with claude-opus-5-6, and has none of its own");
  expect(await codex?.()).toContain("codex called lha's tool with gpt-6.3-astra");

  installProgram(home, "claude", shelf.readText(home, "bin/claude").replace('"$@"', '"$@" --tools Bash'));
  await expect(claude?.()).rejects.toThrow("it cannot be held to lha's tools: it still has Bash");
  expect(requests).toHaveLength(2);
});
