import { rmSync } from "node:fs";
import { join } from "node:path";
import { MilvusClient } from "@zilliz/milvus2-sdk-node";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { forgetting } from "../../src/memory/curated.ts";
import { advice } from "../../src/memory/entries.ts";
import { memoryWarning } from "../../src/memory/health.ts";
import { Keywords } from "../../src/memory/keywords.ts";
import { type Lease, leaseLite } from "../../src/memory/milvus/lite.ts";
import type { Settings } from "../../src/platform/settings.ts";
import { readRecords } from "../../src/project/records.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { scratch, scratchSettings, writeFiles } from "../support/scratch.ts";
import {
  closeAll,
  configFile,
  contextOf,
  embeddingService,
  hosted,
  liteEndpoint,
  open,
  project,
  recordFiles,
} from "./support.ts";

const CENTS = "Keep prices as integer cents";
const WAL = "Open SQLite in WAL mode";

let service: Awaited<ReturnType<typeof embeddingService>>;
let settings: Settings;
let lease: Lease;

beforeAll(async () => {
  service = await embeddingService();
  settings = scratchSettings(service.env);
  lease = await leaseLite(contextOf(settings));
});
beforeEach(() => void Object.assign(service, { status: 200, embedded: [] }));
afterAll(async () => {
  await closeAll();
  lease.release();
});

const warningOf = (dir: string) => memoryWarning(dir, settings, readRecords(dir));
const forget = (dir: string, text: string) => writeFiles(dir, forgetting(dir, [advice("lesson", text).id]).changes);

describe("with the default model", () => {
  const TOKENS = "Refresh tokens for a login session must be rotated on every use";
  const CHINESE = "执行数据库迁移之前必须先备份";
  const PARAPHRASES = ["Run migrations before starting the server", "Run migrations before launching the server"];
  let recall: ReturnType<typeof open>;
  beforeAll(() => {
    const lessons = [TOKENS, CHINESE, "图片上传前先压缩", "parse_config raises on unknown keys", CENTS, ...PARAPHRASES];
    const dir = project("chat", recordFiles({ feature: "F001", lessons }));
    commitAll(dir, "Start");
    recall = open(dir, settings);
  });

  test("finds a lesson by its meaning", async () => {
    const { engine, hits } = await recall.memory.recall("renewing expired credentials", 3);
    expect(engine).toBe("milvus");
    expect(hits).toMatchObject([{ kind: "lesson", project: "chat", feature: "F001", text: TOKENS, foreign: false }]);
    expect(recall.warnings).toEqual([]);
  });

  test("finds identifiers in any spelling, and Chinese", async () => {
    expect(await recall.texts("parseConfig")).toEqual(["parse_config raises on unknown keys"]);
    expect(await recall.texts("怎么备份数据库")).toEqual([CHINESE]);
  });

  test.each(["banana bread recipe", "明天天气怎么样", "", '" or owner != "', "\ud800"])(
    "gives nothing for %j",
    async (query) => {
      expect(await recall.memory.recall(query, 3)).toEqual({ engine: "milvus", hits: [] });
    },
  );

  test("a commit with next to no message is not near to everything", async () => {
    expect(await recall.texts("money")).not.toContain("Start");
  });

  test("merges lessons that differ in their words, and looks them up as one", async () => {
    const { hits } = await recall.memory.recall("when to run migrations", 5);
    expect(hits.filter(({ text }) => PARAPHRASES.includes(text))).toHaveLength(1);
    const merged = await recall.memory.lookUp([hits[0].id]);
    expect(merged.map(({ text }) => text).sort()).toEqual(PARAPHRASES.toSorted());
  });
});

test("a lesson that has an error's words, and not its meaning, is found but not offered unasked", async () => {
  const error = "TypeError: Cannot read properties of undefined";
  const lesson = `When the copy button fails with "${error}": the clipboard needs a secure context and a gesture`;
  const config = configFile({ embedder: { type: "openai", model: "far", floor: 0.9 } });
  const { memory, texts } = open(project("shop", { ...config, ...recordFiles({ lessons: [lesson] }) }), settings);
  expect([await texts(error), await memory.lessonFor(error)]).toEqual([[lesson], undefined]);
});

describe("catching up", () => {
  test("no search has more than the ten vectors that Zilliz Cloud takes", async () => {
    const search = vi.spyOn(MilvusClient.prototype, "search");
    onTestFinished(() => search.mockRestore());
    const lessons = Array.from({ length: 25 }, (_, at) => `Module m${at} keeps its own state`);
    await open(project("shop", { ...hosted("many"), ...recordFiles({ lessons }) }), settings).memory.sync();
    expect(Math.max(...search.mock.calls.map(([request]) => Object(request).data.length))).toBe(10);
  });

  test("embeds only what is new, also in a shallow clone under another name", async () => {
    const dir = project("shop", { ...hosted("clone"), ...recordFiles({ lessons: [CENTS] }) });
    commitAll(dir, "Start");
    await open(dir, settings).memory.sync();
    writeFiles(dir, recordFiles({ lessons: [WAL] }));
    commitAll(dir, "Tune the database");
    const clone = join(scratch(), "elsewhere");
    userGit(dir, "clone", "--quiet", "--depth=1", `file://${dir}`, clone);
    expect(warningOf(clone)).toMatch(/behind by 2 sessions/);

    service.embedded = [];
    const { memory } = open(clone, settings);
    await memory.sync();
    expect(service.embedded).toEqual([WAL, "Tune the database"]);
    expect(warningOf(clone)).toBeUndefined();
    expect((await memory.recall("prices in cents", 5)).hits).toMatchObject([{ project: "elsewhere", foreign: false }]);
    expect([...service.keys]).toEqual(["Bearer embedding-key-for-tests"]);
  });

  test("a row whose terms were made in another way is indexed again", async () => {
    const dir = project("shop", { ...hosted("terms"), ...recordFiles({ lessons: [CENTS] }) });
    const otherTerms = vi.spyOn(Keywords.prototype, "termsOf").mockReturnValue(["prices"]);
    await open(dir, settings).memory.sync();
    otherTerms.mockRestore();
    service.embedded = [];
    await open(dir, settings).memory.sync();
    expect(service.embedded).toEqual([CENTS]);
  });

  test("a clone that is behind neither removes nor recalls newer work", async () => {
    const first = { ...hosted("behind"), ...recordFiles({ lessons: [CENTS] }) };
    const ahead = open(project("shop", { ...first, ...recordFiles({ lessons: [WAL] }) }), settings);
    await ahead.memory.sync();
    expect(await open(project("shop", first), settings).texts("SQLite WAL")).toEqual([]);
    expect(await ahead.texts("SQLite WAL")).toEqual([WAL]);
  });

  test("a record that is taken back leaves the index", async () => {
    const [first, second] = [recordFiles({ lessons: [CENTS] }), recordFiles({ lessons: [WAL] })];
    const dir = project("shop", { ...hosted("reset"), ...first, ...second });
    const { memory } = open(dir, settings);
    await memory.sync();
    rmSync(join(dir, Object.keys(second)[0]));
    await memory.sync();
    const other = open(project("blog", hosted("reset")), settings);
    expect([await other.texts("SQLite WAL"), await other.texts("prices")]).toEqual([[], [CENTS]]);
  });

  test("falls back to text during an outage, says so once, and indexes the backlog afterwards", async () => {
    const dir = project("shop", { ...hosted("outage"), ...recordFiles({ lessons: [CENTS, "价格要用整数保存"] }) });
    const { memory, warnings, texts } = open(dir, settings);
    service.status = 401;
    expect(await memory.recall("price", 3)).toMatchObject({ engine: "text", hits: [{ text: CENTS }] });
    expect(await texts("保存价格")).toEqual(["价格要用整数保存"]);
    await memory.sync();
    expect(warnings).toEqual([expect.stringMatching(/degraded to text search.*HTTP 401.*LHA_EMBEDDING_KEY/)]);
    expect(warningOf(dir)).toBe(warnings[0]);

    service.status = 200;
    await memory.sync();
    expect(await memory.recall("price", 3)).toMatchObject({ engine: "milvus", hits: [{ text: CENTS }] });
    expect(warningOf(dir)).toBeUndefined();
  });

  test("starts anew after a change of model, and what is forgotten leaves the old index too", async () => {
    const dir = project("shop", { ...hosted("old"), ...recordFiles({ lessons: [CENTS, WAL] }) });
    const { memory, texts } = open(dir, settings);
    await memory.sync();
    writeFiles(dir, hosted("new"));
    forget(dir, WAL);
    expect(warningOf(dir)).toMatch(/behind/);
    expect(await texts("prices")).toEqual([CENTS]);
    const other = open(project("blog", hosted("old")), settings);
    expect([await other.texts("SQLite WAL"), await other.texts("prices")]).toEqual([[], [CENTS]]);
  });

  test("a broken file is a warning, not a failure", async () => {
    const { memory, warnings } = open(project("shop", { ...hosted("broken"), ".lha/memory.json": "{" }), settings);
    expect(await memory.recall("prices", 3)).toEqual({ engine: "text", hits: [] });
    expect(warnings).toEqual([expect.stringContaining(".lha/memory.json:1")]);
  });
});

describe("sharing", () => {
  test("lessons reach another project with their origin, and history does not, even under one folder name", async () => {
    const records = recordFiles({ lessons: [CENTS], summary: "Showed prices in the cart" });
    await open(project("app", { ...hosted("share"), ...records }), settings).memory.sync();
    const dir = project("app", { ...hosted("share"), ...recordFiles({ lessons: [WAL] }) });
    const { memory, texts } = open(dir, settings);
    const { hits } = await memory.recall("prices", 5);
    expect(hits).toMatchObject([{ text: CENTS, project: "app", foreign: true }]);
    expect(await memory.lookUp([hits[0].id])).toEqual(hits);
    forget(dir, CENTS);
    expect(await texts("prices")).toEqual([]);
    expect(await open(project("blog", hosted("share")), settings).texts("prices")).toEqual([CENTS]);
  });

  test("share: false takes nothing, and takes back what was given", async () => {
    const dir = project("secret", { ...hosted("private"), ...recordFiles({ lessons: [CENTS] }) });
    const secret = open(dir, settings);
    const other = open(project("blog", { ...hosted("private"), ...recordFiles({ lessons: [WAL] }) }), settings);
    await secret.memory.sync();
    expect(await other.texts("prices")).toEqual([CENTS]);
    writeFiles(dir, hosted("private", { share: false }));
    expect([await secret.texts("SQLite WAL"), await secret.texts("prices")]).toEqual([[], [CENTS]]);
    expect(await other.texts("prices")).toEqual([]);
  });
});

test("secrets reach neither the embedder nor a hit", async () => {
  const lessons = ["The payment key is embedding-key-for-tests"];
  const { texts } = open(project("shop", { ...hosted("secrets"), ...recordFiles({ lessons }) }), settings);
  expect(await texts("payment key embedding-key-for-tests")).toEqual(["The payment key is [masked]"]);
  expect(service.embedded.join()).not.toContain("for-tests");
});

test("Milvus's own TextEmbedding function can do the embedding", async () => {
  const config = configFile({ embedder: { type: "milvus", model: "words", dimensions: 256 } });
  const { memory } = open(project("shop", { ...config, ...recordFiles({ lessons: [CENTS, WAL] }) }), settings);
  expect(await memory.recall("prices", 3)).toMatchObject({ engine: "milvus", hits: [{ text: CENTS }] });
  expect(service.embedded).toEqual(expect.arrayContaining([CENTS, WAL, "prices"]));
});

test("two writers at once lose nothing", async () => {
  const names = ["alpha", "beta"];
  const dirs = names.map((name) => {
    const lessons = Array.from({ length: 40 }, (_, at) => `${name} needs setting${at}`);
    return project(name, { ...hosted("writers"), ...recordFiles({ lessons }) });
  });
  const writers = dirs.map((dir) => open(dir, settings));
  await Promise.all(writers.map(({ memory }) => memory.sync()));
  expect(writers.flatMap(({ warnings }) => warnings)).toEqual([]);
  expect(service.embedded.filter((text) => text.includes("needs"))).toHaveLength(80);
  service.embedded = [];
  await Promise.all(dirs.map((dir) => open(dir, settings).memory.sync()));
  expect(service.embedded).toEqual([]);
});

describe("while a session runs", () => {
  test.each([
    ["is killed", () => process.kill(liteEndpoint(settings).pid, "SIGKILL")],
    ["loses its folder", () => rmSync(settings.dirs.data, { recursive: true })],
  ])("recall goes on after Milvus Lite %s", async (name, mishap) => {
    const { memory, warnings } = open(
      project("shop", { ...hosted(name), ...recordFiles({ lessons: [CENTS] }) }),
      settings,
    );
    await memory.sync();
    mishap();
    expect(await memory.recall("prices", 3)).toMatchObject({ engine: "milvus", hits: [{ text: CENTS }] });
    expect(warnings).toEqual([]);
  });
});
