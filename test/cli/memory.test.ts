import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { leaseLite } from "../../src/memory/milvus/lite.ts";
import { readSettings } from "../../src/platform/settings.ts";
import { closeAll, contextOf, embeddingService, hosted, project, recordFiles, serve } from "../memory/support.ts";
import { lhaInProcess } from "../support/in-process.ts";
import { commitAll, lha, userGit } from "../support/lha.ts";
import { scratch, scratchEnv } from "../support/scratch.ts";

afterAll(closeAll);

const TOKENS = "Refresh tokens for a login session must be rotated on every use";

test("search finds a lesson by its meaning, from a subfolder", async () => {
  const dir = project("chat", { "src/app.js": "", ...recordFiles({ feature: "F001", lessons: [TOKENS] }) });
  const result = await lha(join(dir, "src"), ["memory", "search", "renewing expired credentials", "--json"]);
  expect(result).toMatchObject({ exitCode: 0, stderr: "" });
  expect(JSON.parse(result.stdout)).toMatchObject({
    engine: "milvus",
    hits: [{ kind: "lesson", project: "chat", feature: "F001", text: TOKENS }],
  });
});

test("what is added and forgotten is committed, and outlives the index", async () => {
  const env = scratchEnv({ ...(await embeddingService()).env, SHOP_TOKEN: "hunter2-hunter2" });
  const dir = project("chat", { ...hosted("words"), ...recordFiles({ lessons: [TOKENS] }) });
  commitAll(dir);
  const lease = await leaseLite(contextOf(readSettings(env, dir)));
  onTestFinished(lease.release);
  const memory = async (...args: string[]) => (await lhaInProcess(dir, ["memory", ...args], env)).stdout;

  expect(await memory("add", "Staging tokens look like hunter2-hunter2", "--feature", "F001")).toMatch(/^Remembered/);
  const [, id] = /^(\w{12}) {2}lesson\n {4}Refresh/m.exec(await memory("search", "tokens")) ?? [];
  expect(await memory("forget", id)).toBe(`Forgot ${id}: ${TOKENS}`);
  expect(userGit(dir, "status", "--porcelain")).toBe("");
  expect(userGit(dir, "log", "--patch")).not.toContain("hunter2");

  rmSync(env.XDG_DATA_HOME, { recursive: true, maxRetries: 5 });
  expect(await memory("reindex")).toMatch(/^Indexed 2 entries in Milvus Lite 3\.2\.2 with words/);
  expect(JSON.parse(await memory("search", "tokens", "--json")).hits).toMatchObject([
    { kind: "note", feature: "F001", text: "Staging tokens look like [masked]" },
  ]);
});

test("with no Python, no hub and no git, notes work as text and each command gives the fix", async () => {
  const hub = await serve((_, response) => response.writeHead(503).end());
  const env = scratchEnv({ PATH: scratch(), XDG_CACHE_HOME: scratch(), HF_ENDPOINT: hub });
  const dir = project("chat", {});
  const added = await lhaInProcess(dir, ["memory", "add", "Prices are \u001b[2Jinteger cents"], env);
  expect(added).toMatchObject({
    exitCode: 0,
    stderr: expect.stringMatching(/text search.*Python 3\.10.*HTTP 503.*Install Python.*HF_ENDPOINT/),
  });
  const { engine, hits } = JSON.parse((await lhaInProcess(dir, ["memory", "search", "price", "--json"], env)).stdout);
  expect([engine, hits[0].text]).toEqual(["text", "Prices are [2Jinteger cents"]);
  expect(await lhaInProcess(dir, ["memory", "reindex"], env)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("Python"),
  });
  const unknown = await lhaInProcess(dir, ["memory", "forget", hits[0].id, "0123456789ab"], env);
  expect(unknown).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('no entry with the id "0123456789ab"'),
  });
  await lhaInProcess(dir, ["memory", "forget", hits[0].id], env);
  expect(JSON.parse(readFileSync(join(dir, ".lha/memory.json"), "utf8"))).toMatchObject({ format: 1, notes: [] });
});

test.each([
  [["search", " "], {}, "the query is empty"],
  [["add", "x".repeat(2001)], {}, "the limit is 2000"],
  [["add", "x", "--feature", "F999"], {}, "no feature F999"],
  [["add", "x"], { ".lha/memory.json": '{"format": 2}' }, "Upgrade lha"],
])("bad input %# changes nothing", async (args, files, message) => {
  const dir = project("chat", files);
  const result = await lhaInProcess(dir, ["memory", ...args]);
  expect(result).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringContaining(message) });
  expect(existsSync(join(dir, ".lha"))).toBe(Object.keys(files).length > 0);
});
