import { LhaError } from "../platform/errors.ts";

/** One of `total` parts of a suite. `index` counts from 1. */
export interface Shard {
  index: number;
  total: number;
}

/** The shard's slice of `items`. As in Playwright, the first shards take one more where the split is not even. */
export function sliceOf<Item>(items: Item[], shard: Shard = { index: 1, total: 1 }): Item[] {
  if (!isShard(shard)) {
    throw new LhaError(
      `the option shard is ${JSON.stringify(shard)}`,
      "Give whole numbers with an index from 1 to the total, such as { index: 1, total: 3 }.",
    );
  }
  const { index, total } = shard;
  const end = (shards: number): number =>
    shards * Math.floor(items.length / total) + Math.min(shards, items.length % total);
  return items.slice(end(index - 1), end(index));
}

export function isShard(value: unknown): value is Shard {
  const { index, total } = Object(value);
  return Number.isSafeInteger(index) && Number.isSafeInteger(total) && index >= 1 && index <= total;
}
