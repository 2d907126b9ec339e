import fc from "fast-check";
import { expect, test } from "vitest";
import { verify } from "../../src/index.ts";
import { type Shard, sliceOf } from "../../src/operations/shard.ts";
import { feature, projectDir } from "../project/fixtures.ts";
import { scratchEnv } from "../support/scratch.ts";

test("the shards, in order, make up the whole; the first ones are larger by at most one", () => {
  fc.assert(
    fc.property(fc.nat(60), fc.integer({ min: 1, max: 20 }), (length, total) => {
      const items = Array.from({ length }, (_, at) => at);
      const slices = Array.from({ length: total }, (_, at) => sliceOf(items, { index: at + 1, total }));
      const sizes = slices.map((slice) => slice.length);
      expect(slices.flat()).toEqual(items);
      expect(sizes).toEqual(sizes.toSorted((a, b) => b - a));
      expect(sizes[0] - sizes[total - 1]).toBeLessThanOrEqual(1);
    }),
  );
});

test.each([{ index: 0, total: 3 }, { index: 4, total: 3 }, { index: 1.5, total: 3 }, { index: 1 }, "1/3", null])(
  "the API refuses %j",
  async (shard) => {
    const options = { dir: projectDir({ features: [feature("A")] }), env: scratchEnv(), shard: shard as Shard };
    await expect(verify(options)).rejects.toMatchObject({ exitCode: 2, message: expect.stringContaining("shard") });
  },
);
