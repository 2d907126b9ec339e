// Every load here is small, and bounded whether or not its limit holds.
import { describe, expect, test } from "vitest";
import type { ResourceLimits } from "../../src/workspace/confinement.ts";
import { bind, scopes } from "../../src/workspace/limits/kernel.ts";
import { askPs, familyOf, usageOf } from "../../src/workspace/limits/processes.ts";
import { appOf, MODES, PATIENCE, server, sh, sleeper, workspaceOf } from "./fixture.ts";

const hold = (mb: number) => `node -e 'const held = Buffer.alloc(${mb}e6, 1); setTimeout(() => held, 30_000)'`;
const fill = (path: string, mb: number) => `head -c ${mb * 2 ** 20} /dev/urandom > ${path}`;
const ended = (name: string) => ({
  exitCode: undefined,
  timedOut: false,
  exceeded: expect.stringContaining(`limits.${name}`),
});
const open = (limits: ResourceLimits, env = {}) => workspaceOf({}, { env, confinement: { limits } });

describe.each(MODES)("with LHA_SANDBOX=%s", (mode) => {
  test("memory and processes count over all that a command starts, and its neighbour goes on", async () => {
    const { work } = await open({ memory_mb: 150, processes: 40 }, { LHA_SANDBOX: mode });
    const { command, count } = sleeper();
    const results = await Promise.all([
      sh(work, `(${hold(80)} &); ${hold(80)}`),
      sh(work, `for n in {1..50}; do ${command} & done; wait`),
      sh(work, "for n in {1..10}; do sleep 1 & done; wait"),
    ]);
    expect(results).toMatchObject([ended("memory_mb"), ended("processes"), { exitCode: 0, exceeded: undefined }]);
    await expect.poll(count, PATIENCE).toBe(0);
  });
});

test.runIf(process.platform === "linux")(
  "what processes share counts once, and files in memory count too",
  async () => {
    const { work } = await open({ memory_mb: 60 });
    const forks = "held=$(head -c 10000000 /dev/zero | tr '\\0' a); for n in {1..10}; do (sleep 1; :) & done; wait";
    expect(await sh(work, forks)).toMatchObject({ exitCode: 0 });
    expect(await sh(work, "head -c 80000000 /dev/zero > /dev/shm/held; sleep 30")).toMatchObject(ended("memory_mb"));
  },
);

test("the disk's limit adds up over commands, however quick, and leaves room to clear up", async () => {
  const { work } = await open({ disk_mb: 20 });
  expect((await sh(work, fill("one", 12))).exitCode).toBe(0);
  expect(await sh(work, `${fill("$TMPDIR/two", 14)}; sleep 40`)).toMatchObject(ended("disk_mb"));
  expect((await sh(work, "ls")).exitCode).toBe(0);
  expect(await sh(work, fill("three", 8))).toMatchObject(ended("disk_mb"));
  expect((await sh(work, "rm one three $TMPDIR/two")).exitCode).toBe(0);
  expect((await sh(work, fill("one", 12))).exitCode).toBe(0);
  const { output } = await sh(work, `${fill("huge", 50)} 2> /dev/null; wc -c < huge`);
  expect(Number(/\d+\s*$/.exec(output)?.[0] ?? 0)).toBeLessThanOrEqual(40 * 2 ** 20);
});

test("a build, a start, a running app and a test command that pass a limit say so", async () => {
  const { work } = await open({ memory_mb: 100, disk_mb: 8 });
  const failure = (name: string) => ({
    ok: false,
    reason: expect.stringMatching(new RegExp(`passed a limit.*limits.${name}`, "s")),
  });
  expect(await appOf(work, { start: hold(150) }).start()).toEqual(failure("memory_mb"));

  const app = appOf(work, { start: server('(globalThis.held = q.url === "/grow" && Buffer.alloc(150e6, 1), "")') });
  expect(await app.start()).toEqual({ ok: true });
  await fetch(`${app.url}/grow`).catch(() => {});
  await expect.poll(() => app.running, PATIENCE).toBe(false);
  expect(app.logs(1000)).toContain("more than 100 MB of memory");
  expect((await app.test(hold(150), { timeoutMs: 60_000 })).output).toContain("limits.memory_mb");
  expect(await appOf(work, { build: `${fill("big", 15)}; sleep 40`, start: server() }).start()).toEqual(
    failure("disk_mb"),
  );
});

test("`ps`, which is all that macOS has, finds a process and its memory", async () => {
  const usage = usageOf(familyOf(process.pid, await askPs()), 0);
  expect(usage.memoryKb).toBeGreaterThan(10_000);
  expect(usage.processes).toBeGreaterThan(0);
});

test("cgroups are asked for above the limits, and are not believed without a trial", async () => {
  const wrapper = scopes(["systemd-run"], {})({ memory_mb: 1000, processes: 100 }).join(" ");
  expect(wrapper).toMatch(/systemd-run .*--scope.*MemoryHigh=1314M.*MemoryMax=2064M.*TasksMax=210 /);
  expect(scopes(["systemd-run"], {})({ disk_mb: 5 })).toEqual([]);
  expect([await bind(() => ["/usr/bin/env"], process.env), await bind(() => ["/nonexistent"], process.env)]).toEqual([
    false,
    false,
  ]);
});
