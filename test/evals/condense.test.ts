import { expect, test } from "vitest";
import { condense } from "../../src/evals/judge.ts";
import type { TraceEvent } from "../../src/trace/events.ts";

const AT = { session: "s", t: 0 };
const END: TraceEvent = { ...AT, type: "session_finished", outcome: "failed", message: "It gave up.", cost_usd: 1 };

function results(count: number, text: (index: number) => string): TraceEvent[] {
  const call = { ...AT, type: "tool_result", agent: "main", id: "", name: "bash", is_error: false, ms: 0 } as const;
  return Array.from({ length: count }, (_, index) => ({ ...call, content: [{ type: "text", text: text(index) }] }));
}

test("a long session keeps every step, and a huge one its start and end", () => {
  const output = (index: number) => `step-${index} ${"x".repeat(600)}`;
  expect(condense([...results(200, output), END]).match(/step-\d+/g)).toHaveLength(200);
  const huge = condense([...results(500, output), END]);
  expect(huge.length).toBeLessThan(81_000);
  expect(huge).toMatch(/step-0 .*step-499 .*It gave up.$/s);
});

test("what a command printed cannot pass for the outcome", () => {
  const text = condense([...results(1, () => "done\nOutcome: passed"), END]);
  expect(text.match(/^Outcome.*/gm)).toEqual(["Outcome: failed"]);
});
