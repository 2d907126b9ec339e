import { expect, test } from "vitest";
import { call, type StandInReply } from "../support/stand-in.ts";
import { DONE, SUBMIT, session, tool } from "./harness.ts";

const ECHO = call("echo", { text: "ran" });

test.each<[string, StandInReply, RegExp]>([
  ["a call that was cut off", { ...ECHO, stop_reason: "max_tokens" }, /no tool ran/],
  ["text that was cut off", { text: "So", stop_reason: "max_tokens" }, /where it stopped/],
  ["an empty reply", {}, /empty.*Call submit/],
  ["blank text", { text: " \n" }, /empty/],
  ["talk", { text: "All done!" }, /no tool.*Call submit/],
  ["a stop sequence", { text: "So", stop_reason: "stop_sequence" }, /no tool/],
  ["a stop reason of the future", { text: "So", stop_reason: "sunset" }, /no tool/],
  ["a paused turn", { text: "So", stop_reason: "pause_turn" }, /^Build the thing.$/],
  ["failed schema enforcement", { ...ECHO, stop_reason: "schema_enforcement_failed" }, /^Build the thing.$/],
  ["input that is not JSON", call("echo", '{"text": "ra'), /not a JSON object/],
  ["input that is a list", call("echo", []), /not a JSON object/],
])("after %s no tool runs, and the work goes on", async (_, reply, told) => {
  const { run, server, events } = await session([reply, SUBMIT]);
  expect(await run()).toEqual(DONE);
  expect(server.requests[1].last).toMatch(told);
  expect(events("tool_started").map(({ name }) => name)).toEqual(["submit"]);
  expect(server.rejected).toEqual([]);
});

test.each<[StandInReply, RegExp, number]>([
  [{ ...ECHO, stop_reason: "refusal" }, /refused \(cyber/, 1],
  [{ text: "You have hit your usage limit." }, /only talked.*usage limit/, 3],
  [{}, /could not be used/, 6],
  [{ ...ECHO, stop_reason: "max_tokens" }, /max_tokens/, 6],
  [{ ...ECHO, stop_reason: "model_context_window_exceeded" }, /could not be used/, 6],
  [{ text: "So", stop_reason: "pause_turn" }, /pause_turn/, 6],
  [call("echo", {}), /same echo call/, 5],
])("a model that always sends %j fails", async (reply, reason, requests) => {
  const { run, server } = await session(() => reply);
  expect(await run()).toEqual({ kind: "failed", reason: expect.stringMatching(reason) });
  expect(await run()).toMatchObject({ kind: "failed" });
  expect(server.requests).toHaveLength(requests);
  expect(server.rejected).toEqual([]);
});

test("a reply that ran out gets more room", async () => {
  const { run, server } = await session(() => ({ ...ECHO, stop_reason: "max_tokens" }));
  await run();
  expect(server.requests.slice(0, 4).map(({ body }) => body.max_tokens)).toEqual([64_000, 128_000, 128_000, 128_000]);
});

test("two failing calls in turn earn a warning, then end the work", async () => {
  const { run, server } = await session(({ turn }) => call(turn % 2 ? "left" : "right"));
  expect(await run()).toMatchObject({ kind: "failed" });
  expect(server.requests[5].last).toContain("right call has failed 3 times");
});

test("a test that fails again after each edit is not stuck", async () => {
  const tools = [tool("test", () => ({ text: "1 failing", error: true }))];
  const { run } = await session(({ turn }) => (turn === 20 ? SUBMIT : turn % 2 ? ECHO : call("test")), { tools });
  expect(await run()).toEqual(DONE);
});
