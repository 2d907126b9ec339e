import { clip, oneLine, printable } from "../../platform/text.ts";
import type { SessionRecord } from "../../project/records.ts";
import { utcMinute } from "../units.ts";

/** Markup that is safe to send. Only `html` makes it, so text cannot become markup by being forgotten. */
class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type Html = Markup;
type Value = Html | string | number | false | undefined | readonly Value[];

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };
const trimmed = new WeakMap<TemplateStringsArray, string[]>();

/** Escapes every value. Attributes must be quoted. A line break in the template and its indentation are dropped. */
export function html(template: TemplateStringsArray, ...values: Value[]): Html {
  const pieces = trimmed.get(template) ?? template.map((piece) => piece.replace(/\n\s*/g, ""));
  trimmed.set(template, pieces);
  return new Markup(pieces.reduce((source, piece, index) => source + render(values[index - 1]) + piece));
}

function render(value: Value): string {
  if (value instanceof Markup) return value.source;
  if (value === undefined || value === false) return "";
  if (Array.isArray(value)) return value.map(render).join("");
  const text = String(value);
  return /^[\w .,:/$-]*$/.test(text) ? text : printable(text).replace(/[&<>"']/g, (mark) => ENTITIES[mark] ?? mark);
}

/** lha's own style sheets and scripts. */
export function verbatim(source: string): Html {
  return new Markup(source);
}

/** A sentence in which `backticks` mark code. */
export function prose(text: string, maxBytes: number): Html {
  const pieces = clip(text.trim(), maxBytes).split(/`([^`\n]+)`/);
  return html`${pieces.map((piece, index) => (index % 2 === 1 ? html`<code>${piece}</code>` : piece))}`;
}

/** The same, on one line. */
export function line(text: string, maxBytes = 200): Html {
  return prose(oneLine(text, maxBytes), maxBytes);
}

/** A link out of the page. Records can be edited, so any other kind of address stays text. */
export function webLink(url: string): Html {
  const text = oneLine(url, 400);
  return /^https?:\/\/\S+$/.test(url) ? html`<a href="${url}" rel="noreferrer">${text}</a>` : html`${text}`;
}

/** In UTC; the page's script rewrites it in the reader's zone. */
export function time(when: number | string): Html {
  const text = utcMinute(when);
  return html`${text && html`<time datetime="${new Date(when).toISOString()}">${text}</time>`}`;
}

/** An element's id, whatever characters the plan or a record chose. */
export function anchor(kind: "feature" | "session", id: string): string {
  return `${kind}-${id.replace(/[^A-Za-z0-9-]/g, (character) => `_${character.charCodeAt(0).toString(16)}_`)}`;
}

export function badge(state: string): Html {
  return html`<span class="badge" data-tone="${state}">${state}</span>`;
}

/** A titled part of an open row, or nothing if it has no content. */
export function block(title: string, content: Html | "" | false | undefined): Html {
  return html`${content && html`<div class="block"><h3>${title}</h3>${content}</div>`}`;
}

/** The first `max` items, and how many were left out. */
export function items<T>(list: readonly T[], max: number, show: (item: T) => Value): Html {
  const rest = list.length > max && html`<li class="rest">and ${list.length - max} more</li>`;
  return html`${list.slice(0, max).map((item) => html`<li>${show(item)}</li>`)}${rest}`;
}

/** A line of a list, which opens. */
export interface ListRow {
  id: string;
  /** The attributes that the filters go by. */
  facets: Html;
  head: Html;
  body: Html;
}

/** What the reviewer said of a session's work, and when. */
export function verdictBlock(record: SessionRecord | undefined): Html {
  if (!record?.verdict) return html``;
  const { approve, reason } = record.verdict;
  const words = html`${badge(approve ? "approved" : "vetoed")} <span class="aside">${time(record.ended)}</span> ${prose(reason, 1000)}`;
  return block("Reviewer", html`<p>${words}</p>`);
}
