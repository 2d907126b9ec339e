import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import type { Checkout } from "../../src/workspace/checkout.ts";
import { assertSandbox } from "../../src/workspace/confine/confiner.ts";
import { scratch, scratchSettings } from "../support/scratch.ts";
import { MODES, PATIENCE, sh, sleeper, workspaceOf } from "./fixture.ts";

describe.each(MODES)("with LHA_SANDBOX=%s", (mode) => {
  const open = (env = {}) => workspaceOf({}, { env: { LHA_SANDBOX: mode, ...env } });
  let work: Checkout;
  beforeAll(async () => {
    ({ work } = await open());
  });

  test("a command gives its exit code and both streams in order, and finds no input", async () => {
    const result = await sh(work, "echo one; echo two >&2; echo 三 > /dev/stderr; cat; printf end; exit 3");
    expect(result).toEqual({ exitCode: 3, output: "one\ntwo\n三\nend", timedOut: false });
  });

  test("a command may be longer than an argument can be, and only the end of a flood is kept", async () => {
    expect((await sh(work, `wc -c <<'END'\n${"x".repeat(199_999)}\nEND`)).output.trim()).toBe("200000");
    const { output } = await sh(work, "yes | head -c 12000000; echo last");
    expect(output.length).toBeLessThanOrEqual(5e6);
    expect(output.endsWith("y\nlast\n")).toBe(true);
  });

  test("background jobs end with the command, even one that ignores SIGTERM", async () => {
    const { command, count } = sleeper();
    expect((await sh(work, `trap '' TERM; nohup ${command} & sleep 0.05`)).exitCode).toBe(0);
    await expect.poll(count, PATIENCE).toBe(0);
  });

  test("a time limit and an abort kill the command", async () => {
    const { command, count } = sleeper();
    expect(await work.sandbox.run(command, { timeoutMs: 50 })).toEqual({
      exitCode: undefined,
      output: "",
      timedOut: true,
    });

    const stop = new AbortController();
    const running = work.sandbox.run(command, { timeoutMs: 1e12, signal: stop.signal });
    await expect.poll(count, PATIENCE).toBe(1);
    stop.abort(new Error("enough"));
    await expect(running).rejects.toThrow("enough");
    await expect.poll(count, PATIENCE).toBe(0);
  });

  test("a command that signals or freezes its own process group still ends", async () => {
    expect(await sh(work, "trap '' TERM; echo kept; kill 0")).toMatchObject({ exitCode: 0, output: "kept\n" });
    expect((await work.sandbox.run("kill -STOP 0", { timeoutMs: 200 })).timedOut).toBe(true);
  });

  test("only known variables get in, and mirrors lose their login", async () => {
    const { work } = await open({
      ANTHROPIC_API_KEY: "dummy-model-key",
      DATABASE_URL: "postgres://app:dummy-password@db.example/app",
      npm_config__authToken: "dummy-npm-token",
      PIP_INDEX_URL: "https://me:dummy-pip-token@pip.example/simple",
      HTTPS_PROXY: "http://proxy.example:3128",
    });
    const { output } = await work.sandbox.run("env", { timeoutMs: 60_000, env: { GIVEN: "it's $HOME" } });
    expect(output).not.toContain("dummy");
    expect(output.split("\n")).toEqual(
      expect.arrayContaining([
        "PIP_INDEX_URL=https://pip.example/simple",
        "HTTPS_PROXY=http://proxy.example:3128",
        "GIVEN=it's $HOME",
        `HOME=${work.sandbox.area.home}`,
      ]),
    );
  });

  test("temporary files and the scratch folder last from one command to the next", async () => {
    await sh(work, `echo kept > $TMPDIR/note; touch ${work.sandbox.scratch}/made`);
    expect((await sh(work, "cat $TMPDIR/note")).output).toBe("kept\n");
    expect(existsSync(join(work.sandbox.scratch, "made"))).toBe(true);
  });
});

test("without a working bubblewrap lha refuses, and names the fix and the way out", async () => {
  const missing = assertSandbox(scratchSettings({ PATH: scratch() }));
  await expect(missing).rejects.toMatchObject({
    exitCode: 2,
    hint: expect.stringMatching(/install bubblewrap.*LHA_SANDBOX=off/s),
  });

  const folder = scratch({ bwrap: "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n" });
  chmodSync(join(folder, "bwrap"), 0o755);
  await expect(assertSandbox(scratchSettings({ PATH: folder }))).rejects.toMatchObject({
    message: expect.stringContaining("uid map: Permission denied"),
    hint: expect.stringMatching(/apparmor_restrict_unprivileged_userns=0.*LHA_SANDBOX=off/s),
  });
  await expect(assertSandbox(scratchSettings({ PATH: folder, LHA_SANDBOX: "off" }))).resolves.toBeUndefined();
});
