import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readRecords } from "../../src/project/records.ts";
import * as cheap from "../support/cheap-project.ts";
import { commitAll, lha, userGit } from "../support/lha.ts";
import * as shelf from "../support/project.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { call } from "../support/stand-in.ts";
import { scripted, statusJson } from "./support.ts";

const { APP, APPROVE, feature, featureOf, honest, itemCheck, PLAN, planOf, readText, SUBMIT, write } = shelf;

const memory = shelf.TEXT_SEARCH_ONLY;
const CONFIG = JSON.stringify({ memory, checks: { timeout_ms: 1500 } });

test("init in a subfolder of an existing repository adds files, and changes none", async () => {
  const root = scratch({
    "other/a.txt": "a",
    "web/server.js": shelf.SERVER,
    "web/AGENTS.md": "Use tabs.",
    "web/spec.md": "Mine.",
    "web/.lha/config.json": CONFIG,
  });
  commitAll(root);
  writeFiles(root, { ".git/hooks/pre-commit": "#!/bin/sh\nnode --check server.js\n" });
  const dir = join(root, "web");
  const { run, model } = await scripted((request) => {
    if (request.role !== "initializer") return cheap.buildAtOnce(request);
    if (request.turn === 0) return { calls: [write("server.js", ""), ["bash", { command: "echo x > AGENTS.md" }]] };
    const setup = { spec: "Items.", test: ["node --check server.js"] };
    return {
      calls: [write("init.sh", APP["init.sh"]), ["add_features", { features: [feature(1)] }], ["finish_setup", setup]],
    };
  });
  const { exitCode, stderr } = await run(dir, "run", "add an item");
  expect(exitCode, stderr).toBe(0);
  expect(model.requests[0].brief).toMatch(/Use tabs.*node --check server\.js/s);
  expect(model.requests[1].results[0]).toMatchObject({ isError: true, text: expect.stringContaining("the user's") });
  expect(userGit(root, "diff", "--name-only", "--diff-filter=MD", "HEAD~3")).toBe("web/.lha/config.json\nweb/spec.md");
  expect(readText(dir, "spec.md")).toMatch(/^Mine\.\n\nadd an item/);
  expect(JSON.parse(readText(dir, ".lha/config.json")).test).toEqual(["node --check server.js"]);
  expect(model.requests.find(({ role }) => role === "coder")?.brief).toContain("Use tabs.");
  expect(readText(dir, "items/F001")).toBe("item F001");
});

test("add and note work while a run is going, and reach its next session", async () => {
  const dir = cheap.makeProject({ features: 1 });
  const exits: unknown[] = [];
  const { run, env, model } = await scripted(async (request) => {
    if (request.role === "initializer") {
      const features = [feature(2, { depends_on: ["F001"] })];
      return {
        calls: [
          ["add_features", { features }],
          ["finish_setup", { spec: "A second item." }],
        ],
      };
    }
    if (request.role === "reviewer" && featureOf(request) === "F001") {
      for (const args of [
        ["add", "one more item"],
        ["note", "use Tailwind"],
      ])
        exits.push((await lha(dir, args, env)).exitCode);
    }
    return cheap.buildAtOnce(request);
  });
  expect((await run(dir, "run")).exitCode).toBe(0);
  expect(exits).toEqual([0, 0]);
  expect(planOf(dir)).toEqual([feature(1, { passes: true }), feature(2, { passes: true, depends_on: ["F001"] })]);
  expect(readText(dir, "spec.md")).toMatch(/^A shelf of items.*one more item.*A second item/s);
  expect(model.requests.find((request) => featureOf(request) === "F002")?.brief).toContain("use Tailwind");
});

test("a pass set by hand, or kept through a rewording, is only claimed until the reviewer has seen its check", async () => {
  const dir = cheap.makeProject({ features: 2, files: { "items/F002": "item F002" } });
  const { run, model } = await scripted((request) =>
    request.brief.includes("is said to work")
      ? { calls: [PLAN, ["set_check", { steps: cheap.itemCheck(featureOf(request)), already_built: true }], SUBMIT] }
      : cheap.buildAtOnce(request),
  );
  await run(dir, "code");
  const edited = [feature(1, { passes: true, description: "Item one is there" }), feature(2, { passes: true })];
  writeFiles(dir, { "feature_list.json": JSON.stringify(edited) });
  expect(await statusJson(dir)).toMatchObject({ passing: 0, claimed: 2 });
  expect((await run(dir, "run")).exitCode).toBe(0);
  expect(model.requests.filter(({ brief }) => brief.includes("never been seen to fail"))).toHaveLength(2);
});

test("another harness's project goes on in place", async () => {
  const port = await freePort();
  const list = [feature(1, { passes: true }), feature(2)].map(({ id, ...rest }) => rest);
  const dir = scratch({
    "server.js": shelf.SERVER,
    "items/F001": "item F001",
    "init.sh": `PORT=${port} node server.js &\r\necho started\r\n`,
    "feature_list.json": JSON.stringify(list, null, 2),
    "app_spec.txt": "A shelf made of oak.",
    ".lha/config.json": JSON.stringify({
      memory,
      checks: { timeout_ms: 1500 },
      app: { url: `http://127.0.0.1:${port}` },
    }),
  });
  commitAll(dir);
  const { run, model } = await scripted((request) =>
    request.role === "coder" && request.turn === 1 ? call("browser", { steps: itemCheck("F002") }) : honest(request),
  );
  const { exitCode, stderr } = await run(dir, "code");
  expect(exitCode, stderr).toBe(0);
  expect(model.requests[0].brief).toContain("made of oak");
  expect(userGit(dir, "log", "--format=%s", "-1", "HEAD~1")).toMatch(/Convert/);
  expect(await statusJson(dir)).toMatchObject({ claimed: 1, passing: 1 });
});

const output = (command: string, comparison: object) => [
  { do: "run", command },
  { expect: "output", exit: 0, ...comparison },
];
const API = `require("node:http").createServer((_, response) => response.end(JSON.stringify(require("./stock.json")))).listen(process.env.PORT)`;

test.each([
  {
    kind: "an HTTP API",
    skeleton: { "init.sh": "node api.js", "api.js": API, "stock.json": "{}" },
    code: write("stock.json", '{"nails": 40}'),
    steps: [
      { do: "request", method: "GET", path: "/stock" },
      { expect: "response", status: 200, field: "nails", equals: "40" },
    ],
  },
  {
    kind: "a command-line tool",
    app: false,
    skeleton: { "init.sh": "true" },
    code: write("shout.js", "console.log(process.argv[2].toUpperCase())"),
    steps: output("node shout.js hello", { contains: "HELLO" }),
  },
  {
    kind: "a data analysis",
    app: false,
    skeleton: { "init.sh": "true", "sales.csv": "2\n4\n9\n" },
    code: write("mean.sh", "awk '{ sum += $1 } END { print sum / NR }' sales.csv > $DATA_DIR/mean.txt"),
    steps: output("bash mean.sh && cat $DATA_DIR/mean.txt", { greater: 4.9 }),
  },
])("$kind is built from a prompt", async ({ app, skeleton, code, steps }) => {
  const dir = scratch({ ".lha/config.json": CONFIG });
  const files = Object.entries(skeleton).map(([path, content]) => write(path, content));
  const { run } = await scripted(({ role, tools }) => {
    if (role === "reviewer") return APPROVE;
    if (tools.includes("add_journey")) return { calls: [SUBMIT] };
    if (role === "coder") return { calls: [PLAN, ["set_check", { steps }], code, SUBMIT] };
    return {
      calls: [...files, ["add_features", { features: [feature(1)] }], ["finish_setup", { spec: "Small.", app }]],
    };
  });
  const { exitCode, stderr } = await run(dir, "run", "build it");
  expect(exitCode, stderr).toBe(0);
  expect(readRecords(dir).slice(-2)).toMatchObject([{ outcome: "passed" }, { role: "tester", outcome: "done" }]);
  expect((await run(dir, "verify")).exitCode).toBe(0);
});

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

test("a run and an add beside it share one budget, each from its next request", async () => {
  const dir = cheap.makeProject({ features: 1, config: { limits: { project_usd: 4.5 } } });
  const usage = { input_tokens: 1, output_tokens: 50_000 };
  let added: number | undefined;
  const { run, env, model } = await scripted(async ({ role, turn }) => {
    if (role === "coder" && turn === 1) added = (await lha(dir, ["add", "one more item"], env)).exitCode;
    return { calls: [["read_file", { path: "init.sh", offset: turn + 1 }]], usage };
  });
  expect([(await run(dir, "run")).exitCode, added]).toEqual([5, 5]);
  expect(model.requests.map(({ role }) => role)).toEqual(["coder", "coder", ...Array(4).fill("initializer")]);
});
