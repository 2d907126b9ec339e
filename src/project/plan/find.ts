import type { Node } from "jsonc-parser";
import { membersOf } from "./json-text.ts";

/** One feature of a plan in another form. */
export interface PlanEntry {
  node: Node;
  /** Its key, in a list that is an object. */
  key?: string;
  /** The name of the group that it stands in. */
  group?: string;
}

const LIST_KEYS = ["features", "featurelist", "userstories", "stories", "tasks", "tests", "testcases", "items"];
/** A feature may have `tests` or `tasks` of its own; only these make a group of what holds them. */
const GROUP_KEYS = LIST_KEYS.slice(0, 4);

/** Finds the features in a file: a bare list, one that is wrapped or keyed, or several in named groups. */
export function findEntries(node: Node, group?: string): PlanEntry[] {
  if (node.type === "array") return (node.children ?? []).flatMap((item) => entriesAt({ node: item, group }));
  const members = membersOf(node).filter(([, value]) => value.children);
  const list = listIn(node, LIST_KEYS);
  if (list && (GROUP_KEYS.includes(list.key) || list.value.children?.some((item) => item.children))) {
    const entries = findEntries(list.value, group);
    // Features that are filed beside the list, as in "completed_features", are features too.
    const beside = members.filter(([key, value]) => value !== list.value && /features$/i.test(key) && isList(value));
    const all = [...entries, ...beside.flatMap(([, value]) => findEntries(value, group))];
    return list.key === "userstories" ? byPriority(all) : all.sort((a, b) => a.node.offset - b.node.offset);
  }
  return entriesAmong(members, LIST_KEYS.includes(plainKey(node.parent?.children?.[0]?.value ?? "")), group);
}

/** Searches an object's values. `named`: the object stands under a key such as "features", so it is the list. */
function entriesAmong(members: [string, Node][], named: boolean, group?: string): PlanEntry[] {
  const lists = new Set(members.map(([, value]) => value).filter(isList));
  return members.flatMap(([key, value]) => {
    if (lists.has(value)) return findEntries(value, named || lists.size > 1 ? key : group);
    if (value.type === "array") return [];
    // Beside a list, an object with a name and a status describes the project.
    const mayBeEntry = (named || lists.size === 0) && !listIn(value, [...GROUP_KEYS, "tasks"]);
    const isEntry = /^\d+$/.test(key) || (mayBeEntry && isFeature(value, named));
    return isEntry ? entriesAt({ node: value, key, group }) : findEntries(value, named ? key : group);
  });
}

/** An item of a list is a feature, unless it is a group of them. */
function entriesAt(entry: PlanEntry): PlanEntry[] {
  const fields = fieldsOf(entry.node);
  const keys = fields.steps?.some((steps) => !isList(steps)) ? [] : fields.passes ? GROUP_KEYS : LIST_KEYS;
  const list = listIn(entry.node, keys)?.value;
  const isGroup = list && (isList(list) || (list.children?.length === 0 && listIn(entry.node, GROUP_KEYS)));
  if (!isGroup) return [entry];
  const names = ["category", "name", "title", "id"].map((name) => membersOf(entry.node).find(([key]) => key === name));
  return findEntries(list, names.find((member) => member?.[1].type === "string")?.[1].value ?? entry.key);
}

function listIn(node: Node, keys: readonly string[]): { key: string; value: Node } | undefined {
  const members = membersOf(node).map(([key, value]) => ({ key: plainKey(key), value }));
  return keys.flatMap((name) => members.filter(({ key, value }) => key === name && value.children))[0];
}

/** An array of features, or of groups of them. */
function isList(node: Node): boolean {
  if (node.type !== "array") return false;
  return (node.children ?? []).some((item) => isFeature(item, false) || listIn(item, GROUP_KEYS) !== undefined);
}

/** Outside a list that is named as one, a description alone does not make a feature: projects have them too. */
function isFeature(node: Node, inNamedList: boolean): boolean {
  const meanings = membersOf(node).map(([key]) => meaningOf(key));
  const described = meanings.includes("description");
  const tracked = meanings.includes("passes") || meanings.includes("steps");
  return inNamedList ? described || tracked : described && tracked;
}

/** Ralph works through its stories by `priority`, lowest first. In lha the order is the priority. */
function byPriority(entries: PlanEntry[]): PlanEntry[] {
  const priority = ({ node }: PlanEntry): number => {
    const value = membersOf(node).find(([key]) => key === "priority")?.[1].value;
    return typeof value === "number" ? value : Number.MAX_SAFE_INTEGER;
  };
  return entries.sort((a, b) => priority(a) - priority(b));
}

/** What other plans call a feature's fields, best first. Case, "_" and "-" make no difference. */
const NAMES = {
  id: "id featureid taskid storyid",
  category: "category group area module epic type",
  description: `description desc uservisiblebehavior behavior title summary feature story userstory requirement task
    text name featurename`,
  steps: `steps acceptancecriteria acceptance teststeps verificationsteps criteria acceptancetests verification
    testcases tests validation checks`,
  passes: "passes passed passing pass done completed complete implemented status state",
  depends_on: "dependson dependencies deps depends requires prerequisites blockedby",
};

export type Field = keyof typeof NAMES;

const MEANINGS = new Map(
  Object.entries(NAMES).flatMap(([field, names]) =>
    names.split(/\s+/).map((name, rank) => [name, { field: field as Field, rank }] as const),
  ),
);

const DONE = new Set(
  `true yes 1 x done pass passed passes passing complete completed finished implemented verified shipped closed
   resolved merged 完成 已完成 通过 已通过`.split(/\s+/),
);

/** The values of `entry` that may stand for each field, best first. */
export function fieldsOf(entry: Node): Partial<Record<Field, Node[]>> {
  const found = membersOf(entry).flatMap(([key, value]) => {
    const meaning = MEANINGS.get(plainKey(key));
    return meaning && value.type !== "null" ? [{ ...meaning, value }] : [];
  });
  const fields: Partial<Record<Field, Node[]>> = {};
  // Reversed because, of a repeated key, the last one counts.
  for (const { field, value } of found.reverse().sort((a, b) => a.rank - b.rank)) {
    fields[field] = [...(fields[field] ?? []), value];
  }
  return fields;
}

export function meaningOf(key: string): Field | undefined {
  return (MEANINGS.get(key) ?? MEANINGS.get(plainKey(key)))?.field;
}

function plainKey(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, "");
}

/** Only a word that clearly says so is a pass: a wrong claim would let dependent work start too early. */
export function saysDone(node: Node): boolean {
  const words = String(node.value).toLowerCase();
  return /^\s*[✅✓✔]/u.test(words) || DONE.has(words.replace(/[✅✓✔]/gu, "").trim());
}

/** A string that is not blank, or a number as it was spelled. */
export function textOf(node: Node | undefined, source: string): string | undefined {
  if (node?.type === "number") return source.slice(node.offset, node.offset + node.length);
  return node?.type === "string" && node.value.trim() !== "" ? node.value : undefined;
}
