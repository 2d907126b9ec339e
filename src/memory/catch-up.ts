import { clip } from "../platform/text.ts";
import type { Backend } from "./backend.ts";
import { digest } from "./digest.ts";
import { agree } from "./duplicates.ts";
import { readablePart } from "./embedder/embedder.ts";
import { isAdvice, type MemoryEntry } from "./entries.ts";
import type { BackendContext } from "./install.ts";
import { type EmbeddedRow, entryId, type IndexRow, type Listed, MAX_NAME_BYTES } from "./milvus/store.ts";
import type { Sources } from "./sources.ts";

export interface CatchUp {
  sources: Sources;
  /** Writes every entry again, and removes what other checkouts of the project wrote. */
  rebuild: boolean;
  /** Called once with the ids that the index lacks. The set shrinks as they are written. */
  onBacklog(ids: ReadonlySet<string>): void;
}

/** Each batch is stored by itself, so an interruption loses little. */
const BATCH = 32;
/** How far from unrelated (0) to identical (1) two lessons must be to count as one. */
const PARAPHRASE = 0.87;

/** Makes the index hold the project's entries, embedding only those that are new. */
export async function catchUp(backend: Backend, job: CatchUp, { notify, signal }: BackendContext): Promise<void> {
  const { store } = backend;
  const { sources, rebuild } = job;
  const { owner, writer } = sources;
  // Before its first session, the project went by the identity of its checkout.
  const listed = (await Promise.all([...new Set([owner, writer])].map((prefix) => store.list(prefix)))).flat();
  const stamps = new Map(rebuild ? [] : listed.map(({ key, stamp }) => [key, stamp]));
  const missing = [...sources.entries.values()].filter(
    (entry) => stamps.get(owner + entry.id) !== stampOf(entry, sources),
  );

  const stale = listed.filter((row) => isStale(row, job)).map(({ key }) => key);
  await store.remove(stale);
  if (stale.length > 0) await store.flush();

  const backlog = new Set(missing.map(({ id }) => id));
  job.onBacklog(backlog);
  for (let done = 0; done < missing.length; done += BATCH) {
    signal.throwIfAborted();
    if (missing.length > BATCH) notify({ type: "progress", label: "Indexing memory", done, total: missing.length });
    const batch = missing.slice(done, done + BATCH);
    await writeBatch(backend, batch, sources);
    for (const { id } of batch) backlog.delete(id);
  }
  const total = missing.length;
  if (total > BATCH) notify({ type: "progress", label: "Indexing memory", done: total, total });
}

/**
 * What is forgotten or no longer shared must also leave the places that catching up does not reach: the collections of
 * other embedders, and rows from other checkouts. Gives a mark; with the same mark next time there is nothing to do.
 */
export async function withdraw({ store }: Backend, sources: Sources, lastMark: string | undefined): Promise<string> {
  const { owner, forgotten, config } = sources;
  const keys = [...forgotten].map((id) => owner + id);
  const mark = digest(keys, config.memory.share);
  if (mark !== lastMark && (keys.length > 0 || !config.memory.share)) {
    await store.withdraw(config.memory.share ? { keys } : { sharedBy: owner });
  }
  return mark;
}

/** A row that only another checkout has may be a teammate's newer work, or on another branch, so it stays. */
function isStale({ key, writer }: Listed, { sources, rebuild }: CatchUp): boolean {
  if (!key.startsWith(sources.owner)) return true;
  const id = entryId({ key });
  return !sources.entries.has(id) && (rebuild || writer === sources.writer || sources.forgotten.has(id));
}

async function writeBatch(backend: Backend, entries: MemoryEntry[], sources: Sources): Promise<void> {
  const { store, embedder } = backend;
  const texts = entries.map(({ text }) => text);
  const embeddings = await embedder.embed(texts, "passage");
  const rows = entries.map((entry, at) => ({ ...rowOf(entry, sources), embedding: embeddings[at] ?? [] }));
  await store.write(rows);
  await store.flush();
  const joined = await joinParaphrases(backend, rows, sources.owner);
  if (joined.length === 0) return;
  await store.write(joined);
  await store.flush();
}

/** The new lessons that say what another says in other words, each moved to that one's cluster. */
async function joinParaphrases(
  { store, embedder }: Backend,
  rows: EmbeddedRow[],
  owner: string,
): Promise<EmbeddedRow[]> {
  const lessons = rows.filter(({ kind, text }) => kind === "lesson" && readablePart(embedder, text) === text);
  if (lessons.length === 0) return [];
  const embeddings = lessons.map(({ embedding }) => embedding);
  const neighbours = await store.nearest(embeddings, { owner, only: ["lesson"] }, 3);
  const least = embedder.floor + (1 - embedder.floor) * PARAPHRASE;
  const joined = new Map<string, EmbeddedRow>();
  for (const [at, row] of lessons.entries()) {
    const twin = neighbours[at]?.find(
      ({ key, score, text }) => key !== row.key && score >= least && agree(text, row.text),
    );
    const cluster = twin && (joined.get(twin.key) ?? twin).cluster;
    if (cluster && cluster !== row.cluster) joined.set(row.key, { ...row, cluster });
  }
  return [...joined.values()];
}

export function rowOf(entry: MemoryEntry, sources: Sources): IndexRow {
  const { owner, writer, name, config } = sources;
  return {
    key: owner + entry.id,
    owner,
    writer,
    stamp: stampOf(entry, sources),
    shared: config.memory.share && isAdvice(entry),
    cluster: entry.id,
    project: clip(name.toWellFormed(), MAX_NAME_BYTES),
    kind: entry.kind,
    feature: clip(entry.feature?.toWellFormed() ?? "", MAX_NAME_BYTES),
    commit: entry.commit ?? "",
    text: entry.text,
  };
}

/**
 * Covers the terms, so that a row is indexed again when lha splits or stems its text differently. Leaves out what differs
 * between clones, such as the folder's name, so that they do not rewrite each other's rows.
 */
function stampOf(entry: MemoryEntry, { config, keywords }: Sources): string {
  return digest(entry.text, keywords.termsOf(entry.text), isAdvice(entry) && [config.memory.share, config.name]);
}
