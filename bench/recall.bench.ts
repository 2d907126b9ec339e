// How often the one right entry is among the first three, with the real model and Milvus Lite.
import { Backends } from "../src/memory/backend.ts";
import { textSearch } from "../src/memory/search.ts";
import { readSources } from "../src/memory/sources.ts";
import { termsOf } from "../src/platform/terms.ts";
import { readConfig } from "../src/project/config.ts";
import { closeAll, contextOf, open } from "../test/memory/support.ts";
import { scratchSettings } from "../test/support/scratch.ts";
import { filler, type Labelled, LESSONS, QUERIES } from "./recall/corpus.ts";
import { projectWith } from "./recall/project.ts";

type Search = (query: string) => Promise<{ text: string }[]>;

export default async function run(files: Record<string, string> = {}) {
  const dir = projectWith(LESSONS, filler(800), files);
  const settings = scratchSettings();
  const config = readConfig(dir);
  const { memory } = open(dir, settings);
  const started = performance.now();
  const { entries, server, embedder: model } = await memory.reindex();
  console.log(
    `${entries} entries, indexed in ${((performance.now() - started) / 1000).toFixed(0)} s: ${server}, ${model}`,
  );

  const sources = await readSources(dir, config, settings);
  const backends = new Backends(dir);
  const { store, embedder } = await backends.use(config.memory.embedder, contextOf(settings), async (open) => open);
  const scope = { owner: sources.owner };
  const searches: Record<string, Search> = {
    "hybrid (lha)": async (query) => (await memory.recall(query, 3)).hits,
    dense: async (query) => (await store.nearest(await embedder.embed([query], "query"), scope, 3))[0],
    BM25: (query) => store.matching(termsOf(query), scope, 3),
    "plain keyword": async (query) => byWordsInCommon(query, [...sources.entries.values()]),
    "text fallback (lha)": async (query) => textSearch(sources, query, 3),
  };
  for (const [half, queries] of Object.entries(QUERIES)) {
    console.log(`\nRecall@3 on the ${half} half; for "none", how often nothing is returned`);
    const rows: Record<string, object> = {};
    for (const [name, search] of Object.entries(searches)) rows[name] = await score(search, queries);
    console.table(rows);
  }
  backends.close();
  await closeAll();
}

async function score(search: Search, queries: Labelled[]) {
  const outcomes: Record<string, boolean[]> = {};
  for (const { type, query, entry } of queries) {
    const hits = await search(query);
    const right = entry ? hits.some(({ text }) => text === entry) : hits.length === 0;
    for (const column of entry ? ["all", type] : [type]) outcomes[column] = [...(outcomes[column] ?? []), right];
  }
  const columns = Object.entries(outcomes).map(([column, all]) => [
    `${column} (${all.length})`,
    Number((all.filter(Boolean).length / all.length).toFixed(2)),
  ]);
  return Object.fromEntries(columns);
}

/** What grep would do: the entries that contain the most of the query's words. */
function byWordsInCommon(query: string, entries: { text: string }[]) {
  const words = query.toLowerCase().match(/[\p{L}\p{N}_]{2,}/gu) ?? [];
  return entries
    .map(({ text }) => ({ text, found: words.filter((word) => text.toLowerCase().includes(word)).length }))
    .filter(({ found }) => found > 0)
    .sort((a, b) => b.found - a.found)
    .slice(0, 3);
}
