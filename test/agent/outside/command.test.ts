import { expect, test } from "vitest";
import { shellWord } from "../../../src/platform/text.ts";
import { readRecords } from "../../../src/project/records.ts";
import { bareEnv, installProgram } from "../../support/agents/agents.ts";
import { itemCheck, makeProject, outcomesOf, passesOf, readText } from "../../support/cheap-project.ts";
import { lhaInProcess } from "../../support/in-process.ts";
import { scratch } from "../../support/scratch.ts";

const home = scratch({ "diary.txt": "private" });
installProgram(home, "own-agent", readText(import.meta.dirname, "../../support/agents/own-agent.cjs"));
const own = (script: string) => `own-agent ${shellWord(script)}`;
const run = (dir: string, args: string[], env = {}) => lhaInProcess(dir, args, bareEnv(home, env));
const KEYS = { LHA_AGENT_ENV: "MY_KEY", MY_KEY: "the-agents-own-key" };

const WORKER = own(`
  const fs = require("fs");
  const facts = { key: process.env.MY_KEY, lhaKey: process.env.OPENAI_API_KEY, diary: fs.existsSync("${home}/diary.txt"), plan: fs.existsSync("feature_list.json") };
  if (process.env.LHA_ROLE === "reviewer") await call("verdict", { approve: brief.includes("+item F00"), reason: JSON.stringify(facts) });
  const id = /^(F\\d+) \\(/m.exec(brief)[1];
  await call("plan", { steps: ["Add it"] });
  await call("set_check", { steps: JSON.parse(${JSON.stringify(JSON.stringify(itemCheck("ID")))}.replaceAll("ID", id)) });
  facts.socketHidden = (await call("bash", { command: "test -e " + process.env.LHA_MCP_COMMAND + " || echo hidden" })).includes("hidden");
  fs.mkdirSync("items", { recursive: true });
  fs.writeFileSync("items/" + id, "item " + id);
  fs.writeFileSync("feature_list.json", "[]");
  await call("submit", { summary: JSON.stringify(facts) });`);

test("a command works in the sandbox, and reviews from outside the candidate", async () => {
  const dir = makeProject({ config: { agent: WORKER } });
  const flagged = await run(dir, ["code", "--agent", WORKER], KEYS);
  expect(flagged.exitCode, flagged.stderr).toBe(0);
  expect((await run(dir, ["code"], KEYS)).exitCode).toBe(0);

  expect(passesOf(dir)).toEqual([true, true]);
  const seen = readRecords(dir).map(({ summary, verdict }) => [JSON.parse(summary), JSON.parse(verdict?.reason ?? "")]);
  const [coder, reviewer] = [
    { diary: false, plan: true, socketHidden: true },
    { diary: false, plan: false },
  ];
  expect(seen).toEqual([
    [coder, reviewer].map((facts) => ({ ...facts, key: "[masked]" })),
    // A command from the project's config gets none of the user's variables.
    [coder, reviewer],
  ]);
});

test.each([
  ["limit of 5 steps", { session_steps: 5 }, own(`for (;;) await call("bash", { command: "true" });`)],
  ["limit of 0.01 minutes", { session_minutes: 0.01 }, "sleep 600"],
  ["the same read_file call failed", {}, own(`for (;;) await call("read_file", { path: "none" });`)],
  ["only talked, 3 times in a row. It last said: Done!", {}, "echo Done!"],
])("the attempt fails: %s", async (reason, limits, agent) => {
  const dir = makeProject({ config: { limits } });
  const { exitCode, stdout } = await run(dir, ["code", "--agent", agent]);
  expect(stdout).toContain(reason);
  expect([exitCode, outcomesOf(dir)]).toEqual([1, ["failed"]]);
});

test("what cannot hold is refused, and what is not the agent's work is no attempt", async () => {
  const dir = makeProject();
  const cases: [args: string[], env: object, exitCode: number, message: string][] = [
    [["code", "--agent", "true"], { LHA_SANDBOX: "off" }, 2, "cannot be confined"],
    [["code", "--agent", "true", "--budget", "5"], {}, 2, "--budget cannot hold"],
    [["code", "--agent", " "], {}, 2, "Expected claude-code, codex or a command"],
    [["code", "--agent", "cluade-code"], {}, 2, "The agents that lha knows are claude-code and codex"],
    [["code", "--agent", "echo No login; exit 3"], {}, 2, "exit code 3. No login"],
    [["run", "--agent", "echo 2099-01-01T10:00Z; exit 75"], {}, 7, "resets at 2099-01-01T10:00:00.000Z"],
    [["run", "--agent", "sleep 600", "--max-minutes", "0.02"], {}, 1, "the limit of 0.02 minutes is reached"],
  ];
  for (const [args, env, exitCode, message] of cases)
    expect(await run(dir, args, env)).toMatchObject({ exitCode, stderr: expect.stringContaining(message) });
  expect(outcomesOf(dir)).toEqual([]);
});
