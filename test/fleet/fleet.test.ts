import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { historyToJSON } from "@temporalio/common/lib/proto-utils";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../src/platform/paths.ts";
import { readRecords } from "../../src/project/records.ts";
import {
  APPROVE,
  build,
  buildAtOnce,
  featureOf,
  outcomesOf,
  PLAN,
  passesOf,
  readText,
  SUBMIT,
} from "../support/cheap-project.ts";
import { commitAll, lha, userGit } from "../support/lha.ts";
import { listProcesses } from "../support/processes.ts";
import { scratch, scratchEnv, writeFiles } from "../support/scratch.ts";
import { KEY } from "../support/services/service.ts";
import { call, type Script, type StandIn, startStandIn } from "../support/stand-in.ts";
import { cloneOf, kill, projectWithRemote, type Started, start, startTemporal, startWorker, until } from "./fleet.ts";

/** A dollar of Opus. */
const DOLLAR = { input_tokens: 1, output_tokens: 50_000 };

let temporal: Awaited<ReturnType<typeof startTemporal>>;
let model: StandIn;
let script: Script;
const workers: Record<string, Started> = {};

const hire = async (name: string) => {
  workers[name] = await startWorker(name, 2, { ...temporal.env, ...model.env });
};
/** The client has no key. */
const clientEnv = () => scratchEnv({ ...temporal.env, ANTHROPIC_API_KEY: undefined });
function run(dir: string, ...flags: string[]) {
  const client = start(dir, ["run", "--fleet", ...flags], clientEnv());
  onTestFinished(() => kill(client));
  return client;
}
function play(next: Script) {
  script = next;
  model.requests.length = 0;
}
function gate() {
  let open = () => {};
  return Object.assign(new Promise<void>((resolve) => (open = resolve)), { open: () => open() });
}

beforeAll(async () => {
  temporal = await startTemporal("limit.historyCount.suggestContinueAsNew=120");
  model = await startStandIn((request) => script(request));
  await Promise.all(["ann", "bob"].map(hire));
});
afterAll(async () => {
  await kill(...Object.values(workers));
  await Promise.all([model.close(), temporal.close()]);
  expect(model.rejected).toEqual([]);
});

test("two workers build a plan and share its replays, beside a person who pushes", async () => {
  const config = { checks: { long_replay_seconds: 0, timeout_ms: 20_000 } };
  const { dir, remote } = projectWithRemote({ features: 13, built: 8, config });
  const [person, all] = [cloneOf(remote), gate()];
  let theirs = "";
  play(async (request) => {
    if (model.requests.length === 4) {
      writeFiles(person, { "theirs.txt": "A person's work" });
      theirs = commitAll(person);
      userGit(person, "push", "--quiet");
      all.open();
    }
    await all;
    return buildAtOnce(request);
  });
  const { exitCode, output, stdout, stderr } = await run(dir, "--parallel", "4").ended;
  expect(exitCode, output).toBe(0);
  expect(stderr).toContain("F013 passed after 2 steps");
  expect(stdout).toContain("F013 passes");
  expect([passesOf(dir).every(Boolean), outcomesOf(dir)]).toEqual([true, Array(5).fill("passed")]);
  expect(userGit(dir, "rev-list", "HEAD")).toBe(userGit(remote, "rev-list", "--no-merges", "main"));
  expect(userGit(dir, "rev-list", "HEAD")).toContain(theirs);
  expect(new Set(model.requests.map(({ headers }) => headers["x-worker"])).size).toBe(2);
  expect(model.requests).toHaveLength(10);
  expect(userGit(remote, "for-each-ref", "refs/lha/*/open/*")).toBe("");
  expect((await lha(cloneOf(remote), ["trace", "F009"])).stdout).toContain("items/F009");

  const histories: { type: string; workflowId: string; history: string }[] = [];
  for await (const { workflowId, runId, type } of temporal.client.workflow.list()) {
    const history = await temporal.client.workflow.getHandle(workflowId, runId).fetchHistory();
    histories.push({ type, workflowId, history: historyToJSON(history) });
    expect(history.events?.length).toBeLessThan(250);
  }
  const payloads = histories
    .map(({ history }) => history)
    .join()
    .replace(/"data": "(.*?)"/g, (_, data) => atob(data));
  expect(payloads).not.toMatch(new RegExp(`${KEY}|item F0|Added the item`));
  expect(payloads).toMatch(/"passed":\["F001","F003"/);
  expect(histories.filter(({ type }) => type === "project").length).toBeGreaterThan(1);
  if (process.env.RECORD_HISTORIES) writeFileSync(process.env.RECORD_HISTORIES, JSON.stringify(histories));
});

test("a dead worker's session goes on elsewhere with its files, and one that wakes up again lands nothing", async () => {
  const { dir, remote } = projectWithRemote({ features: 1 });
  const thawed = gate();
  let [dead, frozen] = ["", ""];
  play(async ({ role, turn, headers }) => {
    const name = String(headers["x-worker"]);
    if (turn === 1 && !dead) {
      dead = name;
      await Promise.all([kill(workers[name]), hire("cy")]);
    } else if (role === "reviewer" && !frozen) {
      frozen = name;
      workers[name].signal("SIGSTOP");
    } else if (role === "reviewer") {
      workers[frozen].signal("SIGCONT");
      await workers[frozen].says("A step is left to the next worker");
      thawed.open();
    }
    const first = {
      calls: [PLAN, build("F001")[1], ["bash", { command: "mkdir items; echo item F001 > items/F001" }]],
    };
    return { ...(role === "reviewer" ? APPROVE : turn === 0 ? first : call(...SUBMIT)), usage: DOLLAR } as never;
  });
  const { exitCode, output } = await run(dir).ended;
  await thawed;
  expect(exitCode, output).toBe(0);
  expect(readText(dir, "items/F001")).toBe("item F001\n");
  expect(userGit(remote, "log", "--format=%s", "main").split("\n")).toEqual([
    expect.stringMatching(/^F001/),
    "Start the shelf",
  ]);
  expect(model.requests.map(({ role, turn }) => `${role} ${turn}`)).toEqual([
    "coder 0",
    "coder 1",
    "coder 1",
    "reviewer 0",
    "reviewer 0",
  ]);
  expect(readRecords(dir)).toMatchObject([{ outcome: "passed", steps: 3, cost_usd: expect.closeTo(3) }]);
});

test("a failed attempt and work for review leave their branches on the remote", async () => {
  const { dir, remote } = projectWithRemote({ features: 2 });
  play((request) =>
    featureOf(request) === "F001"
      ? { calls: [...build("F001"), ["give_up", { reason: "Too hard." }]] }
      : buildAtOnce(request),
  );
  const { exitCode, output } = await run(dir, "--review", "--parallel", "2", "--max-sessions", "2").ended;
  expect([exitCode, outcomesOf(dir).sort(), passesOf(dir)], output).toEqual([1, ["failed", "waiting"], [false, false]]);
  const [attempt, review] = userGit(remote, "branch", "--list", "--format=%(refname:short)", "lha/*").split("\n");
  expect(userGit(remote, "show", `${attempt}:items/F001`)).toBe("item F001");
  userGit(dir, "merge", "--quiet", "--no-edit", review);
  expect(passesOf(dir)).toEqual([false, true]);
});

test("the budget and a rate limit hold over all workers", async () => {
  const { dir } = projectWithRemote({ features: 4 });
  const [all, told] = [gate(), gate()];
  const times: number[] = [];
  play(async () => {
    const number = times.push(Date.now());
    if (number === 4) all.open();
    await all;
    if (number === 1) return { fault: { status: 429, headers: { "retry-after": "8" } } };
    await told;
    return { ...call("bash", { command: "true" }), usage: DOLLAR };
  });
  const client = run(dir, "--parallel", "4", "--budget", "9");
  await all;
  let notBefore = 0;
  await until(async () => {
    for await (const { workflowId } of temporal.client.workflow.list({
      query: "WorkflowType = 'project' AND ExecutionStatus = 'Running'",
    }))
      notBefore = Object(await temporal.client.workflow.getHandle(workflowId).query("view")).state.notBefore;
    return notBefore > 0;
  });
  told.open();
  const { exitCode, output } = await client.ended;
  expect(exitCode, output).toBe(5);
  expect(output).toContain("lha run --fleet --budget");
  expect(Math.min(...times.slice(4))).toBeGreaterThanOrEqual(notBefore);
  const spent = readRecords(dir).reduce((sum, { cost_usd }) => sum + cost_usd, 0);
  expect(Math.round(spent)).toBe(times.length - 1);
  expect(spent).toBeGreaterThanOrEqual(9);
  expect(spent).toBeLessThan(9 + 4);
});

test("a run outlives its terminal, is attached to and paused, and goes on from git when Temporal has lost it", async () => {
  const { dir } = projectWithRemote({ features: 1 });
  const paused = gate();
  play(async (request) => {
    if (request.role === "reviewer") return APPROVE;
    if (request.turn > 0) return call(...SUBMIT);
    await paused;
    return { calls: build(featureOf(request)) };
  });
  const first = run(dir, "--budget", "7");
  await first.says("F001 is at work on");
  first.signal("SIGHUP");
  expect(await first.ended).toMatchObject({ exitCode: 143 });
  const { stdout } = await lha(dir, ["status"], clientEnv());
  expect(stdout).toMatch(/:\d+ F001 is at work.*:\d+ has no job/s);
  expect(stdout).not.toContain("stopped");
  const ui = start(dir, ["ui", "--port", "0"], clientEnv());
  await ui.says("token=");
  expect(await (await fetch(ui.output().split("?")[0])).text()).toMatch(/:\d+ F001 is at work/);
  await kill(ui);
  expect(await run(dir, "--budget", "3").ended).toMatchObject({
    exitCode: 2,
    output: expect.stringContaining("--budget is 7"),
  });

  const second = run(dir);
  await second.says("Attached");
  second.signal("SIGINT");
  await second.says("Pausing");
  paused.open();
  expect(await second.ended).toMatchObject({ exitCode: 130 });
  expect([outcomesOf(dir), model.requests.length]).toEqual([["interrupted"], 1]);
  expect((await lha(dir, ["trace", "F001"])).stdout).toContain("set_check");

  await temporal.restart({ forget: true });
  const { exitCode, output } = await run(dir).ended;
  expect(exitCode, output).toBe(0);
  expect([outcomesOf(dir), model.requests.length]).toEqual([["passed"], 3]);
});

test("what a fleet cannot work with is refused before it starts", async () => {
  const refusal = async (dir: string, ...flags: string[]) => {
    const { exitCode, output } = await run(dir, ...flags).ended;
    return exitCode === 2 && output;
  };
  const { dir } = projectWithRemote({ features: 1 });
  expect(await refusal(dir, "--remote", "upstream")).toContain("none called upstream");
  expect(await refusal(dir, "--agent", "codex")).toContain("LHA_AGENT on the workers");

  const newer = scratch();
  for (const folder of ["bin", "dist", "templates"])
    cpSync(packagePath(folder), join(newer, folder), { recursive: true });
  symlinkSync(packagePath("node_modules"), join(newer, "node_modules"));
  const manifest = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
  writeFiles(newer, { "package.json": JSON.stringify({ ...manifest, version: "99.0.0" }) });
  const { output } = await start(dir, ["run", "--fleet"], clientEnv(), join(newer, "bin/lha.js")).ended;
  expect(output).toContain(`this is lha 99.0.0, and workers of another version refuse its work`);

  commitAll(dir, "Not pushed");
  expect(await refusal(dir)).toContain("git push origin main");
});

test("with no address, one command starts a server and a worker, and leaves neither running", async () => {
  const { dir } = projectWithRemote({ features: 1 });
  play(buildAtOnce);
  const { exitCode, output } = await start(dir, ["run", "--fleet"], scratchEnv(model.env)).ended;
  expect(exitCode, output).toBe(0);
  expect(passesOf(dir)).toEqual([true]);
  const [, pid, address] = /:(\d+) is ready .* on (\S+)/.exec(readText(dir, ".lha/local/fleet.log")) ?? [];
  await until(
    () =>
      !listProcesses().some(
        ({ pid: other, command }) => other === Number(pid) || command.includes(`--port ${address.split(":")[1]}`),
      ),
  );
});
