import type { CreateCollectionReq, DataType, FunctionType } from "@zilliz/milvus2-sdk-node";
import type { Embedder } from "../embedder/embedder.ts";
import type { MemoryEntry } from "../entries.ts";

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

export function entryId({ key }: Pick<IndexRow, "key">): string {
  return key.slice(key.length / 2);
}

/** A later format gets new collections, which fill themselves from the records. */
export const COLLECTION_PREFIX = "lha_v1_";

/** In bytes: a full Milvus counts those, and Lite counts characters. */
export const MAX_NAME_BYTES = 256;
export const MAX_TERMS_BYTES = 16_384;
const MAX_TEXT_BYTES = 4096;

// The SDK's enums as plain values, so that the SDK is loaded only when it is used.
const BOOL: DataType.Bool = 1;
const VARCHAR: DataType.VarChar = 21;
const DENSE: DataType.FloatVector = 101;
const SPARSE: DataType.SparseFloatVector = 104;
const BM25: FunctionType.BM25 = 1;
const TEXT_EMBEDDING: FunctionType.TEXTEMBEDDING = 2;

export const INDEXES = [
  { field_name: "dense", index_type: "AUTOINDEX", metric_type: "COSINE" },
  { field_name: "sparse", index_type: "SPARSE_INVERTED_INDEX", metric_type: "BM25" },
];

export async function collectionSchema(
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
