import { posix } from "node:path";
import { expandSteps } from "../checks/suite.ts";
import { type ProjectRepo, tryGit } from "../platform/git.ts";
import { FILES, idOfFile, isStatePath } from "../project/layout.ts";
import type { CommitPair } from "./comparison.ts";
import type { FileDiff } from "./diff.ts";

const FIRST_ROUND = 6;
const GROWTH = 4;
/** A round takes a start of its own, which is worth it only if the checks take this many times as long. */
const WORTH_A_START = 5;
/** A commit with more checks than this says nothing about any one of them. */
const MOST_CHECKS_A_COMMIT = 5;
const MOST_COMMITS = 3000;
const MOST_LINES_A_FILE = 2000;
const WEIGHTS = { path: 3, changedLine: 2, nearbyLine: 1 };

/**
 * Splits checks into rounds of growing size, with the likeliest failures in the first. Within a round they keep the
 * plan's order, so that none finds data which it would lack in `lha verify`.
 */
export async function inRounds(pair: CommitPair, ids: readonly string[]): Promise<string[][]> {
  const { proofs } = pair.after;
  const isWorthSplitting = (rest: readonly string[], size: number): boolean =>
    rest.length > 2 * size && proofs.expectedMs(rest) > WORTH_A_START * proofs.startMs;
  const ranked = isWorthSplitting(ids, FIRST_ROUND) ? await byRisk(pair, ids) : [...ids];
  const rounds: string[][] = [];
  for (let size = FIRST_ROUND; ranked.length > 0; size *= GROWTH) {
    const round = new Set(ranked.splice(0, isWorthSplitting(ranked, size) ? size : ranked.length));
    rounds.push(ids.filter((id) => round.has(id)));
  }
  return rounds;
}

/** First those that are new or failed lately, then by the words that they share with the change. Rare words count most. */
async function byRisk({ before, after, code, repo, rewritten }: CommitPair, ids: readonly string[]): Promise<string[]> {
  const { suite, proofs } = after;
  const files = await filesBuiltWith(repo, before.commit);
  const wordsOfCheck = (id: string): Set<string> => {
    const check = suite.checks.get(id);
    const steps = check ? JSON.stringify(expandSteps(check, suite.flows)).replace(/"\w+":/g, "") : "";
    const own = files.get(id) ?? [];
    return new Set([...own, ...wordsIn([steps, ...own, ...(proofs.habitsOf(id).touched ?? [])].join(" "))]);
  };
  const checks = ids.map((id) => ({ id, words: wordsOfCheck(id) }));
  const scores = new Map(ids.map((id) => [id, 0]));
  for (const [word, weight] of wordsOfChange(code, repo)) {
    const having = checks.filter(({ words }) => words.has(word));
    for (const { id } of having) scores.set(id, (scores.get(id) ?? 0) + weight * Math.log(ids.length / having.length));
  }
  const best = Math.max(1, ...scores.values());
  const risk = (id: string): number =>
    (scores.get(id) ?? 0) / best + Math.min(proofs.habitsOf(id).failures, 2) * 1.5 + Number(rewritten.includes(id));
  return ids.toSorted((a, b) => risk(b) - risk(a));
}

function wordsOfChange(code: readonly FileDiff[], { prefix }: ProjectRepo): Map<string, number> {
  const weights = new Map<string, number>();
  const add = (words: string[], weight: number): void => {
    for (const word of words) weights.set(word, Math.max(weights.get(word) ?? 0, weight));
  };
  // A new file cannot have been touched by an old check.
  for (const { path, lines } of code.filter(({ path, before }) => before && !isStatePath(path.slice(prefix.length)))) {
    add([path, ...wordsIn(path)], WEIGHTS.path);
    for (const line of lines.slice(4, MOST_LINES_A_FILE))
      add(wordsIn(line.slice(0, 500)), /^[+-]/.test(line) ? WEIGHTS.changedLine : WEIGHTS.nearbyLine);
  }
  return weights;
}

/** By feature: the files that changed in the commits which wrote its check. A bundle hides which ones a page uses. */
async function filesBuiltWith(repo: ProjectRepo, commit: string | undefined): Promise<Map<string, string[]>> {
  const folder = `${repo.prefix}${FILES.checks}/`;
  const options = ["-z", "--format=%x01", "--name-only", "--full-diff", "--no-renames", `--max-count=${MOST_COMMITS}`];
  const log = commit && (await tryGit(repo, ["log", ...options, commit, "--", `:(top,literal)${folder}`])).stdout;
  const files = new Map<string, string[]>();
  for (const entry of (log ?? "").split("\x01")) {
    const paths = entry.split(/\0\n?/).filter(Boolean);
    const ids = paths.flatMap((path) => (path.startsWith(folder) && idOfFile(posix.basename(path))) || []);
    const code = paths.filter((path) => !isStatePath(path.slice(repo.prefix.length)));
    for (const id of ids.length > MOST_CHECKS_A_COMMIT ? [] : ids) files.set(id, [...(files.get(id) ?? []), ...code]);
  }
  return files;
}

/** `addItem`, `add-item` and "Add items" have the same words. */
function wordsIn(text: string): string[] {
  const words =
    text
      .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
      .toLowerCase()
      .match(/[\p{L}\p{N}]{2,}/gu) ?? [];
  return words.map((word) => word.replace(/(?<=...)s$/, ""));
}
