import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeRecord } from "../../src/project/records.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { commitAll, lha, userGit } from "../support/lha.ts";
import { scratch, scratchEnv, writeFiles } from "../support/scratch.ts";
import { PATIENCE, sleeper } from "../workspace/fixture.ts";

const SERVE = `exec node -e 'require("http").createServer((_, r) => r.end(fs.readFileSync("index.html"))).listen(process.env.PORT)'`;
const shows = (text: string, timeout_ms = 60_000) => [
  { do: "goto", path: "/" },
  { expect: "visible", target: { text }, timeout_ms },
];
const prints = (command: string, equals: string) => [
  { do: "run", command },
  { expect: "output", equals },
];
const keyless = (extra = {}) => scratchEnv({ ANTHROPIC_API_KEY: undefined, ...extra });

interface Entry {
  steps?: object[];
  passes?: boolean;
  description?: string;
}

function projectFiles(features: Record<string, Entry>, prefix = "") {
  const plan = Object.entries(features).map(([id, { passes = true, description = `Feature ${id}` }]) => {
    return { id, category: "functional", description, steps: ["Look"], passes };
  });
  const checks = Object.entries(features).flatMap(([id, { steps }]) =>
    steps ? [[`${prefix}.lha/checks/${id}.json`, JSON.stringify({ steps })]] : [],
  );
  return { [`${prefix}feature_list.json`]: JSON.stringify(plan), ...Object.fromEntries(checks) };
}

/** A project with no server, whose checks need no browser. */
function tool(features: Record<string, Entry>, files = {}) {
  return scratch({ ...projectFiles(features), ".lha/config.json": '{"app": false}', "init.sh": "true", ...files });
}

test("it checks the working tree of a project in a subfolder, shows the evidence, and changes nothing", async () => {
  const hostile = 'Shows <b>"new"</b> & \u0007more ]]>';
  const features = {
    F001: { steps: shows("New") },
    F002: { steps: shows("Old", 0), description: hostile },
    F003: { passes: false },
  };
  const init = `cp ../page.html index.html; touch litter; ${SERVE}`;
  const root = scratch({
    ...projectFiles(features, "我的 app/"),
    "我的 app/init.sh": init,
    "page.html": "<h1>Old</h1>",
  });
  commitAll(root);
  writeFiles(root, { "page.html": "<h1>New</h1>" });
  const xml = join(scratch(), "reports/lha.xml");

  const { exitCode, stdout, stderr } = await lha(join(root, "我的 app/.lha"), ["verify", "--junit", xml], keyless());
  expect(stdout).toMatch(
    /^pass {2}F001 Feature F001.*\nFAIL {2}F002 .*"Old".*\n\n1 passed, 1 failed, 1 feature not built yet$/s,
  );
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("Checks: 2 of 2")]);
  expect(readFileSync(/Screenshot: (.*)/.exec(stdout)?.[1] ?? "", "latin1")).toMatch(/^.PNG/);
  expect(userGit(root, "status", "--short")).toBe(" M page.html");

  const report = readFileSync(xml, "utf8");
  expect(report).toContain('tests="2" failures="1" errors="0"');
  expect(report).toContain('name="F002 Shows &lt;b&gt;&quot;new&quot;&lt;/b&gt; &amp; more ]]&gt;"');
});

test("it needs no repository, keeps dependencies warm, and copies neither .env nor the user's own packages", async () => {
  const init = "mkdir -p node_modules; echo x >> node_modules/starts";
  const look = "echo $(ls -A node_modules .env 2>/dev/null) $(wc -l < node_modules/starts)";
  const dir = tool(
    { F001: { steps: prints(look, "node_modules: starts 1") } },
    { "init.sh": init, ".env": "A=1", "node_modules/mine": "" },
  );
  const env = keyless({ LHA_BROWSER: "/nonexistent" });
  const first = await lhaInProcess(dir, ["verify", "--json"], env);
  expect([first.exitCode, JSON.parse(first.stdout).results]).toMatchObject([
    0,
    [{ id: "F001", result: "pass", ms: expect.any(Number) }],
  ]);

  writeFiles(dir, projectFiles({ F001: { steps: prints(look, "node_modules: starts 2") } }));
  expect((await lhaInProcess(dir, ["verify"], env)).exitCode).toBe(0);
  expect(readdirSync(dir).sort()).toEqual([".env", ".lha", "feature_list.json", "init.sh", "node_modules"]);
});

test("a feature with no check is never a pass, and a skipped one runs only by name", async () => {
  const skip = makeRecord([], {
    id: "s1",
    kind: "decision",
    outcome: "skipped",
    feature: "F004",
    started: new Date().toISOString(),
  });
  const features = {
    F001: { steps: prints("echo a", "a") },
    F002: {},
    F003: { passes: false },
    F004: { steps: prints("echo a", "b") },
  };
  const dir = tool(features, { ".lha/sessions/s1.json": JSON.stringify(skip) });
  const outcome = async (...ids: string[]) => {
    const { exitCode, stdout } = await lhaInProcess(dir, ["verify", "--json", ...ids], keyless());
    return [
      exitCode,
      ...JSON.parse(stdout).results.map(({ id, result, step }: Record<string, string>) =>
        [id, result, step].join(" ").trim(),
      ),
    ];
  };
  expect(await outcome()).toEqual([1, "F001 pass", "F002 error"]);
  expect(await outcome("F003", "F004")).toEqual([1, "F003 error", "F004 fail 2"]);
  const nothing = await lhaInProcess(tool({ F001: { passes: false } }), ["verify"], keyless());
  expect([nothing.exitCode, nothing.stdout]).toEqual([1, expect.stringContaining("Nothing was verified")]);
});

test("an app that does not start is said once, with its log, and with no secret of a copied file", async () => {
  const steps = prints("true", "");
  const files = {
    "init.sh": "cat .env.local; exit 3",
    ".env.local": "MAPS_KEY=dummy-maps-key",
    ".lha/config.json": '{"copy": [".env.local"]}',
  };
  const { exitCode, stdout } = await lhaInProcess(
    tool({ F001: { steps }, F002: { steps } }, files),
    ["verify"],
    keyless(),
  );
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(
    /F001, F002: .*exited with code 3.*\n {2}MAPS_KEY=\[masked]\n\n0 passed, 0 failed, 2 could not run$/,
  );
});

test("an unknown id and a missing browser are exit 2", async () => {
  const dir = scratch({ ...projectFiles({ F001: { steps: shows("Hi") } }), "init.sh": SERVE });
  const unknown = await lhaInProcess(dir, ["verify", "F001", "../F9"], keyless());
  expect(unknown).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringContaining("has no feature ../F9") });
  const blind = await lhaInProcess(dir, ["verify"], keyless({ LHA_BROWSER: "/nonexistent" }));
  expect(blind).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringContaining("LHA_BROWSER") });
});

test("two run at once without meeting, and an interrupt leaves nothing running", async () => {
  const { command, count } = sleeper();
  const dir = tool({ F001: { steps: prints("cat mark", "second") } }, { "init.sh": command, mark: "first" });
  const env = keyless();
  const first = lha(dir, ["verify"], env);
  await expect.poll(count, PATIENCE).toBe(1);
  writeFiles(dir, { "init.sh": "true", mark: "second" });
  expect((await lha(dir, ["verify"], env)).exitCode).toBe(0);

  first.kill("SIGINT");
  expect([(await first).exitCode, count(), existsSync(join(dir, ".lha/local"))]).toEqual([130, 0, false]);
});

test.concurrent("shards share out the chosen features, and an empty one passes unless nothing has a check", async () => {
  const good = { steps: prints("echo a", "a") };
  const dir = tool({ F003: good, F001: good, F002: { steps: prints("echo a", "b") }, F004: { passes: false } });
  const outcome = async (...args: string[]) => {
    const { exitCode, stdout } = await lha(dir, ["verify", "--json", "--shard", ...args], keyless());
    const { results, unbuilt } = JSON.parse(stdout);
    return [exitCode, results.map(({ id }: { id: string }) => id), unbuilt];
  };
  expect(await outcome("1/2")).toEqual([0, ["F003", "F001"], ["F004"]]);
  expect(await outcome("2/2")).toEqual([1, ["F002"], ["F004"]]);
  expect(await outcome("2/2", "F001", "F003")).toEqual([0, ["F001"], []]);
  expect(await lha(dir, ["verify", "--shard=4/4"], keyless())).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/^This shard is empty.*Shard 4\/4, with 0 of 3 features: 0 passed/s),
  });
  const nothing = await lha(tool({ F001: { passes: false } }), ["verify", "--shard", "2/2"], keyless());
  expect([nothing.exitCode, nothing.stdout]).toEqual([1, expect.stringContaining("Nothing was verified")]);
});

test.concurrent.each(["0/3", "4/3", "x", "1/0", "1", "1/2/3", "1.5/3", ""])("--shard %j is exit 2", async (shard) => {
  expect(await lha(scratch(), ["verify", "--shard", shard], keyless())).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("Expected I/N"),
  });
});
