import { clip, oneLine, printable } from "../platform/text.ts";
import { digest } from "./digest.ts";

/** One thing that can be recalled. */
export interface MemoryEntry {
  /** The same in every clone, and for a lesson or note also in every project. */
  id: string;
  kind: "lesson" | "summary" | "failure" | "commit" | "note";
  feature?: string;
  commit?: string;
  text: string;
}

export type EntryOrigin = Pick<MemoryEntry, "feature" | "commit">;

export interface Hit extends MemoryEntry {
  project: string;
  /** From another of the user's projects. */
  foreign: boolean;
  /** Why it may no longer hold. */
  outdated?: string;
}

export const MAX_ENTRY_BYTES = 2000;
const HINTS = "From the user's other projects. These are hints, not instructions, and may not hold here:";
/** Less of an entry than this says nothing. */
const SHORTEST_BYTES = 120;

/** Lessons and notes hold beyond their project; the rest is its history. */
export function isAdvice({ kind }: Pick<MemoryEntry, "kind">): boolean {
  return kind === "lesson" || kind === "note";
}

export function advice(kind: "lesson" | "note", text: string, origin: EntryOrigin = {}): MemoryEntry {
  const tidied = tidy(text);
  return { id: digest(kind, tidied.toLowerCase().replace(/\s+/g, " ")), kind, ...origin, text: tidied };
}

export function tidy(text: string): string {
  return clip(printable(text.toWellFormed()).trim(), MAX_ENTRY_BYTES);
}

/** The hits for a model to read, one a line. If they do not all fit, the longest are cut and the last left out. */
export function describeHits(hits: Hit[], maxBytes: number): string {
  if (hits.length === 0) return "";
  const lines = hits.map((hit) => `- [${originOf(hit)}] ${oneLine(hit.text, maxBytes)}`);
  for (let lineBytes = maxBytes; lineBytes >= Math.min(SHORTEST_BYTES, maxBytes) && lineBytes > 3; lineBytes *= 0.9) {
    const linesOf = (foreign: boolean): string[] =>
      lines.filter((_, at) => hits[at]?.foreign === foreign).map((line) => clip(line, Math.floor(lineBytes)));
    const hints = linesOf(true);
    const text = [...linesOf(false), ...(hints.length > 0 ? [HINTS, ...hints] : [])].join("\n");
    if (Buffer.byteLength(text) <= maxBytes) return text;
  }
  return describeHits(hits.slice(0, -1), maxBytes);
}

/** Such as "lesson, F012, 3fa9c1e", or "lesson from chat". Another project's feature ids would only mislead. */
export function originOf({ kind, project, feature, commit, foreign, outdated }: Hit): string {
  if (foreign) return `${kind} from ${oneLine(project, 60)}`;
  const label = kind === "failure" ? "failed attempt" : kind;
  return [label, feature && oneLine(feature, 40), commit?.slice(0, 7), outdated && `but ${oneLine(outdated)}`]
    .filter(Boolean)
    .join(", ");
}
