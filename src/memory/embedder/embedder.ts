/** A vector, or the text itself where Milvus embeds it. */
export type Embedding = number[] | string;

export interface Embedder {
  /** For people. */
  name: string;
  /** Differs whenever the vectors would. It names the collection, so a new model starts a new index. */
  identity: string;
  /** The cosine below which two texts are unrelated. */
  floor: number;
  multilingual: boolean;
  /** The parameters of the TextEmbedding function, where Milvus does the work. */
  inMilvus?: Record<string, string | number>;
  dimensions(): Promise<number>;
  embed(texts: string[], as: "query" | "passage"): Promise<Embedding[]>;
  close(): void;
}

/** To an English model all Chinese looks alike. This is the part of a text that the model can tell from another. */
export function readablePart({ multilingual }: Embedder, text: string): string {
  return multilingual ? text : text.replace(/(?:(?!\p{sc=Latin})\p{L})+/gu, " ");
}
