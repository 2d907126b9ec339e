import { afterAll, beforeAll, expect, test } from "vitest";
import { closeToolboxes, openToolbox, refusal, type TestToolbox } from "./fixture.ts";

// Like a built app, it reads its page only when it starts.
const SERVER = `const fs = require("node:fs");
const title = fs.readFileSync("title.txt", "utf8");
fs.appendFileSync(process.env.DATA_DIR + "/starts", "x");
const starts = fs.readFileSync(process.env.DATA_DIR + "/starts").length;
console.log("serving " + title);
require("node:http").createServer((request, response) => {
  response.setHeader("content-type", "text/html");
  response.end("<h1>" + title + ", start " + starts + "</h1>");
}).listen(process.env.PORT, "127.0.0.1");`;

let tools: TestToolbox;
const visit = (more = {}) => tools.use("browser", { steps: [{ do: "goto", path: "/" }], ...more });

beforeAll(async () => {
  tools = await openToolbox({ "init.sh": "exec node server.js", "server.js": SERVER, "title.txt": "First" });
});
afterAll(closeToolboxes);

test("steps that are wrong are explained before anything starts", async () => {
  expect(await tools.use("browser", { steps: [{ do: "visit" }] })).toMatchObject(refusal(/No step was run.*goto/s));
  expect((await tools.use("app", { action: "logs" })).text).toContain("not running");
});

test("a step is looked up without starting anything", async () => {
  expect((await tools.use("browser", { steps: [], help: "mail" })).text).toMatch(/^## mail.*SMTP_URL/s);
  expect((await tools.use("app", { action: "logs" })).text).toContain("not running");
});

test("the app is started once, and the page stays open between calls", async () => {
  expect((await visit()).text).toMatch(/^Started the app.*First, start 1/s);
  await tools.use("read_file", { path: "title.txt" });
  await tools.use("write_file", { path: "spec.md", content: "refused" });
  const again = await tools.use("browser", { steps: [], screenshot: true });
  expect(again.text).toContain("First, start 1");
  expect(again.text).not.toMatch(/started the app/i);
  expect(again.images).toHaveLength(1);
});

test.each([
  ["write_file", { path: "title.txt", content: "Second" }, "Second, start 2"],
  ["edit_file", { path: "title.txt", old_text: "Second", new_text: "Third" }, "Third, start 3"],
  ["bash", { command: "printf Fourth > title.txt" }, "Fourth, start 4"],
])("after %s the app is restarted with its data, and the model is told", async (tool, input, heading) => {
  await tools.use(tool, input);
  expect((await visit()).text).toMatch(new RegExp(`^Restarted the app.*${heading}`, "s"));
});

test("a restart by the model empties the data, and is not repeated", async () => {
  await tools.use("write_file", { path: "title.txt", content: "Fifth" });
  expect((await tools.use("app", { action: "restart" })).text).toContain(tools.app.url);
  expect((await visit()).text).toContain("Fifth, start 1");
  expect((await tools.use("app", { action: "logs" })).text).toContain("serving Fifth");
});

test("a step that fails is an error result that shows the page", async () => {
  const steps = [{ expect: "visible", target: { text: "Sixth" }, timeout_ms: 100 }];
  expect(await tools.use("browser", { steps })).toMatchObject(refusal("Fifth"));
});

test("an app that no longer starts shows its log", async () => {
  await tools.use("bash", { command: "rm title.txt" });
  expect(await visit()).toMatchObject(refusal(/does not start.*ENOENT/s));
  expect(await tools.use("app", { action: "restart" })).toMatchObject(refusal(/does not start.*ENOENT/s));
});
