import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { Memory } from "../../src/memory/memory.ts";
import type { Settings } from "../../src/platform/settings.ts";
import { termsOf } from "../../src/platform/terms.ts";
import type { SessionRecord } from "../../src/project/records.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

let sessions = 0;

export function recordFiles(...records: Partial<SessionRecord>[]) {
  const files = records.map((fields) => {
    const seq = ++sessions;
    const times = { started: "2026-01-01T00:00:00Z", ended: "2026-01-01T00:10:00Z" };
    const record = { format: 1, id: `s${seq}`, seq, kind: "feature", outcome: "passed", ...times, ...fields };
    return [`.lha/sessions/${record.id}.json`, JSON.stringify(record)];
  });
  return Object.fromEntries(files) as Record<string, string>;
}

export function configFile(memory: object) {
  return { ".lha/config.json": JSON.stringify({ memory }) };
}

/** A project in a folder called `name`. */
export function project(name: string, files: Record<string, string>) {
  const dir = join(scratch(), name);
  const feature = { id: "F001", category: "core", description: "A visitor can sign in", steps: ["x"], passes: false };
  writeFiles(dir, { "feature_list.json": JSON.stringify([feature], null, 2), ...files });
  return dir;
}

const closers: (() => unknown)[] = [];

/** Closes the memories and servers that were opened here. */
export async function closeAll() {
  for (const close of closers.splice(0)) await close();
}

export function open(dir: string, settings: Settings) {
  const warnings: string[] = [];
  const memory = new Memory(dir, settings, (event) => event.type === "warning" && warnings.push(event.message));
  closers.push(() => memory.close());
  const texts = async (query: string) => (await memory.recall(query, 5)).hits.map(({ text }) => text);
  return { memory, warnings, texts };
}

export async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  closers.push(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A config for `embeddingService`. Each model has a collection of its own, which keeps tests apart. */
export function hosted(model: string, more: object = {}) {
  return configFile({ embedder: { type: "openai", model }, ...more });
}

/** An OpenAI-compatible service whose vectors count words, for the tests that are not about meaning. */
export async function embeddingService() {
  const service = { status: 200, embedded: [] as string[], keys: new Set<unknown>(), env: {} };
  const url = await serve(async (request, response) => {
    const { input } = (await json(request)) as { input: string[] };
    service.keys.add(request.headers.authorization);
    if (service.status === 200) service.embedded.push(...input);
    const data = input.map((text, index) => ({ index, embedding: wordVector(text) }));
    response.writeHead(request.url === "/v1/embeddings" ? service.status : 404).end(JSON.stringify({ data }));
  });
  service.env = { LHA_EMBEDDING_URL: `${url}/v1`, LHA_EMBEDDING_KEY: "embedding-key-for-tests" };
  return service;
}

function wordVector(text: string) {
  const vector = new Array(256).fill(1e-4);
  for (const term of termsOf(text)) vector[[...term].reduce((sum, c) => (sum * 31 + c.charCodeAt(0)) % 251, 7)]++;
  return vector;
}

export function liteEndpoint({ dirs }: Settings): { pid: number; port: number; lease_port: number; token: string } {
  return JSON.parse(readFileSync(join(dirs.data, "milvus/endpoint.json"), "utf8"));
}

/** An orphan that nobody reaps has ended all the same. */
export function isRunning(pid: number) {
  try {
    if (process.platform !== "linux") return process.kill(pid, 0);
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export function contextOf(settings: Settings, insist = false) {
  return { settings, notify: () => {}, signal: new AbortController().signal, insist };
}
