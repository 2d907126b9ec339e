import MiniSearch from "minisearch";
import { termsOf } from "../platform/terms.ts";
import { clip, oneLine } from "../platform/text.ts";
import type { Document } from "./spec.ts";

/** A run of lines under one heading. */
interface Passage {
  /** Where it begins, counting from 1. */
  line: number;
  /** Its heading and the one above that, as in "Messages > Editing". */
  heading: string;
  /** With its line feeds: the passages, put together, are the document. */
  text: string;
}

/** The whole text if it fits. Otherwise its opening, the passages that bear on `query`, and where the rest is. */
export function excerptSpec(spec: Document, query: string, maxBytes: number): string {
  if (Buffer.byteLength(spec.text) <= maxBytes) return spec.text;
  const passages = splitPassages(spec.text, Math.min(1500, Math.max(200, maxBytes / 6)));
  const ranked = rank(passages, query);
  const chosen = new Set<Passage>();
  let room = maxBytes * 0.8;
  for (const passage of [...opening(passages, maxBytes / 3), ...ranked]) {
    const size = Buffer.byteLength(label(passage, spec.file) + passage.text) + 3;
    if (chosen.has(passage) || size > room) continue;
    chosen.add(passage);
    room -= size;
  }
  const shown = passages.flatMap((passage, index) => {
    if (!chosen.has(passage)) return [];
    return chosen.has(passages[index - 1] as Passage)
      ? passage.text
      : `\n${label(passage, spec.file)}\n${passage.text}`;
  });
  const body = `${shown.join("").trim()}\n\n`;
  const rest = [...new Set([...ranked, ...passages])].filter((passage) => !chosen.has(passage));
  return clip(body + outline(rest, spec.file, maxBytes - Buffer.byteLength(body)), maxBytes);
}

/** The user's own words, which come before the initializer's specification; if they are too long, their start. */
function opening(passages: readonly Passage[], maxBytes: number): Passage[] {
  const end = passages.findIndex(({ text }, index) => index > 0 && /^#+ Specification\b/i.test(text));
  const own = passages.slice(0, Math.max(end, 1));
  return Buffer.byteLength(own.map(({ text }) => text).join("")) <= maxBytes ? own : own.slice(0, 1);
}

function rank(passages: readonly Passage[], query: string): Passage[] {
  const wanted = new Set(termsOf(query));
  const index = new MiniSearch({
    fields: ["heading", "text"],
    tokenize: termsOf,
    // Only the query's words are indexed: the index serves one search.
    processTerm: (term) => wanted.has(term) && term,
  });
  index.addAll(passages.map(({ heading, text }, id) => ({ id, heading, text })));
  const hits = index.search([...wanted].join(" "), { boost: { heading: 2 }, tokenize: (text) => text.split(" ") });
  return hits.flatMap(({ id }) => passages[id] ?? []);
}

function label({ line, heading }: Passage, file: string): string {
  return `[${file}, from line ${line}${heading && `: ${heading}`}]`;
}

/** The sections that were left out, in the file's order. If not all fit, those that come first in `rest` do. */
function outline(rest: readonly Passage[], file: string, maxBytes: number): string {
  const title = `[The rest of ${file} is not shown. Read or search the file for it. By line:]`;
  const entry = ({ line, heading }: Passage): string => `\n${line}: ${heading || "(no heading)"}`;
  const listed = new Map<string, Passage>();
  let room = maxBytes - Buffer.byteLength(title);
  for (const passage of rest) {
    if (listed.has(passage.heading)) continue;
    room -= Buffer.byteLength(entry(passage));
    if (room < 0) break;
    listed.set(passage.heading, passage);
  }
  const inOrder = [...listed.values()].sort((a, b) => a.line - b.line);
  return title + inOrder.map(entry).join("");
}

/** Cuts a document at its headings, and long sections between lines, into passages of at most `maxBytes`. */
function splitPassages(text: string, maxBytes: number): Passage[] {
  const passages: Passage[] = [];
  let trail: Heading[] = [];
  let fenced = false;
  let size = Infinity;
  for (const [index, line] of text.split(/(?<=\n)/).entries()) {
    if (/^\s*(```|~~~)/.test(line)) fenced = !fenced;
    const heading = fenced ? undefined : headingOf(line.trimEnd());
    if (heading) trail = [...trail.filter(({ level }) => level < heading.level), heading];
    for (const [part, piece] of piecesOf(line, maxBytes).entries()) {
      const bytes = Buffer.byteLength(piece);
      const last = passages.at(-1);
      if (last && !(heading && part === 0) && size + bytes <= maxBytes) {
        last.text += piece;
        size += bytes;
      } else {
        const titles = trail.slice(-2).map(({ title }) => title);
        passages.push({ line: index + 1, heading: titles.join(" > "), text: piece });
        size = bytes;
      }
    }
  }
  return passages;
}

interface Heading {
  level: number;
  title: string;
}

/** Markdown's headings, and the opening tags that divide an app_spec.txt. */
function headingOf(line: string): Heading | undefined {
  const [, marks, title] = /^(#{1,6})\s+(.+)$/.exec(line) ?? /^(\s*)<([a-z][\w-]*)>$/i.exec(line) ?? [];
  return title === undefined ? undefined : { level: marks?.length ?? 0, title: oneLine(title, 60) };
}

/** A line that is a whole page, cut after a sentence or a word where there is one. */
function piecesOf(line: string, maxBytes: number): string[] {
  if (Buffer.byteLength(line) < maxBytes) return [line];
  const most = Math.floor(maxBytes / 4);
  return line.match(new RegExp(`.{1,${most}}(?:[.!?] |[。！？]|$)|.{1,${most}} |.{1,${most}}`, "gsu")) ?? [];
}
