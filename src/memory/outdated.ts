// Signs that a lesson no longer holds. They are guesses from its words, so such a lesson sinks and is never hidden.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { gitList, listPaths, type Repo } from "../platform/git.ts";
import { termsOf } from "../platform/terms.ts";
import { isNegated } from "./duplicates.ts";
import type { Hit, MemoryEntry } from "./entries.ts";

const REVERSAL = /\b(no longer|any ?more|instead of|replaced?s?|(re)?moved|renamed|switched|dropped|now)\b/gi;
/** The share of the shorter lesson's terms that both hold, if they are about one thing. */
const SAME_SUBJECT = 0.6;

interface Project {
  /** Lessons stand newest first. */
  entries: ReadonlyMap<string, MemoryEntry>;
  lostFiles: ReadonlySet<string>;
}

/** Marks the project's lessons that name a lost file, or that a later one of `hits` contradicts, and puts them last. */
export function sinkOutdated(hits: Hit[], { entries, lostFiles }: Project): Hit[] {
  const lessons = hits.filter(({ kind, foreign }) => kind === "lesson" && !foreign);
  const marked = hits.map((hit): Hit => {
    if (!lessons.includes(hit)) return hit;
    const lost = lostFileIn(hit.text, lostFiles);
    if (lost) return { ...hit, outdated: `${lost} is gone` };
    const isLater = ({ id }: Hit): boolean => [...entries.keys()].find((key) => key === id || key === hit.id) === id;
    const denied = lessons.some((other) => other !== hit && contradicts(other.text, hit.text) && isLater(other));
    return denied ? { ...hit, outdated: "a later lesson differs" } : hit;
  });
  return [...marked.filter(({ outdated }) => !outdated), ...marked.filter(({ outdated }) => outdated)];
}

/** The paths and names of files that the last `commits` deleted or renamed, and that no file has now. */
export async function readLostFiles(repo: Repo, commits: number): Promise<Set<string>> {
  const deletions = ["--diff-filter=D", "--no-renames", "--name-only", "--relative", "--format=", "-z"];
  const [deleted, present] = await Promise.all([
    gitList(repo, ["log", ...deletions, "--no-show-signature", `--max-count=${commits}`, "HEAD", "--"]),
    listPaths(repo, "HEAD"),
  ]);
  const names = new Set(present.map((path) => basename(path)));
  const gone = deleted.filter((path) => !existsSync(join(repo.dir, path)));
  return new Set(
    gone.flatMap((path) => (names.has(basename(path)) && path.includes("/") ? path : [path, basename(path)])),
  );
}

function lostFileIn(text: string, lost: ReadonlySet<string>): string | undefined {
  const paths = text.match(/[\w@-]+(?:[./][\w@-]+)+/g) ?? [];
  // A lesson that tells of the change names the old file rightly.
  return text.search(REVERSAL) < 0 ? paths.find((path) => lost.has(path)) : undefined;
}

/** Whether `later` is about the same thing, and denies it, tells of a change, or ends the same sentence differently. */
export function contradicts(later: string, earlier: string): boolean {
  const [now = [], before = []] = [later, earlier].map((text) => termsOf(text.replace(REVERSAL, "")));
  const enough = Math.max(2, Math.min(new Set(now).size, new Set(before).size) * SAME_SUBJECT);
  if (new Set(now.filter((term) => before.includes(term))).size < enough) return false;
  if (later.search(REVERSAL) >= 0 || isNegated(later) !== isNegated(earlier)) return true;
  const parting = now.findIndex((term, at) => term !== before[at]);
  return parting >= enough && parting < before.length;
}
