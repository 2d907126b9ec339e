import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterEach, expect, test, vi } from "vitest";
import { probeMilvus } from "../../../src/memory/probe.ts";
import { readSettings, type Settings } from "../../../src/platform/settings.ts";
import { scratch, scratchEnv, scratchSettings } from "../../support/scratch.ts";
import { closeAll, embeddingService, hosted, isRunning, liteEndpoint, open, project, recordFiles } from "../support.ts";

afterEach(closeAll);

const probe = (settings: Settings) => probeMilvus(settings, () => {});
const ended = (pid: number) => vi.waitFor(() => expect(isRunning(pid)).toBe(false), 60_000);

/** A process that holds a lease until it is killed. */
async function holder(env: NodeJS.ProcessEnv) {
  const script = `
    import { leaseLite } from "./src/memory/milvus/lite.ts";
    import { readSettings } from "./src/platform/settings.ts";
    const settings = readSettings(process.env, ${JSON.stringify(scratch())});
    console.log((await leaseLite({ settings, notify() {}, signal: new AbortController().signal })).address);
    process.stdin.resume();`;
  const child = execa(process.execPath, ["--import=tsx", "--input-type=module", "--eval", script], {
    env,
    reject: false,
  });
  const address = String(await once(child.stdout, "data")).trim();
  return { address, kill: () => child.kill("SIGKILL") && child };
}

test("processes share one server, which wants its token, outlives its starter and ends with the last of them", async () => {
  const env = scratchEnv();
  const settings = readSettings(env, scratch());
  const starters = await Promise.all([holder(env), holder(env)]);
  const last = await holder(env);
  const { pid, port } = liteEndpoint(settings);
  expect([...starters, last].map(({ address }) => address)).toEqual(new Array(3).fill(`127.0.0.1:${port}`));

  await Promise.all(starters.map(({ kill }) => kill()));
  expect(await probe(settings)).toMatch(/^Milvus Lite 3\.2\.2: wrote an entry/);
  expect(liteEndpoint(settings).pid).toBe(pid);
  await expect(probe({ ...settings, milvus: { address: last.address, token: "wrong" } })).rejects.toMatchObject({
    message: expect.stringContaining("UNAUTHENTICATED"),
    hint: expect.stringContaining("MILVUS_TOKEN"),
  });

  await last.kill();
  await ended(pid);
});

test("an index with damaged files is rebuilt", async () => {
  const settings = scratchSettings((await embeddingService()).env);
  const dir = project("shop", { ...hosted("words"), ...recordFiles({ lessons: ["Keep prices as integer cents"] }) });
  const before = open(dir, settings);
  await before.memory.sync();
  const { pid } = liteEndpoint(settings);
  await before.memory.close();
  await ended(pid);
  const db = join(settings.dirs.data, "milvus/db");
  const files = readdirSync(db, { recursive: true, encoding: "utf8" }).filter((file) => /\.(parquet|json)$/.test(file));
  for (const file of files) writeFileSync(join(db, file), "");

  const { memory, warnings } = open(dir, settings);
  expect(await memory.recall("prices", 3)).toMatchObject({ engine: "milvus", hits: [{ kind: "lesson" }] });
  expect(warnings).toEqual([expect.stringMatching(/damaged|set up again/)]);
});
