// How often the one right entry is among the first three of 2,000, with the real model and Milvus Lite.
// SET=tuning asks the queries to tune on. PLAIN=1 stores the lessons without their "When…".
import { Backends } from "../src/memory/backend.ts";
import { gistOf } from "../src/memory/failure.ts";
import { readSources } from "../src/memory/sources.ts";
import { termsOf } from "../src/platform/terms.ts";
import { readConfig } from "../src/project/config.ts";
import { recallFor } from "../src/session/brief/memories.ts";
import { closeAll, contextOf, open } from "../test/memory/support.ts";
import { scratchSettings } from "../test/support/scratch.ts";
import { filler, type Labelled, LESSONS, QUERIES, withCondition } from "./recall/corpus.ts";
import { projectWith } from "./recall/project.ts";

type Search = (query: string) => Promise<{ text: string }[]>;

const ENTRIES = 2000;
const SET = process.env.SET === "tuning" ? "tuning" : "test";

export default async function run(files: Record<string, string> = {}) {
  const lessons = process.env.PLAIN ? LESSONS : LESSONS.map(withCondition);
  const dir = projectWith(lessons, filler(ENTRIES - lessons.length), files);
  const settings = scratchSettings();
  const config = readConfig(dir);
  const { memory } = open(dir, settings);
  const { entries, server, embedder: model } = await memory.reindex();
  console.log(`${entries} entries: ${server}, ${model}`);

  const { owner } = await readSources(dir, config, settings);
  const backends = new Backends(dir);
  const { store, embedder } = await backends.use(config.memory.embedder, contextOf(settings), async (open) => open);
  const searches: Record<string, Search> = {
    lha: async (query) => (await memory.recall(query, 3)).hits,
    dense: async (query) => (await store.nearest(await embedder.embed([query], "query"), { owner }, 3))[0],
    BM25: (query) => store.matching(termsOf(query), { owner }, 3),
  };
  const queries = QUERIES[SET];
  const rows: Record<string, object> = {};
  for (const [name, search] of Object.entries(searches))
    rows[name] = await score(
      search,
      queries.filter(({ entry }) => entry),
    );
  console.log(`Recall@3 on the ${SET} set`);
  console.table(rows);

  const unasked: Record<string, number> = {};
  for (const { query, entry } of queries.filter(({ type }) => type === "failure")) {
    const offered = await memory.lessonFor(query);
    const what = !offered ? "nothing" : entry && offered.text.endsWith(entry) ? "its lesson" : "another";
    const key = `${entry ? "a known failure" : "an unrelated failure"} gets ${what}`;
    unasked[key] = (unasked[key] ?? 0) + 1;
  }
  console.log(unasked);

  const times: number[] = [];
  for (const { query } of queries.filter(({ type }) => type === "feature")) {
    const start = performance.now();
    await recallFor(query, memory);
    times.push(Math.round(performance.now() - start));
  }
  times.sort((a, b) => a - b);
  console.log(
    `A brief's recall takes ${times[times.length >> 1]} ms (median), and ${times.at(-1)} ms at most (target: 300)`,
  );
  backends.close();
  await closeAll();
}

async function score(search: Search, queries: Labelled[]) {
  const outcomes: Record<string, boolean[]> = {};
  for (const { type, query, entry = "" } of queries) {
    const hits = await search(type === "failure" ? gistOf(query) : query);
    const right = hits.some(({ text }) => text.endsWith(entry));
    for (const column of ["all", type]) outcomes[column] = [...(outcomes[column] ?? []), right];
  }
  const columns = Object.entries(outcomes).map(([column, all]) => [
    `${column} (${all.length})`,
    Number((all.filter(Boolean).length / all.length).toFixed(2)),
  ]);
  return Object.fromEntries(columns);
}
