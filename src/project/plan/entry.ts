import type { Node } from "jsonc-parser";
import { faultAt, type JsonSource } from "../../platform/json.ts";
import { type Field, fieldsOf, saysDone, textOf } from "./fields.ts";
import type { PlanEntry } from "./find.ts";
import { copyOf, type Member, membersOf, pieceOf, print } from "./json-text.ts";
import type { Feature } from "./rules.ts";
import { DEFAULT_CATEGORY } from "./rules.ts";

/** A feature as it was understood, and the value that each of its fields came from. */
export interface ParsedEntry extends PlanEntry {
  /** Its `id` is empty if the file gives none. */
  feature: Feature;
  origins: Partial<Record<Field, Node>>;
}

export function readEntry(entry: PlanEntry, source: JsonSource): ParsedEntry {
  const { node, key, group } = entry;
  const { text } = source;
  const fields = fieldsOf(node);
  const hasText = (value: Node): boolean => textOf(value, text) !== undefined;
  const origins = {
    id: fields.id?.find(hasText),
    category: fields.category?.find(hasText),
    description: fields.description?.find((value) => value.type === "string" && hasText(value)),
    steps: fields.steps?.find((value) => stepsOf(value, text).length > 0) ?? fields.steps?.[0],
    passes: fields.passes?.find((value) => !value.children),
    depends_on: fields.depends_on?.find((value) => value.type !== "object" && value.type !== "boolean"),
  };
  const name = key && !/^\d+$/.test(key) ? key : "";
  const description: string = origins.description?.value ?? name;
  if (!description.trim()) throw faultAt(source, node.offset, 'a feature must be an object with a "description"');
  const feature = {
    id: textOf(origins.id, text) ?? (origins.description ? name : ""),
    category: textOf(origins.category, text) ?? group ?? DEFAULT_CATEGORY,
    description,
    steps: origins.steps ? stepsOf(origins.steps, text) : [],
    passes: origins.passes !== undefined && saysDone(origins.passes),
    depends_on: origins.depends_on ? dependenciesOf(origins.depends_on, text) : [],
    title: membersOf(node).find(([name, value]) => name === "title" && value !== origins.description)?.[1].value,
  };
  return { ...entry, feature, origins };
}

/** The feature in lha's form. A value that its new field does not say in full stays beside it. */
export function writeEntry({ node, feature, origins }: ParsedEntry, text: string): Member[] {
  const { title: _, depends_on, ...always } = feature;
  const own = Object.entries(origins.depends_on ? { ...always, depends_on } : always);
  const members: Member[] = own.map(([key, value]) => [key, pieceOf(value)]);
  const carried = new Set(
    own.flatMap(([key, value]) => {
      const origin = origins[key as Field];
      return origin && isSame(origin, value, text) ? [origin] : [];
    }),
  );
  const taken = new Set([...own.map(([key]) => key), "depends_on"]);
  for (const [key, value] of membersOf(node)) {
    if (carried.has(value) || (taken.has(key) && value.type === "null")) continue;
    members.push([freeKey(key, taken), copyOf(value, text)]);
  }
  return members;
}

/** `key`, or a name like it that is not in `taken`, which it joins. */
export function freeKey(key: string, taken: Set<string>): string {
  let free = key;
  while (taken.has(free)) free = `original_${free}`;
  taken.add(free);
  return free;
}

function isSame(node: Node, value: string | boolean | string[], text: string): boolean {
  if (!Array.isArray(value)) return node.value === value || textOf(node, text) === value;
  const items = node.type === "array" ? (node.children ?? []) : [node];
  return items.length === value.length && items.every((item, index) => isSame(item, value[index] ?? "", text));
}

function stepsOf(node: Node, text: string): string[] {
  if (node.type === "string") return node.value.split(/\r?\n/).filter((line: string) => line.trim() !== "");
  const items = node.type === "array" ? (node.children ?? []) : membersOf(node).map(([, value]) => value);
  return items.filter((item) => item.type !== "null").map((item) => wordsOf(item, text));
}

/** A step that is an object, such as `{"action": …, "expected": …}`, as one sentence. */
function wordsOf(node: Node, text: string): string {
  if (node.type === "string") return node.value;
  const parts = membersOf(node).filter(([, value]) => value.type === "string");
  if (parts.length === 0) return print(copyOf(node, text), { indent: "", eol: "" });
  return parts.map(([key, value]) => (parts.length === 1 ? value.value : `${key}: ${value.value}`)).join("; ");
}

function dependenciesOf(node: Node, text: string): string[] {
  if (node.type === "string") return node.value.split(/\s*,\s*/).filter((id: string) => !/^(|none|-)$/i.test(id));
  const items = node.type === "array" ? (node.children ?? []) : [node];
  return items.map((item) => textOf(fieldsOf(item).id?.[0] ?? item, text) ?? wordsOf(item, text));
}
