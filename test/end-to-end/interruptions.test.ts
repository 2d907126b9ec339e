import { expect, test } from "vitest";
import { scripted, statusJson } from "../operations/support.ts";
import { build, feature, honest, makeProject, outcomesOf, passesOf } from "../support/cheap-project.ts";
import { lha } from "../support/lha.ts";
import { call } from "../support/stand-in.ts";

test("a second lha is refused; Ctrl-C, SIGTERM and an outage each keep the session, and no reply is paid for twice", async () => {
  const dir = makeProject({ features: 1 });
  let onRequest = async (_turn: number): Promise<object | undefined> => undefined;
  const { env, model } = await scripted(async (request) => {
    if (request.role === "reviewer") return honest(request);
    const reply = request.turn === 0 ? { calls: build("F001") } : call("submit", { summary: "Done." });
    return { ...reply, ...(await onRequest(request.turn)) };
  });

  const first = lha(dir, ["code"], env);
  onRequest = async () => {
    expect((await lha(dir, ["code"], env)).exitCode).toBe(6);
    const heard = new Promise((resolve) =>
      first.stderr.on("data", (text) => /Stopping/.test(text) && resolve(undefined)),
    );
    first.kill("SIGINT");
    await heard;
    return undefined;
  };
  expect((await first).exitCode).toBe(130);
  expect(outcomesOf(dir)).toEqual(["interrupted"]);

  const second = lha(dir, ["run"], env);
  onRequest = async () => {
    second.kill("SIGTERM");
    return { delayMs: 60_000 };
  };
  expect((await second).exitCode).toBe(143);

  onRequest = async () => ({ fault: "no_credit" });
  expect((await lha(dir, ["code", "--keep-going"], env)).exitCode).toBe(7);
  expect(await statusJson(dir)).toMatchObject({ features: [{ attempts: 0 }] });

  onRequest = async () => undefined;
  expect((await lha(dir, ["code"], env)).exitCode).toBe(0);
  expect(model.requests.filter(({ role, turn }) => role === "coder" && turn === 0)).toHaveLength(1);
  expect(outcomesOf(dir)).toEqual(["passed"]);
});

test("a session that dies again and again at one point is a failed attempt", async () => {
  const dir = makeProject({ features: 1 });
  let running: ReturnType<typeof lha>;
  const { env } = await scripted(() => {
    running.kill("SIGKILL");
    return { text: "Too late.", delayMs: 60_000 };
  });
  const ends = [];
  for (let start = 0; start < 6; start++) {
    running = lha(dir, ["code"], env);
    const { exitCode, signal } = await running;
    ends.push(signal ?? exitCode);
  }
  expect(ends).toEqual([...Array(5).fill("SIGKILL"), 1]);
  expect(outcomesOf(dir)).toEqual(["failed"]);
});

test("a run that meets a limit with features left exits with 1", async () => {
  const dir = makeProject({ features: 3 });
  const { run } = await scripted();
  expect((await run(dir, "run", "--max-sessions", "1")).exitCode).toBe(1);
  const timedOut = await run(dir, "run", "--max-minutes", "0.0001");
  expect([timedOut.exitCode, ...passesOf(dir)]).toEqual([1, true, false, false]);
  expect(timedOut.stderr).toContain("minutes");
});

test("an interrupted add goes on with the command that status gives", async () => {
  const dir = makeProject({ features: 1 });
  const { run, model } = await scripted(({ turn }) => {
    if (turn === 0) return call("add_features", { features: [feature(2)] });
    const finish = call("finish_setup", { spec: "A second item." });
    return model.requests.length === 2 ? { ...finish, fault: "no_credit" } : finish;
  });
  expect((await run(dir, "add")).exitCode).toBe(2);
  expect((await run(dir, "add", "one more item")).exitCode).toBe(7);
  expect((await run(dir, "status")).stdout).toMatch(/Resume it with: lha add$/m);
  expect((await run(dir, "add")).exitCode).toBe(0);
  expect(passesOf(dir)).toEqual([false, false]);
  expect(model.requests.map(({ turn }) => turn)).toEqual([0, 1, 1]);
});
