import { join } from "node:path";
import { expect, test } from "vitest";
import { commitAll, lha, userGit } from "../support/lha.ts";
import { playwrightVerdicts } from "../support/playwright.ts";
import { outcomesOf, statusJson } from "../support/project.ts";
import { scratch, scratchEnv } from "../support/scratch.ts";

test("the recorded build passes the real gate, with no key, in a repository of its own", async () => {
  const outer = scratch({ "lha-demo/taken.txt": "" });
  const before = commitAll(outer);
  const { exitCode, stdout, stderr } = await lha(outer, ["demo"], scratchEnv({ ANTHROPIC_API_KEY: undefined }));
  expect(exitCode, stderr).toBe(0);
  expect(stderr).toContain("recorded");
  expect(stderr).not.toContain("degraded");
  expect(stdout).toContain("bash init.sh");

  const dir = join(outer, "lha-demo-2");
  expect(await statusJson(dir)).toMatchObject({ total: 5, passing: 5 });
  expect(outcomesOf(dir)).toEqual(["done", ...Array(5).fill("passed")]);
  expect(userGit(outer, "rev-parse", "HEAD")).toBe(before);

  // The export is tried here, since this build is too slow to make twice.
  expect(await playwrightVerdicts(dir)).toEqual({
    F001: "pass",
    F002: "pass",
    F003: "pass",
    F004: "pass",
    F005: "pass",
  });
}, 900_000);

test("a folder that is not empty is refused", async () => {
  const { exitCode, stderr } = await lha(scratch({ "mine/notes.txt": "" }), ["demo", "mine"]);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining("not empty")]);
});
