// Other tests rely on the stand-in refusing what the API refuses, and on its cache.
import { expect, onTestFinished, test } from "vitest";
import { PromptCache } from "../../src/model-server/cache.ts";
import type { WireRequest } from "../../src/model-server/wire.ts";
import { startStandIn } from "../support/stand-in.ts";
import { signedThinking } from "../support/stand-in-thinking.ts";

const model = "claude-opus-5-6";
const text = (words: string, cache_control?: { ttl?: string }) => ({ type: "text", text: words, cache_control });
const user = (...content: object[]) => ({ role: "user", content });
const assistant = (...content: object[]) => ({ role: "assistant", content });
const use = { type: "tool_use", id: "t1", name: "echo", input: {} };
const result = { type: "tool_result", tool_use_id: "t1", content: "ok" };
const ask = user(text("Go."));

/** Three turns of thinking, of which those in `dropped` are left out afterwards. */
function thoughtful(...dropped: number[]) {
  const messages: { role: string; content: object[] }[] = [ask];
  for (let turn = 0; turn < 3; turn++) {
    messages.push(assistant(signedThinking({ model, messages } as WireRequest), text("So.")), ask);
  }
  for (const turn of dropped) messages[2 * turn + 1].content.shift();
  return messages;
}

test.each<[object, string | undefined]>([
  [{ messages: [ask, ask, assistant(use), user(result, text("More."))] }, undefined],
  [{ messages: thoughtful() }, undefined],
  [{ messages: thoughtful(0) }, undefined],
  [{ messages: thoughtful(2) }, undefined],
  [{ messages: thoughtful(1) }, "Invalid signature"],
  [{ messages: thoughtful().with(0, user(text("Edited."))) }, "Invalid signature"],
  [{ messages: thoughtful(), system: "New." }, "Invalid signature"],
  [{ model: "claude-3-opus" }, "model"],
  [{ temperature: 0 }, "Extra inputs"],
  [{ max_tokens: 200_000 }, "max_tokens"],
  [{ thinking: { type: "enabled" } }, "unsupported"],
  [{ tool_choice: { type: "any" } }, "unsupported"],
  [{ tools: [{ name: "a", input_schema: { anyOf: [] } }] }, "top-level"],
  [{ messages: [ask, assistant(text("Sure"))] }, "Prefill"],
  [{ messages: [user(text(" "))] }, "non-whitespace"],
  [{ messages: [user(text("\ud83d"))] }, "surrogate"],
  [{ messages: [ask, assistant(use), user(text("First."), result)] }, "without tool_result"],
  [{ messages: [user(result)] }, "unexpected tool_use_id"],
  [{ messages: [ask, assistant(use), user(result), assistant(use), user(result)] }, "unique"],
  [{ messages: [ask, assistant(use), user({ ...result, is_error: true, content: "" })] }, "cannot be empty"],
  [{ messages: [user(...Array(5).fill(text("a", {})))] }, "maximum of 4"],
  [{ messages: [user(text("a", {}), text("b", { ttl: "1h" }))] }, "1h must not"],
  [{ messages: [user({ type: "image", source: { media_type: "image/png", data: "AAAA" } })] }, "media type"],
])("request %# is judged as the API would", async (fields, problem) => {
  const server = await startStandIn(() => ({ text: "Hi." }));
  onTestFinished(server.close);
  const response = await fetch(`${server.url}/v1/messages`, {
    method: "POST",
    headers: { authorization: "Bearer dummy", "anthropic-version": "2026-10-21" },
    body: JSON.stringify({ model, max_tokens: 100, stream: true, messages: [ask], ...fields }),
  });
  await response.text();
  expect(server.rejected).toEqual(problem ? [expect.stringContaining(problem)] : []);
  expect(response.ok).toBe(!problem);
});

test.each([
  ["in time", "5m", 4, 1, true],
  ["too late", "5m", 6, 1, false],
  ["within the hour", "1h", 59, 1, true],
  ["at the end of the look-back", "5m", 1, 19, true],
  ["beyond the look-back", "5m", 1, 20, false],
])("the cache, asked %s", (_, ttl, minutes, added, hits) => {
  let now = 0;
  const cache = new PromptCache(() => now);
  const send = (...blocks: object[]) => cache.use({ model, messages: [user(...blocks)] } as WireRequest);
  const long = "word ".repeat(800);
  const { cache_creation_input_tokens: written } = send(text(long, { ttl }));
  now += minutes * 60_000;
  expect(written).toBeGreaterThan(900);
  expect(send(text(long), ...Array(added - 1).fill(text("a")), text("b", { ttl })).cache_read_input_tokens).toBe(
    hits ? written : 0,
  );
  expect(send(text("short", { ttl })).cache_creation_input_tokens).toBe(0);
});
