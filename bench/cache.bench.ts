// The share of a session's input that is read from the prompt cache, with gates that outlast its five minutes.
import { z } from "zod";
import { runAgent } from "../src/agent/agent.ts";
import { defineTool } from "../src/agent/tool.ts";
import { DEFAULT_MODEL } from "../src/model/names.ts";
import { costOf } from "../src/model/prices.ts";
import { PromptCache } from "../src/model-server/cache.ts";
import type { WireRequest } from "../src/model-server/wire.ts";
import { call, startStandIn } from "../test/support/stand-in.ts";
import { sessionAt } from "../test/support/stand-in-session.ts";

const STEPS = 40;
const SUBMITS = [24, 32, 40];
const STEP_MS = 20_000;
const GATE_MS = 12 * 60_000;
/** Bytes of the tools' results, in turn. */
const RESULTS = [6000, 300, 1500, 200, 3000, 800];

export default async function run() {
  let now = 0;
  const sent: { at: number; body: WireRequest }[] = [];
  const server = await startStandIn(
    ({ turn, body }) => {
      now += STEP_MS;
      sent.push({ at: now, body });
      return call(SUBMITS.includes(turn + 1) ? "submit" : "work", { text: "code ".repeat(160) });
    },
    { now: () => now },
  );
  const schema = z.object({ text: z.string() });
  const work = async () => ({ text: "x".repeat(RESULTS[sent.length % RESULTS.length]) });
  const gate = async () => {
    now += GATE_MS;
    return sent.length < STEPS
      ? { text: "Rejected. ".repeat(150), error: true }
      : { text: "Accepted.", value: "built" };
  };
  const { agent, open } = sessionAt(server.url, {
    agent: {
      system: "rule ".repeat(2800),
      brief: async () => [{ type: "text", text: "task ".repeat(2400) }],
      tools: [
        defineTool({ name: "work", description: "Works.", schema, run: work }),
        defineTool({ name: "submit", description: "Runs the gate.", schema, run: gate }),
      ],
    },
  });
  const outcome = await runAgent(agent, open()).finally(server.close);
  if (outcome.kind !== "done" || sent.length !== STEPS) throw new Error(`the session went wrong: ${server.rejected}`);

  console.log(
    `${STEPS} steps from a cold cache, ${SUBMITS.length} gates of ${GATE_MS / 60_000} minutes. Target: 90% or more`,
  );
  console.table({
    "as lha sends it": measure(sent, (marker) => marker),
    "five-minute markers": measure(sent, () => ({ ttl: "5m" })),
    "no markers": measure(sent, () => undefined),
  });
}

/** Passes the same requests, at the same times, through the stand-in's model of the cache. */
function measure(sent: { at: number; body: WireRequest }[], remark: (marker: object) => object | undefined) {
  let now = 0;
  const cache = new PromptCache(() => now);
  const sum = { input: 0, output: 0, cache_read: 0, cache_write: 0, cache_write_1h: 0 };
  for (const { at, body } of sent) {
    now = at;
    const usage = cache.use(
      JSON.parse(JSON.stringify(body, (key, value) => (key === "cache_control" ? remark(value) : value))),
    );
    sum.input += usage.input_tokens;
    sum.cache_read += usage.cache_read_input_tokens;
    sum.cache_write += usage.cache_creation_input_tokens;
    sum.cache_write_1h += usage.cache_creation.ephemeral_1h_input_tokens;
  }
  const share = sum.cache_read / (sum.input + sum.cache_read + sum.cache_write);
  return {
    "read from cache": `${(share * 100).toFixed(1)}%`,
    "input cost": `$${costOf({ provider: "anthropic", model: DEFAULT_MODEL }, { ...sum, web_searches: 0 }, {})?.toFixed(2)}`,
  };
}
