import type { ProjectRepo } from "../../platform/git.ts";
import { oneLine } from "../../platform/text.ts";
import { type Clone, describePlace, findClones, lengthOf } from "./clones.ts";
import { largestFirst, measure, medianLines } from "./measure.ts";
import type { Source } from "./sources.ts";

const MOST_COPIES = 3;
const MOST_FILES = 2;
/** Shorter copies are often imports, or a framework's ceremony. */
const LEAST_COPIED_LINES = 8;
/** More than one edit, made alike in both halves of an old clone, can account for. */
const MANY_WINDOWS = 20;
/** A file is too large beyond both of these. */
const LARGE_LINES = 400;
const TIMES_THE_MEDIAN = 4;
/** A file that was too large already may take a small fix in peace. */
const LEAST_GROWTH = 50;

/** What `commit` does to the code's upkeep, in sentences: what it copies, and the files that it makes too large. Never throws. */
export async function findErosion(repo: ProjectRepo, base: string | undefined, commit: string): Promise<string[]> {
  const [before, after] = await Promise.all([base ? measure(repo, base) : undefined, measure(repo, commit)]);
  if (!after || after === before || (base && !before)) return [];
  const [old, now] = [before?.sources ?? [], after.sources];
  return [...findCopies(old, now).slice(0, MOST_COPIES), ...findOvergrown(old, now).slice(0, MOST_FILES)];
}

function findCopies(before: readonly Source[], after: readonly Source[]): string[] {
  const ids = new Map(before.map(({ path, id }) => [path, id]));
  const age = ({ path, id }: Source): number => Number(ids.has(path)) + Number(ids.get(path) === id);
  const changed = new Set(after.filter((source) => age(source) < 2).map(({ path }) => path));
  const clones = findClones(after.toSorted((a, b) => age(b) - age(a))).filter(
    ({ copy }) => changed.has(copy.path) && lengthOf(copy) >= LEAST_COPIED_LINES,
  );
  if (clones.length === 0) return [];

  const gains = gainsOf(before, after, changed);
  // Code that has only moved is in a new place, but there is no more of it.
  const isNew = ({ copy, original, hashes }: Clone): boolean => {
    const added = hashes.filter((hash) => gains(hash) && (gains(hash, copy.path) || gains(hash, original.path)));
    return added.length > hashes.length / 2 || added.length >= MANY_WINDOWS;
  };
  return clones
    .filter(isNew)
    .map(
      ({ copy, original }) =>
        `The change repeats code: ${describePlace(copy)} are the same as ${describePlace(original)}.`,
    );
}

/** Tells whether a window occurs more often than it did: in one of the `changed` files, or in the whole project. */
function gainsOf(
  before: readonly Source[],
  after: readonly Source[],
  changed: ReadonlySet<string>,
): (hash: number, path?: string) => boolean {
  const untouched = new Set(after.map(({ path }) => path).filter((path) => !changed.has(path)));
  const gains = new Map<string, number>();
  const count = (sources: readonly Source[], step: number): void => {
    for (const { path, windows } of sources.filter(({ path }) => !untouched.has(path))) {
      for (const key of windows.flatMap(({ hash }) => [`${hash} `, `${hash} ${path}`])) {
        gains.set(key, (gains.get(key) ?? 0) + step);
      }
    }
  };
  count(before, -1);
  count(after, 1);
  return (hash, path = "") => (gains.get(`${hash} ${path}`) ?? 0) > 0;
}

function findOvergrown(before: readonly Source[], after: readonly Source[]): string[] {
  const unchanged = new Set(before.map(({ id }) => id));
  const large = after.filter(({ id, lines }) => lines > LARGE_LINES && !unchanged.has(id));
  return largestFirst(large).flatMap((source) => {
    const earlier = before.find(({ path }) => path === source.path) ?? findForebear(source, before);
    // In a project of one file, that file must not be its own norm.
    const median = medianLines(before.filter((other) => other !== earlier));
    const limit = Math.max(LARGE_LINES, TIMES_THE_MEDIAN * median);
    const had = earlier?.lines ?? 0;
    if (source.lines <= limit || (had > limit && source.lines - had < LEAST_GROWTH)) return [];
    const name = oneLine(source.path);
    const deed = earlier
      ? `grows ${name} from ${had} to ${source.lines} lines`
      : `adds ${name}, of ${source.lines} lines`;
    return `The change ${deed}${median > 0 ? `, where the median of the project's other files is ${median}` : ""}.`;
  });
}

/** The file that most of a new one was moved out of. */
function findForebear({ windows }: Source, before: readonly Source[]): Source | undefined {
  const hashes = new Set(windows.map(({ hash }) => hash));
  return before.find((other) => other.windows.filter(({ hash }) => hashes.has(hash)).length > windows.length / 2);
}
