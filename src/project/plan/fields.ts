import type { Node } from "jsonc-parser";
import { membersOf } from "./json-text.ts";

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

export function plainKey(key: string): string {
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
