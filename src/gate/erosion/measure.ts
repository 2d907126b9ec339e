import type { ProjectRepo } from "../../platform/git.ts";
import { oneLine } from "../../platform/text.ts";
import type { Size } from "../../project/records.ts";
import { type Clone, describePlace, findClones } from "./clones.ts";
import { keyOf, listSources, readSources, type Source } from "./sources.ts";

export interface Measurement {
  sources: Source[];
  clones: Clone[];
}

const KEPT_TREES = 4;
const WORST_PLACES = 5;

/** By their sources, which a candidate shares with its landing and with the next session's base. */
const measured = new Map<string, Promise<Measurement>>();

/** Gives nothing where the commit is too large or cannot be measured: no work ever depends on a measurement. */
export async function measure(repo: ProjectRepo, commit: string): Promise<Measurement | undefined> {
  const blobs = await listSources(repo, commit).catch(() => undefined);
  if (!blobs) return undefined;
  const key = blobs.map(keyOf).join("\0");
  const result =
    measured.get(key) ?? readSources(repo, blobs).then((sources) => ({ sources, clones: findClones(sources) }));
  measured.set(key, result);
  for (const old of [...measured.keys()].slice(0, -KEPT_TREES)) measured.delete(old);
  return result.catch(() => void measured.delete(key));
}

/** For a landing's record. A commit with no source has no size. */
export async function measureSize(repo: ProjectRepo, commit: string): Promise<Size | undefined> {
  const { sources = [], clones = [] } = (await measure(repo, commit)) ?? {};
  const [largest] = largestFirst(sources);
  if (!largest) return undefined;
  const lines = sources.reduce((sum, source) => sum + source.lines, 0);
  return {
    files: sources.length,
    lines,
    largest: { path: largest.path, lines: largest.lines },
    duplicated: Number((countCopiedLines(clones) / lines).toFixed(4)),
  };
}

/** The largest files and the longest clones, for whoever is to tidy them. */
export async function describeWorstPlaces(repo: ProjectRepo, commit: string): Promise<string | undefined> {
  const { sources = [], clones = [] } = (await measure(repo, commit)) ?? {};
  if (sources.length === 0) return undefined;
  const files = largestFirst(sources).slice(0, WORST_PLACES);
  return [
    `The largest files, where the median has ${medianLines(sources)} lines:`,
    ...files.map(({ path, lines }) => `- ${oneLine(path)}: ${lines} lines`),
    clones.length > 0 ? `The longest copies, of ${clones.length}:` : "No copied code was found.",
    ...clones
      .slice(0, WORST_PLACES)
      .map(({ copy, original }) => `- ${describePlace(copy)} and ${describePlace(original)}`),
  ].join("\n");
}

export function medianLines(sources: readonly Source[]): number {
  return largestFirst(sources)[Math.floor(sources.length / 2)]?.lines ?? 0;
}

export function largestFirst(sources: readonly Source[]): Source[] {
  return sources.toSorted((a, b) => b.lines - a.lines);
}

/** The ends of two clones may overlap, and a line counts once. */
function countCopiedLines(clones: readonly Clone[]): number {
  const lines = new Set<string>();
  for (const { copy } of clones) {
    for (let line = copy.first; line <= copy.last; line++) lines.add(`${line} ${copy.path}`);
  }
  return lines.size;
}
