import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { defaultFallback, defaultModel } from "../../src/model/names.ts";
import { costOf } from "../../src/model/prices.ts";
import { NO_USAGE } from "../../src/model/stream.ts";
import type { Provider } from "../../src/platform/access.ts";

const EVERY_KIND = { ...NO_USAGE, input: 1e6, output: 1e6, cache_read: 1e6, cache_write: 3e6, cache_write_1h: 1e6 };
const SMALL = { ...NO_USAGE, input: 1000, output: 1000 };

function cost(model: string, { provider = "anthropic" as Provider, usage = SMALL, prices = {} } = {}) {
  return costOf({ provider, model }, usage, prices);
}

test("a price covers each kind of token, and the config's comes first", () => {
  const usage = EVERY_KIND;
  expect(cost("claude-opus-5-6", { usage })).toBeCloseTo(4 + 20 + 0.2 + 2 * 5 + 8);
  expect(cost("claude-haiku-5-5", { usage })).toBeCloseTo(5 * (0.1 + 0.5 + 0.01 + 2 * 0.125 + 0.2));
  const prices = { "claude-opus-5-6": { input: 1, output: 2, cache_write: 7 }, free: { input: 0, output: 0 } };
  expect(cost("claude-opus-5-6", { usage, prices })).toBeCloseTo(19.1);
  expect([cost("free", { prices }), cost("constructor"), cost("my-own-model")]).toEqual([0, null, null]);
});

test("the package prices each kind of token as lha's table does", () => {
  expect(cost("claude-haiku-4-5", { usage: EVERY_KIND })).toBeCloseTo(1 + 5 + 0.1 + 2 * 1.25 + 2);
});

test("a cloud's name for a model has its price, with Bedrock's surcharge for a region", () => {
  expect(cost("global.anthropic.claude-opus-5-6", { provider: "bedrock" })).toBeCloseTo(0.024, 6);
  expect(cost("eu.anthropic.claude-opus-5-6-v1:0", { provider: "bedrock" })).toBeCloseTo(0.0264, 6);
  expect(cost("claude-haiku-4-5@20251001", { provider: "vertex" })).toBeCloseTo(0.006, 6);
});

test("the SDK's models have a price, and so do lha's defaults and fallbacks", () => {
  const types = readFileSync("node_modules/@anthropic-ai/sdk/resources/messages/messages.d.ts", "utf8");
  const ids = /export type Model = (.+);/.exec(types)?.[1].match(/claude-[\w-]+/g) ?? [];
  expect(ids.length).toBeGreaterThan(15);
  const all = [...ids, ...ids.flatMap((id) => defaultFallback(id) ?? [])];
  expect(all.filter((id) => !cost(id))).toEqual(["claude-mythos-5-2"]);
  expect(cost(String(defaultModel("openai", undefined)), { provider: "openai" })).toBeGreaterThan(0);
});
