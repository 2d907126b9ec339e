import { basename } from "node:path";
import { LhaError } from "../../platform/errors.ts";
import { readUserText } from "../../platform/files.ts";
import { assertMerged, faultAt, formatJson, type JsonSource } from "../../platform/json.ts";
import { type Plan, parsePlan } from "./plan.ts";
import { MAX_FEATURES, MAX_PLAN_BYTES, tooManyFeatures } from "./rules.ts";

interface Item {
  category?: string;
  description: string;
  steps: string[];
  passes: boolean;
  /** The lines around the item that are neither a feature nor a step. */
  comments?: string[];
}

const LIST_ITEM = /^(\s*)(?:[-*+]|\d+[.)])\s+(?:\[([ xX~/-]?)\](?:\s+|$))?(.*)$/;

/** Reads a plan under any name: JSON in any form, or a Markdown checklist. */
export function readForeignPlan(path: string): Plan {
  const name = basename(path);
  const text = readUserText(path, MAX_PLAN_BYTES);
  if (text === undefined) throw new LhaError(`${path}: no such file`, "Name a JSON plan or a Markdown checklist.");
  const isJson = /\.json[c5]?$/i.test(name) || (!/\.(md|markdown)$/i.test(name) && /^\s*([{[]|\/[/*])/.test(text));
  const source = { name, text: isJson ? text : formatJson(readChecklist({ name, text })) };
  return { ...parsePlan(source), converted: true };
}

/** A box is a feature, the list items beneath it are its steps, and the heading above it is its category. */
function readChecklist(source: JsonSource): Item[] {
  assertMerged(source);
  const items: Item[] = [];
  let category: string | undefined;
  let open: { item: Item; indent: number } | undefined;
  let loose: string[] = [];
  let quoted = false;
  for (const line of source.text.replaceAll("\t", "    ").split(/\r\n?|\n/)) {
    const delimits = /^\s*(```|~~~)/.test(line) || (quoted ? /-->\s*$/ : /^\s*<!--(?!.*-->)/).test(line);
    if (delimits) quoted = !quoted;
    const words = line.trim();
    if (words === "") continue;
    const [, , box, rest] = (quoted ? undefined : LIST_ITEM.exec(line)) ?? [];
    const indent = line.search(/\S/);
    if (open && indent <= open.indent) open = undefined;
    if (open && !quoted && !delimits) {
      continueItem(open.item, rest?.trim(), words);
    } else if (box !== undefined && rest?.trim()) {
      const item = { category, description: rest.trim(), steps: [], passes: /x/i.test(box) };
      open = { item: loose.length > 0 ? { ...item, comments: loose } : item, indent };
      items.push(open.item);
      loose = [];
    } else {
      if (!quoted) category = /^#{1,6}\s+(.*[^\s#])/.exec(line)?.[1] ?? category;
      loose.push(line.trimEnd());
    }
  }
  if (items.length > MAX_FEATURES) throw tooManyFeatures(source.name, items.length);
  const last = items.at(-1);
  if (!last)
    throw faultAt(source, 0, 'this is no plan: it is neither JSON nor a checklist with lines like "- [ ] Sign in"');
  if (loose.length > 0) last.comments = [...(last.comments ?? []), ...loose];
  return items;
}

/** An indented line is a new step, or carries on the sentence above it. */
function continueItem(item: Item, step: string | undefined, words: string): void {
  if (step !== undefined) item.steps.push(step);
  else if (item.steps.length > 0) item.steps.push(`${item.steps.pop()} ${words}`);
  else item.description += ` ${words}`;
}
