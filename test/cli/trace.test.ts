import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { type Lock, tryLock } from "../../src/platform/lock.ts";
import { FILES } from "../../src/project/layout.ts";
import { traceFile } from "../../src/trace/read.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { lha } from "../support/lha.ts";
import { scratch, scratchEnv } from "../support/scratch.ts";
import { HOSTILE, KEY, result, sessionBodies, stamped, traceText, writeTrace } from "../views/events.ts";

const [OLD, NEW] = ["20260301-220000000-aaaa", "20260301-230000000-bbbb"];

function project(traces = { [OLD]: sessionBodies("F002", "Rename a room"), [NEW]: sessionBodies() }) {
  const dir = scratch({ [FILES.plan]: "[]", "src/app.js": "" });
  for (const [session, bodies] of Object.entries(traces)) writeTrace(dir, session, bodies);
  return dir;
}

test("shows the last session's steps, with subagents gathered and the reviewer inside the gate", async () => {
  const { stdout, stderr, exitCode } = await lha(join(project(), "src"), ["trace"]);
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: "" });
  expect(stdout).toContain(
    [
      "step 1 at 4s · took 900ms · 3.3k in (3.0k cached), 50 out · $0.0200",
      "  I will start with: Send a message",
      "  → bash",
      "      command: npm test # Send a message",
      "  ← bash failed 1.0s",
      "      exit 1: Send a message",
    ].join("\n"),
  );
  expect(stdout.match(/^.*(step \d|rule \d|gate$)/gm)).toEqual([
    "step 1",
    "step 2",
    "  │ explorer-1: step 3",
    "  │ explorer-1: step 5",
    "  │ explorer-2: step 4",
    "step 6",
    "  │ gate",
    "  │ ✓ rule 2",
    "  │   │ reviewer-1: step 7",
  ]);
  expect(stdout).toMatch(/passed 7 steps · .* · \$0\.14 · commit ccccccc\nF001 landed$/);
});

test("a session is named by a feature, or by the start or end of its id, and --list shows them all", async () => {
  const dir = project();
  for (const name of ["f002", "20260301-22", "aaaa"])
    expect((await lhaInProcess(dir, ["trace", name])).stdout).toMatch(/^F002 Rename/);
  expect((await lhaInProcess(dir, ["trace", "--list"])).stdout.split("\n")).toEqual([
    `${OLD}  passed       $0.14  F002 Rename a room`,
    `${NEW}  passed       $0.14  F001 Send a message`,
  ]);
});

test("a long result keeps its start and end, and --full all of it", async () => {
  const output = Array.from({ length: 100 }, (_, line) => `line ${line}`).join("\n");
  const dir = project({ [NEW]: [result("main", 1, "bash", output)] });
  expect((await lhaInProcess(dir, ["trace"])).stdout).toMatch(/line 7\n +… 88 more lines.*\n +line 96/);
  expect((await lhaInProcess(dir, ["trace", "--full"])).stdout).toContain("line 50");
});

test("--step shows what the model was sent, and nothing later", async () => {
  const dir = project();
  const { stdout } = await lhaInProcess(dir, ["trace", "--step", "2"]);
  expect(stdout).toMatch(
    /bash: Runs a command.*You are the coder.*Build this.*\[call call-1\].*\[error call-1\]\nexit 1/s,
  );
  expect(stdout).not.toContain("wait_for_subagents");
  const request = JSON.parse((await lhaInProcess(dir, ["trace", "--step", "2", "--json"])).stdout);
  expect(request.messages.map(({ role }: { role: string }) => role)).toEqual(["user", "assistant", "user"]);
});

test("--json gives the events as they happened", async () => {
  const { stdout } = await lhaInProcess(project(), ["trace", "--json"]);
  expect(stdout.split("\n").map((line) => JSON.parse(line))).toEqual(stamped(NEW, sessionBodies()));
});

test.each([[[]], [["--json"]], [["--step", "2"]]])("%j shows no secret and no control character", async (args) => {
  const dir = project({ [NEW]: sessionBodies("F001", `${KEY} hunter2222 ${HOSTILE}`) });
  const { stdout } = await lhaInProcess(dir, ["trace", ...args], scratchEnv({ DB_PASSWORD: "hunter2222" }));
  expect(stdout).toContain("[masked] [masked] <img");
  expect(stdout).not.toMatch(/sk-ant|hunter|(?!\n)[\p{Cc}\u202e]/u);
});

describe("--follow", () => {
  test("shows each event once as it arrives, a torn line when it is whole, and ends with the session", async () => {
    const dir = project({ [NEW]: sessionBodies().slice(0, 5) });
    const lock = (await tryLock(join(dir, FILES.lock))) as Lock;
    const rest = traceText(NEW, sessionBodies()).slice(traceText(NEW, sessionBodies().slice(0, 5)).length);
    const append = (text: string) => appendFileSync(traceFile(join(dir, FILES.traces), NEW), text);
    append(rest.slice(0, 30));
    const following = lha(dir, ["trace", "--follow", "--json"]);
    await Promise.race([once(following.stdout, "data"), following]);
    append(rest.slice(30));
    const { stdout, exitCode } = await following.finally(lock.release);
    expect(exitCode).toBe(0);
    expect(stdout.split("\n").map((line) => JSON.parse(line))).toEqual(stamped(NEW, sessionBodies()));
  });

  test("does not wait for a session that was killed", async () => {
    const { stdout, stderr } = await lhaInProcess(project({ [NEW]: sessionBodies().slice(0, 5) }), [
      "trace",
      "--follow",
    ]);
    expect(stdout).toContain("step 1");
    expect(stderr).toContain("No lha is running it");
  });
});

test.each([
  [["2026"], /"2026" fits 2 sessions/],
  [["../.."], /no trace of a session or feature/],
  [["--step", "8"], /has 7 steps, so there is no step 8/],
  [["--step", "0"], /Expected a whole number/],
])("%j is refused with its cause", async (args, cause) => {
  expect(await lhaInProcess(project(), ["trace", ...args])).toMatchObject({
    exitCode: 2,
    stdout: "",
    stderr: expect.stringMatching(cause),
  });
});

test("a fresh clone says why it has no traces", async () => {
  expect(await lhaInProcess(project({}), ["trace"])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("stay on the machine"),
  });
});
