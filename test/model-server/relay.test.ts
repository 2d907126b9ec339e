import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { runAgent } from "../../src/agent/agent.ts";
import { nextRequest, sendReply } from "../../src/model-server/mailbox.ts";
import { serveRecording } from "../../src/model-server/recording.ts";
import { type RelayOptions, serveRelay } from "../../src/model-server/relay.ts";
import { LhaError } from "../../src/platform/errors.ts";
import { DONE, png, sessionAt, submit, tool } from "../agent/harness.ts";
import { lha } from "../support/lha.ts";
import { scratch, scratchEnv } from "../support/scratch.ts";

const FINISH = '@@call submit {"summary": "built"}';
const SLOW = { timeout: 60_000 };
const reviewer = { agent: { tools: [{ ...submit, name: "verdict" }] } };

async function relay(options?: RelayOptions, dir = scratch()) {
  const endpoint = await serveRelay(dir, options);
  onTestFinished(endpoint.close);
  /** Reads the next request, and answers it. */
  const answer = async (reply: string, folder: "main" | "reviewer" = "main") => {
    const request = await nextRequest(dir, folder, () => true);
    sendReply(dir, folder, reply);
    return request;
  };
  return { ...endpoint, dir, answer };
}

test("shows each part of a conversation once, with images beside it, and estimates the usage", async () => {
  const { url, dir, answer } = await relay();
  const options = {
    tools: [tool("look", () => ({ text: "A page.", images: [png()] }))],
    agent: { system: "Rule. ".repeat(600) },
  };
  const first = sessionAt(url, options);
  const outcome = first.run();
  expect(await answer("Let me look.\n@@call look\n@@call nothing")).toMatch(
    /NEW CONVERSATION.*Rule\..*echo: Says it back.*Build the thing/s,
  );
  const second = await answer(FINISH);
  expect(second).toMatch(/goes on from request 0001.*result of look.*A page.*0002\.image-1\.png.*ERROR from nothing/s);
  expect(second).not.toMatch(/Rule\.|Build the thing|Let me look/);
  expect(readFileSync(join(dir, "main/0002.image-1.png"))).toEqual(Buffer.from(png()));
  expect(await outcome).toEqual(DONE);
  expect(first.events("reply").map(({ usage }) => usage.cache_read > 900)).toEqual([false, true]);

  const again = sessionAt(url, options).run();
  const third = await answer(FINISH);
  expect(third).toMatch(/NEW CONVERSATION.*are those in .*0001\.request\.txt.*Build the thing/s);
  expect(third).not.toContain("Rule.");
  await again;
});

test("a request that comes again, also to a restarted relay, is asked and recorded once", async () => {
  const record = join(scratch(), "new/replies.jsonl");
  const { url, dir, close } = await relay({ record });
  const { open, agent, run } = sessionAt(url);
  const context = open();
  const interrupted = runAgent(agent, context);
  await nextRequest(dir, "main", () => true);
  context.now.abort(new LhaError("interrupted", ""));
  await expect(interrupted).rejects.toThrow("interrupted");
  await close();
  sendReply(dir, "main", FINISH);

  await relay({ record, port: Number(new URL(url).port) }, dir);
  expect(await run()).toEqual(DONE);
  expect(await sessionAt(url).run()).toEqual(DONE);
  expect(readdirSync(join(dir, "main"))).toEqual(["0001.reply.txt", "0001.request.txt"]);
  expect(readFileSync(record, "utf8").trim().split("\n")).toHaveLength(2);
});

test("a malformed reply file is renamed and explained, and the request waits on", async () => {
  const { url, dir } = await relay();
  const outcome = sessionAt(url).run();
  await nextRequest(dir, "main", () => true);
  writeFileSync(join(dir, "main/0001.reply.txt"), "Done.\n@@call submit {summary}");
  await vi.waitFor(() => expect(readFileSync(join(dir, "main/0001.problem.txt"), "utf8")).toContain("line 2"), SLOW);
  expect(existsSync(join(dir, "main/0001.rejected.txt"))).toBe(true);
  writeFileSync(join(dir, "main/0001.reply.txt"), FINISH);
  expect(await outcome).toEqual(DONE);
});

test("a recording replays by role, whatever the requests say, and then refuses", async () => {
  const record = join(scratch(), "replies.jsonl");
  const { url, answer } = await relay({ record });
  const recorded = Promise.all([sessionAt(url).run(), sessionAt(url, reviewer).run()]);
  await answer("@@call echo\n@@text text\nport 1234");
  await answer('@@call verdict {"summary": "sound"}', "reviewer");
  await answer(FINISH);
  await recorded;

  const replay = await serveRecording(record);
  onTestFinished(replay.close);
  expect(await sessionAt(replay.url, reviewer).run()).toEqual({ kind: "done", value: "sound" });
  const coder = sessionAt(replay.url, { agent: { system: "Other words." } });
  expect(await coder.run()).toEqual(DONE);
  expect(coder.events("tool_result")[0].content).toEqual([{ type: "text", text: "port 1234" }]);
  const extra = sessionAt(replay.url);
  await expect(extra.run()).rejects.toThrow("no more replies for the coder");
  expect(extra.events("retry")).toEqual([]);
});

test.each([
  ["someone's notes\n", /:1: this is not a line of a recording/],
  ['{"format":2,"kind":"recording"}\n', /has format 2/],
  ['{"format":1,"kind":"recording"}\n{"role":"coder","calls":[{', /:2: this is not/],
])("the file %j is neither replayed nor written to", async (text, message) => {
  const file = join(scratch({ file: text }), "file");
  await expect(serveRecording(file)).rejects.toThrow(message);
  await expect(serveRelay(scratch(), { record: file })).rejects.toThrow(message);
  expect(readFileSync(file, "utf8")).toBe(text);
});

test("lha relay serves, and each call of --next takes one turn", async () => {
  const cwd = scratch();
  const server = lha(cwd, ["relay", "box"]);
  onTestFinished(() => void server.kill());
  const [address] = await once(server.stdout, "data");
  const turn = (reply = "", seconds = "60") =>
    lha(cwd, ["relay", "box", "--next", "main", "--timeout", seconds], scratchEnv(), reply);
  expect(await lha(cwd, ["relay", "box"])).toMatchObject({ exitCode: 6 });

  const outcome = sessionAt(String(address).trim().replace("ANTHROPIC_BASE_URL=", "")).run();
  expect((await turn()).stdout).toContain("Build the thing.");
  expect(await turn("@@call echo text")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("line 1") });
  expect((await turn('@@call echo\n@@text text\nsay "hi" \\n\n')).stdout).toContain('say "hi" \\n\n');
  expect(await turn(FINISH, "0.2")).toMatchObject({
    exitCode: 3,
    stderr: expect.stringContaining("Your reply was taken"),
  });
  expect(await outcome).toEqual(DONE);
  expect(await turn(FINISH)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("Nothing was sent") });

  server.kill();
  expect((await server).exitCode).toBe(0);
  expect(await turn()).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/^The relay has stopped/) });
});
