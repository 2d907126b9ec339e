import { isUnspaced, termsOf } from "../platform/terms.ts";
import type { MemoryEntry } from "./entries.ts";

/** How well a text's words answer a query. */
export interface Match {
  /** BM25, as a share of what a text of usual length with each of the query's terms would get. */
  score: number;
  /** The share of the query's weight that the text holds. A long query counts as a few rare terms. */
  coverage: number;
}

const K1 = 1.2;
const B = 0.5;
/** A young project is weighed as if it had this many more entries, none of which holds the term. */
const UNSEEN_ENTRIES = 50;
const LONG_QUERY_TERMS = 4;

/** BM25 over a project's own entries: the fallback search, and one scale for what Milvus finds. */
export class Keywords {
  readonly #postings = new Map<string, MemoryEntry[]>();
  readonly #terms = new Map<string, string[]>();
  readonly #size: number;
  readonly #usualLength: number;

  constructor(entries: readonly MemoryEntry[]) {
    let length = 0;
    for (const entry of entries) {
      const terms = termsOf(entry.text);
      this.#terms.set(entry.text, terms);
      length += terms.length;
      for (const term of new Set(terms)) {
        if (!this.#postings.get(term)?.push(entry)) this.#postings.set(term, [entry]);
      }
    }
    this.#size = entries.length + UNSEEN_ENTRIES;
    this.#usualLength = (length + 20) / (entries.length + 1);
  }

  /** The entries that hold most of the query's weight, best first. */
  search(terms: readonly string[], limit: number, among: (entry: MemoryEntry) => boolean): MemoryEntry[] {
    const weights = new Map<MemoryEntry, number>();
    for (const term of terms) {
      const weight = this.#weight(term);
      for (const entry of this.#postings.get(term) ?? []) weights.set(entry, (weights.get(entry) ?? 0) + weight);
    }
    const ranked = [...weights].filter(([entry]) => among(entry)).sort((a, b) => b[1] - a[1]);
    return ranked.slice(0, limit).map(([entry]) => entry);
  }

  match(terms: readonly string[], text: string): Match {
    const held = this.termsOf(text);
    const damping = K1 * (1 - B + (B * held.length) / this.#usualLength);
    let [total, covered, score] = [0, 0, 0];
    for (const term of terms) {
      const weight = this.#weight(term);
      const count = held.filter((each) => each === term).length;
      total += weight;
      covered += count > 0 ? weight : 0;
      score += (weight * count * (K1 + 1)) / (count + damping);
    }
    if (total === 0) return { score: 0, coverage: 0 };
    return { score: score / total, coverage: covered / Math.min(total, LONG_QUERY_TERMS * this.#weightAt(1)) };
  }

  termsOf(text: string): string[] {
    return this.#terms.get(text) ?? termsOf(text);
  }

  #weight(term: string): number {
    const holders = this.#postings.get(term)?.length;
    // Most pairs of characters that no entry holds are no rare words, but straddle two words.
    return holders ? this.#weightAt(holders) : this.#weightAt(1) * (isUnspaced(term) ? 0.4 : 1);
  }

  #weightAt(entriesWithTerm: number): number {
    return Math.log(1 + (this.#size - entriesWithTerm + 0.5) / (entriesWithTerm + 0.5));
  }
}
