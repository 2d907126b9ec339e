import { expect, test } from "vitest";
import { chooseModel } from "../../src/model/choice.ts";
import { Models } from "../../src/model/model.ts";
import { readSettings } from "../../src/platform/settings.ts";
import { parseConfig } from "../../src/project/config.ts";
import { scratch } from "../support/scratch.ts";

const REVIEWER = { name: "reviewer" };
const EXPLORER = { name: "explorer", model: "claude-haiku-5-5", follows: "coder" };

function choose(config: object, env = {}, role: Parameters<typeof chooseModel>[0] = REVIEWER) {
  return chooseModel(role, parseConfig(JSON.stringify(config)), readSettings(env, scratch()));
}

test.each<[string, object, object, object]>([
  ["nothing", {}, {}, { provider: "anthropic", model: "claude-opus-5-6", fallback: "claude-opus-5", web: undefined }],
  ["Bedrock", { provider: "bedrock" }, {}, { model: "global.anthropic.claude-opus-5-6" }],
  [
    "a region",
    { provider: "bedrock", model: "eu.anthropic.claude-opus-5-6" },
    {},
    { fallback: "eu.anthropic.claude-opus-5" },
  ],
  [
    "another vendor's reviewer",
    { model: "claude-fable-5-2", roles: { reviewer: { provider: "openai" } } },
    {},
    { model: "gpt-5.6-sol" },
  ],
  [
    "the environment",
    { roles: { reviewer: { provider: "openai" } } },
    { LHA_PROVIDER: "vertex" },
    { provider: "vertex" },
  ],
  ["Claude Code's cloud", {}, { CLAUDE_CODE_USE_FOUNDRY: "1" }, { provider: "foundry" }],
  ["that and a key", {}, { CLAUDE_CODE_USE_FOUNDRY: "1", ANTHROPIC_API_KEY: "dummy" }, { provider: "anthropic" }],
  ["no fallback", { fallback: false }, {}, { fallback: undefined }],
  ["the web for all but one", { web: true, roles: { reviewer: { web: false } } }, {}, { web: undefined }],
])("with %s named", (_, config, env, choice) => {
  expect(choose(config, env)).toMatchObject(choice);
});

test("a subagent follows the coder to another provider", () => {
  expect(choose({}, {}, EXPLORER).model).toBe("claude-haiku-5-5");
  const roles = { coder: { provider: "openai-compatible", model: "qwen" } };
  expect(choose({ roles }, {}, EXPLORER)).toMatchObject(roles.coder);
});

test("what cannot work is refused, with the setting that mends it", () => {
  expect(() => choose({}, { LHA_PROVIDER: "azure" })).toThrow("one of anthropic, bedrock");
  expect(() => choose({ provider: "openai-compatible" })).toThrow("no model is named");
  const get = (config: object, env: Record<string, string>) => () =>
    new Models(readSettings(env, scratch()), parseConfig("{}")).get(choose(config));
  const aws = { AWS_BEARER_TOKEN_BEDROCK: "dummy" };
  expect(get({ provider: "openai" }, {})).toThrow("no API key for the provider openai");
  expect(get({ provider: "bedrock", web: true }, aws)).toThrow("has no web search");
  expect(get({ provider: "bedrock" }, { ...aws, AWS_REGION: "example.test/" })).toThrow("no plain name");
});
