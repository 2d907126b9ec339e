import { expect, test } from "vitest";
import { crashesInARow } from "../../src/session/checkpoints.ts";
import type { TraceEvent } from "../../src/trace/events.ts";

/** A digit is that rule of the gate. */
function eventsOf(story: string) {
  const types = { R: "session_resumed", P: "session_paused", A: "reply" };
  return story.split(" ").map((word) => (word in types ? { type: types[word] } : { type: "gate_rule", rule: word }));
}

test.each([
  ["deaths at one point add up", "A R R R", 3],
  ["a reply is progress", "R R A R", 1],
  ["a pause is no death", "A R P R R", 1],
  ["a gate that gets further is progress", "A 4 R 4 1 R 4 1 2 R", 1],
  ["a gate that only repeats itself is not", "A 4 1 R 4 1 R 4 R", 3],
  ["the next submission starts anew", "4 1 R A R 4 R", 1],
])("%s", (_, story, crashes) => {
  expect(crashesInARow(eventsOf(story) as TraceEvent[])).toBe(crashes);
});
