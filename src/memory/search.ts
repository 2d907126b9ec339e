import { termsOf } from "../platform/terms.ts";
import type { Backend } from "./backend.ts";
import { isDigest } from "./digest.ts";
import { groupDuplicates } from "./duplicates.ts";
import { type Embedder, type Embedding, readablePart } from "./embedder/embedder.ts";
import { type Hit, isAdvice, type MemoryEntry } from "./entries.ts";
import type { Keywords } from "./keywords.ts";
import { entryId, type Found, type Scope, type Store } from "./milvus/store.ts";
import { sinkOutdated } from "./outdated.ts";
import type { Sources } from "./sources.ts";

export interface Narrowing {
  only?: keyof typeof KINDS;
  /** In cosine: how much nearer than just relevant an entry must be. */
  margin?: number;
}

export interface Query extends Narrowing {
  text: string;
  /** Left out where the embedder cannot read the text. */
  embedding?: Embedding;
  limit: number;
}

const KINDS = { advice: ["lesson", "note"], history: ["summary", "failure", "commit"] } as const;

/** Entries asked of each kind of search, at least. */
const CANDIDATES = 20;
/** A match by words that is not among the nearest is taken to be this much further away than the last of those. */
const BEYOND_NEAREST = 0.05;

interface UnrankedHit {
  hit: Hit;
  /** Shared by lessons that say the same in other words. */
  cluster: string;
  /** By how much its cosine to the query is above the floor, or below. Undefined if only its words can tell. */
  nearness?: number;
}

/** The share of a query's words that makes an entry relevant: where its meaning is unknown, and despite its meaning. */
const ENOUGH_WORDS = 0.3;
const ALL_WORDS = 0.9;
/** What all of the query's words are worth, in cosine: towards the floor, and for the order. */
const COVERAGE_WORTH = 0.3;
const BM25_WORTH = 0.4;
/** A lesson was written to be read later, so it wins a close call against history. */
const ADVICE_WORTH = 0.05;

/** Searches by meaning and by words, and fuses the two. What the index still lacks is searched by words alone. */
export async function hybridSearch(
  { store, embedder }: Backend,
  sources: Sources,
  backlog: ReadonlySet<string>,
  query: Query,
): Promise<Hit[]> {
  const { text, embedding, limit, only } = query;
  const terms = [...new Set(termsOf(text))];
  const also = sources.config.memory.share ? "shared" : undefined;
  const scope: Scope = { owner: sources.owner, also, only: only && KINDS[only] };
  const count = Math.max(CANDIDATES, limit * 2);
  const [[nearest = []], matching] = await Promise.all([
    embedding ? store.nearest([embedding], scope, count) : [],
    store.matching(terms, scope, count),
  ]);
  const waiting =
    backlog.size > 0
      ? sources.keywords.search(terms, count, (entry) => backlog.has(entry.id) && isWanted(entry, query))
      : [];

  const floor = embedder.floor + (1 - embedder.floor) * chanceNearness(sources.entries.size);
  const last = nearest.at(-1);
  const further = matching.filter(({ key }) => !nearest.some((row) => row.key === key));
  const candidates = [
    ...nearest.flatMap((row) => hitOf(row, sources, row.score - floor) ?? []),
    ...further.flatMap((row) => hitOf(row, sources, last && last.score - BEYOND_NEAREST - floor) ?? []),
    ...waiting.map((entry) => ownHit(entry, sources)),
  ];
  return sinkOutdated(rank(candidates, terms, sources.keywords, query), sources).slice(0, limit);
}

/** The fallback: the project's own entries, by their words. */
export function textSearch(sources: Sources, query: Query): Hit[] {
  const terms = [...new Set(termsOf(query.text))];
  const count = Math.max(CANDIDATES, query.limit * 2);
  const entries = sources.keywords.search(terms, count, (entry) => isWanted(entry, query));
  const candidates = entries.map((entry) => ownHit(entry, sources));
  return sinkOutdated(rank(candidates, terms, sources.keywords, query), sources).slice(0, query.limit);
}

/** The project's newest lessons of which `isAbout` holds, and that nothing has outdated. */
export function latestLessons(sources: Sources, isAbout: (text: string) => boolean, limit: number): Hit[] {
  const lessons = [...sources.entries.values()].filter(({ kind, text }) => kind === "lesson" && isAbout(text));
  const hits = lessons.slice(0, CANDIDATES).map((entry) => ownHit(entry, sources).hit);
  return sinkOutdated(hits, sources)
    .filter(({ outdated }) => !outdated)
    .slice(0, limit);
}

/** Undefined if the embedder cannot read most of the query. */
export async function embedQuery(embedder: Embedder, text: string): Promise<Embedding | undefined> {
  const readable = readablePart(embedder, text);
  if (!/\p{L}/u.test(readable) || termsOf(readable).length * 2 < termsOf(text).length) return undefined;
  return (await embedder.embed([readable], "query"))[0];
}

/** The entries with these ids, and the lessons that were merged with them. Without an index, only the project's own. */
export async function lookUp(store: Store | undefined, sources: Sources, ids: readonly string[]): Promise<Hit[]> {
  const rows = (await store?.list(sources.owner)) ?? [];
  const clusters = new Set(rows.filter((row) => ids.includes(entryId(row))).map(({ cluster }) => cluster));
  const merged = rows.filter(({ cluster }) => clusters.has(cluster)).map(entryId);
  const hits: Hit[] = [];
  for (const id of new Set([...ids.filter(isDigest), ...merged])) {
    const entry = sources.entries.get(id);
    const [row] = entry || !sources.config.memory.share ? [] : ((await store?.sharedAs(id)) ?? []);
    const found = entry ? ownHit(entry, sources) : row && hitOf(row, sources);
    if (found) hits.push(found.hit);
  }
  return hits;
}

function isWanted(entry: MemoryEntry, { only }: Narrowing): boolean {
  return only === undefined || isAdvice(entry) === (only === "advice");
}

/** The more entries there are, the nearer one of them comes to any query by chance, so the floor rises. */
function chanceNearness(entries: number): number {
  return Math.min(0.05 * Math.log10(1 + entries / 10), 0.11);
}

/** The project's own rows count only while its files bear them out, so a stale index never speaks. */
function hitOf(row: Found, sources: Sources, nearness?: number): UnrankedHit | undefined {
  const { kind, project, text, cluster } = row;
  const id = entryId(row);
  const own = sources.entries.get(id);
  if (own) return { ...ownHit(own, sources), cluster, nearness };
  if (row.key.startsWith(sources.owner) || sources.forgotten.has(id)) return undefined;
  const origin = { feature: row.feature || undefined, commit: row.commit || undefined };
  return { hit: { id, kind, project, ...origin, text, foreign: true }, cluster, nearness };
}

function ownHit(entry: MemoryEntry, { name }: Sources): UnrankedHit {
  return { hit: { ...entry, project: name, foreign: false }, cluster: entry.id };
}

/**
 * The relevant candidates, best first, with duplicates merged.
 * Scores are fused, not ranks: by rank, the best of several chance matches of a word counts as much as a full match.
 */
function rank(candidates: UnrankedHit[], terms: string[], keywords: Keywords, { margin = 0 }: Narrowing): Hit[] {
  const scored = candidates.flatMap(({ hit, cluster, nearness: measured }) => {
    // A message such as "Start" or "Fix typo" is somewhat near to everything, so only its words count.
    const nearness = hit.kind === "commit" && keywords.termsOf(hit.text).length < 3 ? undefined : measured;
    const { score, coverage } = keywords.match(terms, hit.text);
    if (!isRelevant(nearness, coverage, margin)) return [];
    const byMeaning = nearness === undefined ? 0 : nearness + (isAdvice(hit) ? ADVICE_WORTH : 0);
    return { hit, cluster, text: hit.text, score: byMeaning + BM25_WORTH * score ** 2 };
  });
  scored.sort((a, b) => b.score - a.score);
  const distinct = scored.filter(({ cluster }, at) => scored.findIndex((other) => other.cluster === cluster) === at);
  return groupDuplicates(distinct).flatMap((group) => (group.find(({ hit }) => !hit.foreign) ?? group[0])?.hit ?? []);
}

/** With a margin, words alone are not enough: errors of one kind share most of theirs, whatever the cause. */
function isRelevant(nearness: number | undefined, coverage: number, margin: number): boolean {
  if (nearness === undefined) return coverage >= Math.min(ENOUGH_WORDS + 2 * margin, ALL_WORDS);
  if (coverage >= ALL_WORDS && (margin === 0 || nearness >= 0)) return true;
  return nearness + COVERAGE_WORTH * Math.min(coverage, 1) >= margin;
}
