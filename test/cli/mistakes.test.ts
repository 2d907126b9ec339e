// Slips that once passed in silence, hung or did harm.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseHeaders } from "../../src/platform/access.ts";
import { makeProject } from "../support/cheap-project.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { scratchEnv } from "../support/scratch.ts";

test.each(["X Team: a", "X-Team=a"])("the custom header %j is refused before any request", async (line) => {
  const env = scratchEnv({ ANTHROPIC_CUSTOM_HEADERS: `X-One: 1\n${line}` });
  expect(await lhaInProcess(makeProject(), ["code"], env)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("ANTHROPIC_CUSTOM_HEADERS has a line that is no header"),
  });
});

test("headers may be parted as a .env file parts them", () => {
  expect(parseHeaders("A: 1\\nB: c:\\new\r\n\r\nC:3 ")).toEqual({ A: "1", B: "c:\\new", C: "3" });
});

test("settings for a misspelt role get a warning", async () => {
  const dir = makeProject({ features: 1, built: 1, config: { roles: { reviwer: { effort: "high" }, coder: {} } } });
  expect(await lhaInProcess(dir, ["code"])).toMatchObject({
    exitCode: 3,
    stderr: expect.stringContaining("has roles.reviwer, but there is no such role"),
  });
});

test("an export does not go among the checks", async () => {
  const dir = makeProject({ built: 1 });
  expect((await lhaInProcess(dir, ["export", "playwright", "--out", ".lha/checks"])).exitCode).toBe(2);
  expect(readdirSync(join(dir, ".lha/checks"))).toEqual(["F001.json"]);
});
