import { describeHits, type Hit } from "../../memory/entries.ts";
import type { Memory } from "../../memory/memory.ts";
import { clip } from "../../platform/text.ts";
import { section } from "./sections.ts";

const MOST = { onSubject: 4, onChecks: 2, history: 2 };
const MAX_BYTES = 2400;
/** In cosine. Summaries of one app all sound alike, so one has to be clearly nearer than a lesson does. */
const HISTORY_MARGIN = 0.2;
/** Every session writes or mends a check, whatever its feature is about. */
const ABOUT_CHECKS =
  /\b(?:(?:set|amend)_check|(?:an?|the|in|its|each|every|all|old|new) checks?|checks (?!that|if|whether|the|for))\b|"(?:do|expect)":/i;

export interface Memories {
  lessons: Hit[];
  history: Hit[];
}

export async function recallFor(subject: string, memory: Memory): Promise<Memories> {
  const query = clip(subject, 1000);
  const [advice, history] = await Promise.all([
    memory.recall(query, MOST.onSubject, { only: "advice" }),
    memory.recall(query, 4 * MOST.history, { only: "history", margin: HISTORY_MARGIN }),
  ]);
  const others = memory.latestLessons((text) => ABOUT_CHECKS.test(text), MOST.onChecks);
  const lessons = new Map([...advice.hits, ...others].map((hit) => [hit.id, hit]));
  return {
    lessons: [...lessons.values()].toSorted((a, b) => Number(!!a.outdated) - Number(!!b.outdated)),
    history: history.hits,
  };
}

/** `told` is the rest of the brief. */
export function memoriesSection({ lessons, history }: Memories, told: string): string {
  const news = history.filter((hit) => !isTold(hit, told)).slice(0, MOST.history);
  return section("From memory", describeHits([...lessons, ...news], MAX_BYTES), MAX_BYTES);
}

/** Whether a summary or a commit stands in `told` down to its last words. That of a planning only repeats the specification. */
function isTold({ kind, text }: Hit, told: string): boolean {
  if (kind !== "summary" && kind !== "commit") return false;
  return (
    /\bPlanned \d+ features? (and set up the project )?for: /.test(text) ||
    told.includes(text.replace(/\s+/g, " ").slice(-40))
  );
}
