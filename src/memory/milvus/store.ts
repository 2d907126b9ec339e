import type { CreateCollectionReq, DataType, FunctionType, SearchSimpleReq } from "@zilliz/milvus2-sdk-node";
import { termsOf } from "../../platform/terms.ts";
import { clip } from "../../platform/text.ts";
import type { Embedder, Embedding } from "../embedder/embedder.ts";
import type { MemoryEntry } from "../entries.ts";
import { ask, type Connection, MilvusRefusal } from "./connection.ts";

/** An entry as Milvus holds it. */
export interface IndexRow {
  /** `owner` and then the entry's id. */
  key: string;
  /** The project's identity. */
  owner: string;
  /** The checkout that wrote the row. */
  writer: string;
  /** Changes when the row must be written again. */
  stamp: string;
  /** Other projects may recall it. */
  shared: boolean;
  /** The same for lessons that say the same. */
  cluster: string;
  project: string;
  kind: MemoryEntry["kind"];
  feature: string;
  commit: string;
  text: string;
}

export type Listed = Pick<IndexRow, "key" | "writer" | "stamp" | "cluster">;
export type Found = Omit<IndexRow, "owner" | "writer" | "stamp" | "shared"> & { score: number };
export type EmbeddedRow = IndexRow & { embedding: Embedding };

/** The rows that a search sees: those of `owner`, and also what others share; of all kinds, or only of some. */
export interface Scope {
  owner: string;
  also?: "shared";
  only?: readonly MemoryEntry["kind"][];
}

type Leg = Pick<SearchSimpleReq, "anns_field" | "metric_type" | "limit"> & { data: Embedding[] };

const FOUND_FIELDS = ["key", "cluster", "project", "kind", "feature", "commit", "text"];
/** The most rows that Milvus gives for one query. */
const PAGE = 16_384;
/** The most that Zilliz Cloud takes in one search. */
const VECTORS_AT_ONCE = 10;

/** A later format gets new collections, which fill themselves from the records. */
export const COLLECTION_PREFIX = "lha_v1_";

/** In bytes: a full Milvus counts those, and Lite counts characters. */
export const MAX_NAME_BYTES = 256;
const MAX_TERMS_BYTES = 16_384;
const MAX_TEXT_BYTES = 4096;

// The SDK's enums as plain values, so that the SDK is loaded only when it is used.
const BOOL: DataType.Bool = 1;
const VARCHAR: DataType.VarChar = 21;
const DENSE: DataType.FloatVector = 101;
const SPARSE: DataType.SparseFloatVector = 104;
const BM25: FunctionType.BM25 = 1;
const TEXT_EMBEDDING: FunctionType.TEXTEMBEDDING = 2;

const INDEXES = [
  { field_name: "dense", index_type: "AUTOINDEX", metric_type: "COSINE" },
  { field_name: "sparse", index_type: "SPARSE_INVERTED_INDEX", metric_type: "BM25" },
];

/** One collection: the entries of all the projects that use one embedder. Filters hold only ids that lha made. */
export class Store {
  readonly #connection: Connection;
  readonly #name: string;

  constructor(connection: Connection, name: string) {
    this.#connection = connection;
    this.#name = name;
  }

  /** Creates what is missing: another process may be doing the same, or have been killed half-way. */
  async open(embedder: Pick<Embedder, "dimensions" | "inMilvus">): Promise<void> {
    const { client, own } = this.#connection;
    const collection_name = this.#name;
    if (await this.#load().then(() => true, ignoreRefusal)) return;
    if (!(await this.#exists())) {
      await ask(client.createCollection(await collectionSchema(collection_name, embedder))).catch(async (error) => {
        if (!(await this.#exists())) throw error;
      });
    }
    for (const index of INDEXES) {
      // Lite's automatic index is a graph that it builds again at every merge; at this size, a scan is as quick.
      const index_type = own && index.field_name === "dense" ? "FLAT" : index.index_type;
      await ask(client.createIndex({ collection_name, ...index, index_type })).catch(ignoreRefusal);
    }
    await this.#load();
  }

  /** The rows whose key starts with `prefix`. Lite's iterator skips rows, so a full page is split by the next digit. */
  async list(prefix: string): Promise<Listed[]> {
    const filter = `key >= "${prefix}" and key < "${prefix}g"`;
    const output_fields = ["key", "writer", "stamp", "cluster"];
    const request = { collection_name: this.#name, filter, output_fields, limit: PAGE };
    const { data } = await ask(this.#connection.client.query(request));
    if (data.length < PAGE) return data as Listed[];
    const rows: Listed[][] = [];
    for (const digit of "0123456789abcdef") rows.push(await this.list(prefix + digit));
    return rows.flat();
  }

  async write(rows: EmbeddedRow[]): Promise<void> {
    const data = rows.map(({ embedding, ...row }) => ({
      ...row,
      pk: row.key,
      terms: clip(termsOf(row.text).join(" "), MAX_TERMS_BYTES),
      ...(typeof embedding === "string" ? {} : { dense: embedding }),
    }));
    await ask(this.#connection.client.upsert({ collection_name: this.#name, data }));
  }

  async remove(keys: string[]): Promise<void> {
    for (let start = 0; start < keys.length; start += 1000) {
      await this.#removeWhere(`pk in ${JSON.stringify(keys.slice(start, start + 1000))}`);
    }
  }

  /** Removes rows from the collections of all embedders. */
  async withdraw(rows: { keys: string[] } | { sharedBy: string }): Promise<void> {
    const { data } = await ask(this.#connection.client.showCollections());
    for (const { name } of data.filter(({ name }) => name.startsWith(COLLECTION_PREFIX))) {
      const store = new Store(this.#connection, name);
      if (!(await store.#load().then(() => true, ignoreRefusal))) continue;
      if ("keys" in rows) await store.remove(rows.keys);
      else await store.#removeWhere(`owner == "${rows.sharedBy}" and shared == true`);
      await store.flush();
    }
  }

  /** Lite searches unflushed rows a hundred times more slowly. A full Milvus limits flushes, and needs none. */
  async flush(): Promise<void> {
    if (this.#connection.lite) await ask(this.#connection.client.flush({ collection_names: [this.#name] }));
  }

  /** For each embedding, the nearest rows first. The score is the cosine. */
  async nearest(embeddings: Embedding[], scope: Scope, limit: number): Promise<Found[][]> {
    const lists: Found[][] = [];
    for (let start = 0; start < embeddings.length; start += VECTORS_AT_ONCE) {
      const data = embeddings.slice(start, start + VECTORS_AT_ONCE);
      const found = await this.#search({ anns_field: "dense", metric_type: "COSINE", data, limit }, scope);
      // The SDK leaves out the outer list when there is one query.
      lists.push(...(data.length === 1 ? [found] : (found as unknown as Found[][])));
    }
    return lists;
  }

  /** Best first by BM25. Lite scores each segment by itself, so its scores cannot be compared. */
  async matching(terms: string[], scope: Scope, limit: number): Promise<Found[]> {
    if (terms.length === 0) return [];
    return this.#search({ anns_field: "sparse", metric_type: "BM25", data: [terms.join(" ")], limit }, scope);
  }

  /** The rows that any project shares for an entry's id. */
  async sharedAs(id: string): Promise<Found[]> {
    const filter = `shared == true and key like "%${id}"`;
    const request = { collection_name: this.#name, filter, output_fields: FOUND_FIELDS };
    return (await ask(this.#connection.client.query(request))).data as Found[];
  }

  async drop(): Promise<void> {
    await ask(this.#connection.client.dropCollection({ collection_name: this.#name }));
  }

  async #search(leg: Leg, { owner, also, only }: Scope): Promise<Found[]> {
    const owners = `owner == "${owner}"${also ? " or shared == true" : ""}`;
    const filter = only ? `(${owners}) and kind in ${JSON.stringify(only)}` : owners;
    const request = { ...leg, collection_name: this.#name, filter, output_fields: FOUND_FIELDS };
    return (await ask(this.#connection.client.search(request as SearchSimpleReq))).results as unknown as Found[];
  }

  async #removeWhere(filter: string): Promise<void> {
    await ask(this.#connection.client.delete({ collection_name: this.#name, filter }));
  }

  async #load(): Promise<void> {
    const { client, lite } = this.#connection;
    const request = { collection_name: this.#name };
    // Only this call reports a refusal as a status. A full Milvus then loads in the background.
    await ask(client.loadCollectionAsync(request));
    if (!lite) await ask(client.loadCollectionSync(request));
  }

  async #exists(): Promise<boolean> {
    const { data } = await ask(this.#connection.client.showCollections());
    return data.some(({ name }) => name === this.#name);
  }
}

export function entryId({ key }: Pick<IndexRow, "key">): string {
  return key.slice(key.length / 2);
}

async function collectionSchema(
  name: string,
  embedder: Pick<Embedder, "dimensions" | "inMilvus">,
): Promise<CreateCollectionReq> {
  const names = ["owner", "writer", "stamp", "cluster", "project", "kind", "feature", "commit"];
  const { inMilvus } = embedder;
  const embedding = { name: "embed", type: TEXT_EMBEDDING, input_field_names: ["text"], output_field_names: ["dense"] };
  return {
    collection_name: name,
    consistency_level: "Strong",
    fields: [
      // Lite leaves the primary key out of its hits, so `key` repeats it.
      { name: "pk", data_type: VARCHAR, max_length: 64, is_primary_key: true },
      { name: "key", data_type: VARCHAR, max_length: 64 },
      ...names.map((name) => ({ name, data_type: VARCHAR, max_length: MAX_NAME_BYTES })),
      { name: "shared", data_type: BOOL },
      { name: "text", data_type: VARCHAR, max_length: MAX_TEXT_BYTES },
      // Split by lha: no analyzer of both Lite and Milvus knows Chinese, stems or the parts of an identifier.
      { name: "terms", data_type: VARCHAR, max_length: MAX_TERMS_BYTES, enable_analyzer: true },
      { name: "dense", data_type: DENSE, dim: await embedder.dimensions() },
      { name: "sparse", data_type: SPARSE },
    ],
    functions: [
      { name: "bm25", type: BM25, input_field_names: ["terms"], output_field_names: ["sparse"], params: {} },
      ...(inMilvus ? [{ ...embedding, params: inMilvus }] : []),
    ],
  };
}

function ignoreRefusal(error: unknown): false {
  if (error instanceof MilvusRefusal) return false;
  throw error;
}
