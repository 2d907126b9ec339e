import { createHash } from "node:crypto";

/** Random choices that a seed repeats. */
export class Dice {
  readonly #seed: string;
  #throws = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  below(limit: number) {
    const digest = createHash("sha256")
      .update(`${this.#seed} ${this.#throws++}`)
      .digest();
    return Math.floor((digest.readUInt32BE() / 2 ** 32) * limit);
  }

  percent(chance: number) {
    return this.below(100) < chance;
  }

  pick<T>(choices: readonly T[]) {
    return choices[this.below(choices.length)];
  }

  /** One of the keys, each as likely as its whole weight says. */
  weighted<Key extends string>(weights: Record<Key, number>) {
    return this.pick(Object.entries<number>(weights).flatMap(([key, weight]) => Array<Key>(weight).fill(key as Key)));
  }
}
