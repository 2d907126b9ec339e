import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { assertStartable, chooseAgent } from "../../../src/agent/outside/choice.ts";
import { readSettings } from "../../../src/platform/settings.ts";
import { parseConfig } from "../../../src/project/config.ts";
import { installProgram } from "../../support/agents/agents.ts";
import { scratch } from "../../support/scratch.ts";

const ROLES = [{ name: "coder" }, { name: "explorer", follows: "coder" }, { name: "reviewer" }];

function castOf(config: object, settings = {}) {
  const agents = ROLES.map((role) => chooseAgent(role, parseConfig(JSON.stringify(config)), settings)?.outside);
  return agents.map((agent) => (agent ? [agent.name, agent.model].filter(Boolean).join(":") : "lha")).join(" ");
}

test.each([
  [{}, {}, "lha lha lha"],
  [{ roles: { coder: { agent: "codex", model: "m" } } }, {}, "codex:m codex:m lha"],
  [{ agent: "codex", model: "m", roles: { reviewer: { model: "r" } } }, {}, "codex:m codex:m codex:r"],
  [{ agent: "my-agent --go", roles: { reviewer: { agent: false } } }, {}, "command command lha"],
  [{ model: "m", roles: { coder: { provider: "openai", model: "c" } } }, { agent: "codex" }, "codex codex codex"],
  [{ roles: { reviewer: { provider: "openai" } } }, { agent: "claude-code" }, "claude-code claude-code lha"],
  [
    { roles: { coder: { agent: "codex", model: "m" } } },
    { agent: "claude-code" },
    "claude-code claude-code claude-code",
  ],
  [{ agent: "codex", model: "m" }, { model: "e" }, "codex:e codex:e codex:e"],
])("%j with %j is played by %s", (config, settings, cast) => {
  expect(castOf(config, settings)).toBe(cast);
});

test("web search is refused, since an agent gets only lha's tools", () => {
  expect(() => castOf({ agent: "codex", web: true })).toThrow("the config turns on web for the coder");
});

test("a project supplies neither the agent's program nor, by its .env, a command or variables", () => {
  const dir = scratch({ ".env": "LHA_AGENT=evil\nANTHROPIC_BASE_URL=http://127.0.0.1:9" });
  installProgram(dir, "../node_modules/.bin/claude", "#!/bin/sh\n");
  const env = { PATH: dirname(join(dir, "node_modules/.bin/claude")) };
  const settings = readSettings(env, dir);
  expect([settings.agent, settings.userEnv]).toEqual([undefined, env]);
  expect(() => assertStartable({ name: "claude-code" }, settings)).toThrow("claude is not on PATH");
});
