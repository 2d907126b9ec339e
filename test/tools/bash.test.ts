import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { RESULT_BYTES } from "../../src/tools/overflow.ts";
import { closeToolboxes, openToolbox, refusal, savedFile, type TestToolbox } from "./fixture.ts";

let tools: TestToolbox;
const bash = (command: string, more = {}) => tools.use("bash", { command, ...more });

beforeAll(async () => {
  tools = await openToolbox({ "a.txt": "from the project" });
});
afterAll(closeToolboxes);

test("a command runs in the project's folder, with no input to wait for", async () => {
  expect(await bash("cat a.txt -")).toMatchObject({ text: "from the project", error: false });
  expect(await bash("true")).toMatchObject({ text: "[No output. Exit code 0.]", error: false });
});

test("a non-zero exit is an error result with the output", async () => {
  expect(await bash("echo oh >&2; exit 3")).toMatchObject({ text: "oh\n[Exit code 3.]", error: true });
});

test("colours and redrawn progress bars are left out", async () => {
  expect((await bash("printf '10%%\\r50%%\\r\\033[32mdone\\033[0m\\r\\nnext'")).text).toBe("done\nnext");
});

test("long output keeps its tail, and the rest can be read by tool and by shell", async () => {
  const { text } = await bash("seq 20000");
  expect(text).toMatch(/^\[The last \d+ of 20000 lines.*\n\d{5}\n.*\n20000$/s);
  expect(text.length).toBeLessThan(RESULT_BYTES + 500);
  expect((await tools.use("read_file", { path: savedFile(text), limit: 2 })).text).toMatch(/^1\n2\n/);
  expect((await bash(`head -1 ${savedFile(text)}`)).text).toBe("1");
});

test("a command that does not end is stopped, and the model learns how to get more time", async () => {
  expect(await bash("sleep 600", { timeout_s: 0.3 })).toMatchObject(refusal(/Timed out after 0.3 s.*timeout_s/));
});

test("an abort ends the command", async () => {
  const stop = new AbortController();
  const running = tools.use("bash", { command: "touch begun; sleep 600" }, stop.signal);
  await vi.waitUntil(() => existsSync(join(tools.dir, "begun")), 30_000);
  stop.abort(new Error("stopped by the user"));
  expect(await running).toMatchObject(refusal("stopped by the user"));
});
