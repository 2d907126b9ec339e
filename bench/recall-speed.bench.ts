// A warm recall beside bare searches of the SDK in the same collection. Embedding is left out: the vectors are random.
import { rowOf } from "../src/memory/catch-up.ts";
import { digest } from "../src/memory/digest.ts";
import type { Embedder } from "../src/memory/embedder/embedder.ts";
import type { MemoryEntry } from "../src/memory/entries.ts";
import { Keywords } from "../src/memory/keywords.ts";
import { ask, connectMilvus } from "../src/memory/milvus/connection.ts";
import { Store } from "../src/memory/milvus/store.ts";
import { hybridSearch } from "../src/memory/search.ts";
import { readSources, sourcesVersion } from "../src/memory/sources.ts";
import { termsOf } from "../src/platform/terms.ts";
import { readConfig } from "../src/project/config.ts";
import { contextOf, project } from "../test/memory/support.ts";
import { scratchSettings } from "../test/support/scratch.ts";
import { filler, LESSONS, QUERIES } from "./recall/corpus.ts";

const collection_name = "bench";
const embedder = { floor: 0.25, dimensions: async () => 384 } as Embedder;
const randomVector = () => Array.from({ length: 384 }, () => Math.random() - 0.5);

export default async function run(sizes = [10_000, 100_000]) {
  const rows: Record<string, object> = {};
  for (const size of sizes) rows[`${size} entries`] = await measure(size);
  console.log("Median ms of interleaved runs, top 10");
  console.table(rows);
}

async function measure(size: number) {
  const [dir, settings] = [project("bench", {}), scratchSettings()];
  const texts = [...LESSONS.map((text) => ({ kind: "lesson" as const, text })), ...filler(size - LESSONS.length)];
  const entries: MemoryEntry[] = texts.map((entry, at) => ({ ...entry, id: digest(at) }));
  const sources = {
    ...(await readSources(dir, readConfig(dir), settings)),
    entries: new Map(entries.map((entry) => [entry.id, entry])),
    keywords: new Keywords(entries),
  };
  const connection = await connectMilvus(contextOf(settings));
  const store = new Store(connection, collection_name);
  await store.open(embedder);
  for (let start = 0; start < size; start += 2500) {
    const batch = entries.slice(start, start + 2500);
    await store.write(batch.map((entry) => ({ ...rowOf(entry, sources), embedding: randomVector() })));
  }
  await store.flush();

  const { client } = connection;
  const backend = { store, embedder, server: connection.name, close: connection.close };
  const request = { collection_name, limit: 10, output_fields: ["text"] };
  const dense = (data: number[]) => ({ anns_field: "dense", metric_type: "COSINE", data });
  const bm25 = (text: string) => ({ anns_field: "sparse", metric_type: "BM25", data: termsOf(text).join(" ") });
  const contenders: Record<string, (text: string, embedding: number[]) => Promise<unknown>> = {
    recall: async (text, embedding) => {
      sourcesVersion(dir);
      return hybridSearch(backend, sources, new Set(), { text, embedding, limit: 10 });
    },
    dense: (_, embedding) => ask(client.search({ ...request, ...dense(embedding) })),
    hybrid: (text, embedding) => ask(client.hybridSearch({ ...request, data: [dense(embedding), bm25(text)] })),
  };
  const times: Record<string, number[]> = { recall: [], dense: [], hybrid: [] };
  const queries = QUERIES.test.filter((_, at) => size <= 10_000 || at % 4 === 0);
  for (const { query } of queries) {
    for (const [name, search] of Object.entries(contenders)) {
      const embedding = randomVector();
      const started = performance.now();
      await search(query, embedding);
      times[name].push(performance.now() - started);
    }
  }
  await connection.close();
  const [recall, bareDense, bareHybrid] = Object.values(times).map((all) => all.sort((a, b) => a - b)[all.length >> 1]);
  return {
    "lha recall": Math.round(recall),
    "bare dense search": Math.round(bareDense),
    "bare hybrid search": Math.round(bareHybrid),
    "recall / dense": Number((recall / bareDense).toFixed(2)),
    "recall / hybrid": Number((recall / bareHybrid).toFixed(2)),
  };
}
