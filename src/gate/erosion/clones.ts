import { oneLine } from "../../platform/text.ts";
import type { Source } from "./sources.ts";

/** Lines of a file, from 1. */
export interface Place {
  path: string;
  first: number;
  last: number;
}

/** The same code in two places. `original` is the one that comes first among the sources. */
export interface Clone {
  copy: Place;
  original: Place;
  /** Of the windows that the two share. */
  hashes: number[];
}

/** A source's window. */
interface Position {
  source: Source;
  at: number;
}

/** jscpd's default. */
const LEAST_LINES = 5;
/** The earlier places that are tried for each window. */
const MOST_ORIGINALS = 8;

/**
 * Joins jscpd's windows into clones, the longest first. Its own detector lets a clone run on from one original into
 * another, and then names lines that do not match.
 */
export function findClones(sources: readonly Source[]): Clone[] {
  const seen = new Map<number, Position[]>();
  const clones: Clone[] = [];
  for (const source of sources) {
    let reached = 0;
    for (const [at, { hash }] of source.windows.entries()) {
      const here = { source, at };
      const earlier = seen.get(hash) ?? [];
      const [clone] = at < reached ? [] : earlier.flatMap((there) => follow(here, there) ?? []).sort(byLength);
      if (clone) {
        clones.push(clone);
        reached = at + clone.hashes.length;
      }
      if (earlier.length < MOST_ORIGINALS) seen.set(hash, [...earlier, here]);
    }
  }
  return clones.sort(byLength);
}

export function lengthOf({ first, last }: Place): number {
  return last - first + 1;
}

export function describePlace({ path, first, last }: Place): string {
  return `lines ${first}-${last} of ${oneLine(path)}`;
}

function byLength(a: Clone, b: Clone): number {
  return lengthOf(b.copy) - lengthOf(a.copy);
}

function follow(here: Position, there: Position): Clone | undefined {
  const begins = here.source.windows[here.at]?.first ?? 0;
  const hashes: number[] = [];
  for (;;) {
    const [ours, theirs] = [here, there].map(({ source, at }) => source.windows[at + hashes.length]);
    // A list of like lines would otherwise be a copy of itself.
    const overlaps = here.source === there.source && (theirs?.last ?? 0) >= begins;
    if (!ours || ours.hash !== theirs?.hash || overlaps) break;
    hashes.push(ours.hash);
  }
  if (hashes.length === 0) return undefined;
  const [copy, original] = [placeOf(here, hashes.length), placeOf(there, hashes.length)];
  return lengthOf(copy) >= LEAST_LINES ? { copy, original, hashes } : undefined;
}

function placeOf({ source: { path, windows }, at }: Position, count: number): Place {
  return { path, first: windows[at]?.first ?? 0, last: windows[at + count - 1]?.last ?? 0 };
}
