import { getNodeValue, type Node, visit } from "jsonc-parser";
import { assertKnownFormatIn, faultAt, type JsonSource, parseJsonTree } from "../../platform/json.ts";
import { type Field, fieldsOf, findEntries, type PlanEntry, saysDone, textOf } from "./find.ts";
import { copyOf, endOf, type Member, membersOf, type Piece, pieceOf, print, styleOf } from "./json-text.ts";
import { DEFAULT_CATEGORY, type Feature, idsAfter, MAX_FEATURES, type PlanFault, tooManyFeatures } from "./rules.ts";

/** lha's form is a bare array and carries no version. A later one would be an object that does. */
const PLAN_FORMAT = 1;

interface Conversion {
  features: Feature[];
  text: string;
  /** Where the fault stands in the original. */
  offsetOf(fault: PlanFault): number;
}

/** A feature as it was understood, and the value that each of its fields came from. */
interface ParsedEntry extends PlanEntry {
  /** Its `id` is empty if the file gives none. */
  feature: Feature;
  origins: Partial<Record<Field, Node>>;
}

/** Rewrites a plan in lha's form. What has no place there is kept under `comments` and `about_plan`. */
export function convertPlan(source: JsonSource, used: () => readonly string[]): Conversion {
  const root = parseJsonTree(source);
  const readings = readEntries(root, source);
  giveIds(readings, used);
  resolveDependencies(readings);

  const comments = commentsByEntry(readings, source.text);
  const rest = copyOf(root, source.text, new Set(readings.map(({ node }) => node)));
  const entries = readings.map((reading, index): Piece => {
    const { key, group, feature } = reading;
    const members = writeEntry(reading, source.text);
    const keep = (name: string, value: Piece): void => {
      members.push([freeKey(name, new Set(members.map(([taken]) => taken))), value]);
    };
    if (key && !/^\d+$/.test(key) && key !== feature.id && key !== feature.description) keep("key", pieceOf(key));
    if (group && group !== feature.category) keep("group", pieceOf(group));
    if (comments.has(reading)) keep("comments", pieceOf(comments.get(reading) ?? []));
    if (index === 0 && holdsValue(rest)) keep("about_plan", rest);
    return { members };
  });
  const { indent, eol } = styleOf(source.text);
  return {
    features: readings.map(({ feature }) => feature),
    text: print(entries, { indent: indent || "  ", eol }) + eol,
    offsetOf: ({ index, field }) => (readings[index]?.origins[field] ?? readings[index]?.node ?? root).offset,
  };
}

function readEntries(root: Node, source: JsonSource): ParsedEntry[] {
  const format = membersOf(root).find(([key]) => key === "format")?.[1].value;
  assertKnownFormatIn(source, { format }, PLAN_FORMAT);
  const entries = findEntries(root);
  if (entries.length > MAX_FEATURES) throw tooManyFeatures(source.name, entries.length);
  const isEmpty = root.type === "array" || /"(features|userStories)"\s*:\s*\[\s*\]/.test(source.text);
  if (entries.length === 0 && isEmpty) throw faultAt(source, root.offset, "the list of features is empty");
  if (!entries.some(describesWork)) {
    const cause = 'this is no plan: it holds no list of features, each with a "description" and "steps" or "passes"';
    throw faultAt(source, (entries[0]?.node ?? root).offset, cause);
  }
  return entries.map((entry) => readEntry(entry, source));
}

/** Data science has files of this name too, which name and describe a model's input columns. */
function describesWork({ node, key }: PlanEntry): boolean {
  const { description, passes, steps, id } = fieldsOf(node);
  if (passes || steps) return Boolean(description || key);
  return Boolean(description && (id || !membersOf(node).some(([name]) => name === "name")));
}

/** A list with no ids is numbered by position, so every read agrees. A feature added by hand gets a new id. */
function giveIds(readings: readonly ParsedEntry[], used: () => readonly string[]): void {
  const features = readings.map(({ feature }) => feature);
  const given = features.map(({ id }) => id).filter(Boolean);
  const unnamed = features.filter(({ id }) => !id);
  if (unnamed.length === 0) return;
  const ids = idsAfter(given, given.length > 0 ? used() : [], unnamed.length);
  for (const [index, feature] of unnamed.entries()) feature.id = ids[index] ?? "";
}

/** A dependency may name a feature by its key, name or title, if only one has it. */
function resolveDependencies(readings: readonly ParsedEntry[]): void {
  const ids = new Set(readings.map(({ feature }) => feature.id));
  if (readings.every(({ feature }) => feature.depends_on.every((id) => ids.has(id)))) return;
  const aliases = new Map<unknown, string | undefined>();
  for (const { node, key, feature } of readings) {
    const names = new Set([key, ...(fieldsOf(node).description ?? []).map(({ value }) => value)]);
    for (const name of names) aliases.set(name, aliases.has(name) ? undefined : feature.id);
  }
  for (const { feature, origins } of readings) {
    const resolved = feature.depends_on.map((id) => (ids.has(id) ? id : (aliases.get(id) ?? id)));
    // "requires" and "prerequisites" often hold prose, such as "the user is signed in".
    const mayBeProse = /requi/i.test(origins.depends_on?.parent?.children?.[0]?.value ?? "");
    feature.depends_on = mayBeProse ? resolved.filter((id) => ids.has(id)) : resolved;
  }
}

/** A comment belongs to the feature that holds it or ends on its line, else to the next one, else to the last. */
function commentsByEntry(readings: readonly ParsedEntry[], text: string): Map<ParsedEntry, string[]> {
  const inOrder = readings.toSorted((a, b) => a.node.offset - b.node.offset);
  const comments = new Map<ParsedEntry, string[]>();
  let at = 0;
  const isPast = (reading: ParsedEntry | undefined, offset: number): boolean =>
    reading !== undefined &&
    offset >= endOf(reading.node) &&
    !/^[ \t,]*$/.test(text.slice(endOf(reading.node), offset));
  const onComment = (offset: number, length: number): void => {
    while (at < inOrder.length - 1 && isPast(inOrder[at], offset)) at++;
    const owner = inOrder[at] as ParsedEntry;
    const words = text.slice(offset + 2, offset + length - (text[offset + 1] === "*" ? 2 : 0)).trim();
    if (!comments.has(owner)) comments.set(owner, []);
    comments.get(owner)?.push(words);
  };
  if (/\/[/*]/.test(text)) visit(text, { onComment }, { allowTrailingComma: true });
  return comments;
}

function holdsValue(piece: Piece): boolean {
  if (typeof piece === "string") return true;
  return (Array.isArray(piece) ? piece : piece.members.map(([, value]) => value)).some(holdsValue);
}

function readEntry(entry: PlanEntry, source: JsonSource): ParsedEntry {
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
  const extra = (wanted: string) => {
    const value = membersOf(node).find(([name, value]) => name === wanted && value !== origins.description)?.[1];
    return value && getNodeValue(value);
  };
  const feature = {
    id: textOf(origins.id, text) ?? (origins.description ? name : ""),
    category: textOf(origins.category, text) ?? group ?? DEFAULT_CATEGORY,
    description,
    steps: origins.steps ? stepsOf(origins.steps, text) : [],
    passes: origins.passes !== undefined && saysDone(origins.passes),
    depends_on: origins.depends_on ? dependenciesOf(origins.depends_on, text) : [],
    title: extra("title"),
    images: extra("images"),
  };
  return { ...entry, feature, origins };
}

/** The feature in lha's form. A value that its new field does not say in full stays beside it. */
function writeEntry({ node, feature, origins }: ParsedEntry, text: string): Member[] {
  const { title: _title, images: _images, depends_on, ...always } = feature;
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
function freeKey(key: string, taken: Set<string>): string {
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
