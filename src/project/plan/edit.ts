import { hash } from "node:crypto";
import type { Node } from "jsonc-parser";
import { LhaError } from "../../platform/errors.ts";
import { parseJsonTree } from "../../platform/json.ts";
import { FILES } from "../layout.ts";
import { endOf, type Member, membersOf, pieceOf, print, styleOf } from "./json-text.ts";
import type { Feature, Plan } from "./plan.ts";
import { DEFAULT_CATEGORY, findPlanFault, idsAfter, MAX_FEATURES, MAX_PLAN_BYTES, tooManyFeatures } from "./rules.ts";

type NewFeature = Pick<Feature, "id" | "category" | "description" | "steps" | "images"> & { depends_on?: string[] };

// Each edit splices the text and leaves every other byte alone, so a diff shows only what changed.

export function setPasses(plan: Plan, id: string, passes: boolean): Plan {
  const { index, feature } = find(plan, id);
  if (feature.passes === passes) return plan;
  const value = valueAt(entryAt(plan, index), "passes") as Node;
  const text = splice(plan.text, value.offset, endOf(value), String(passes));
  return { ...plan, text, features: plan.features.with(index, { ...feature, passes }) };
}

export function nextIds(plan: Plan | undefined, count: number): string[] {
  return idsAfter(plan?.features.map(({ id }) => id) ?? [], plan?.usedIds ?? [], count);
}

/** Adds failing features at the end, or ahead of the feature `before`. */
export function addFeatures(plan: Plan | undefined, features: NewFeature[], before?: string): Plan {
  if (plan && features.length === 0) return plan;
  const added = features.map(({ id, category, description, steps, depends_on = [], images }) => {
    const feature = { id, category: category || DEFAULT_CATEGORY, description, steps, passes: false, depends_on };
    return images?.length ? { ...feature, images } : feature;
  });
  const entries = added.map(({ depends_on, ...always }) => {
    const fields = Object.entries(depends_on.length > 0 ? { ...always, depends_on } : always);
    return { members: fields.map(([key, value]): Member => [key, pieceOf(value)]) };
  });
  if (!plan?.features.length)
    return checked({ features: added, text: `${print(entries, { indent: "  ", eol: "\n" })}\n`, converted: false });

  const index = before === undefined ? plan.features.length : find(plan, before).index;
  const neighbour = entryAt(plan, Math.min(index, plan.features.length - 1));
  const gap = gapBefore(neighbour, plan.text);
  const onOneLine = !plan.text.slice(neighbour.offset, endOf(neighbour)).includes("\n");
  const style = onOneLine ? { indent: "", eol: "" } : styleOf(plan.text);
  const block = entries.map((entry) => print(entry, style, gap.replace(/^\s*\n/, ""))).join(`,${gap}`);
  const text =
    before === undefined
      ? splice(plan.text, endOf(neighbour), endOf(neighbour), `,${gap}${block}`)
      : splice(plan.text, neighbour.offset, neighbour.offset, `${block},${gap}`);
  return checked({ ...plan, text, features: plan.features.slice(0, index).concat(added, plan.features.slice(index)) });
}

export function addDependencies(plan: Plan, id: string, on: string[]): Plan {
  const { depends_on } = find(plan, id).feature;
  if (on.every((other) => depends_on.includes(other))) return plan;
  return setList(plan, id, "depends_on", [...new Set([...depends_on, ...on])]);
}

export function addStep(plan: Plan, id: string, step: string): Plan {
  return setList(plan, id, "steps", [...find(plan, id).feature.steps, step]);
}

/** Puts a feature at `place`, counted from 0. The entries move, and what stands between them stays. */
export function moveFeature(plan: Plan, id: string, place: number): Plan {
  const { index } = find(plan, id);
  const moved = <T>(list: readonly T[]): T[] => list.toSpliced(index, 1).toSpliced(place, 0, list[index] as T);
  const entries = entriesOf(plan);
  const texts = moved(entries.map((entry) => plan.text.slice(entry.offset, endOf(entry))));
  const pieces = entries.map((entry, at) => texts[at] + plan.text.slice(endOf(entry), entries[at + 1]?.offset));
  return { ...plan, text: plan.text.slice(0, entries[0]?.offset) + pieces.join(""), features: moved(plan.features) };
}

function setList(plan: Plan, id: string, key: "depends_on" | "steps", values: string[]): Plan {
  const { index, feature } = find(plan, id);
  const entry = entryAt(plan, index);
  const last = entry.children?.at(-1) as Node;
  const gap = gapBefore(last, plan.text);
  const style = gap.includes("\n") ? styleOf(plan.text) : { indent: "", eol: "" };
  const list = print(pieceOf(values), style, gap.replace(/^\s*\n/, ""));
  const old = valueAt(entry, key);
  const text = old
    ? splice(plan.text, old.offset, endOf(old), list)
    : splice(plan.text, endOf(last), endOf(last), `,${gap}"${key}":${gap && " "}${list}`);
  return checked({ ...plan, text, features: plan.features.with(index, { ...feature, [key]: values }) });
}

/** Stands for what the feature asks, so that a record can tell when a person has reworded it. */
export function wordingOf({ description, steps }: Feature): string {
  return hash("sha256", `${description}\0${steps.join("\0")}`).slice(0, 12);
}

function find(plan: Plan, id: string): { index: number; feature: Feature } {
  const index = plan.features.findIndex((feature) => feature.id === id);
  const feature = plan.features[index];
  if (!feature) throw new LhaError(`${FILES.plan} has no feature "${id}"`, "`lha status --json` lists the ids.");
  return { index, feature };
}

function entryAt(plan: Plan, index: number): Node {
  return entriesOf(plan)[index] as Node;
}

function entriesOf({ text }: Plan): Node[] {
  return parseJsonTree({ name: FILES.plan, text }).children ?? [];
}

function valueAt(entry: Node, key: string): Node | undefined {
  return membersOf(entry).findLast(([name]) => name === key)?.[1];
}

/** The white space that leads up to `node`. */
function gapBefore(node: Node, text: string): string {
  return text.slice(text.slice(0, node.offset).trimEnd().length, node.offset);
}

function splice(text: string, start: number, end: number, insert: string): string {
  return text.slice(0, start) + insert + text.slice(end);
}

/** An edit must never give a plan that the next command would refuse. */
function checked(plan: Plan): Plan {
  if (plan.features.length > MAX_FEATURES) throw tooManyFeatures(FILES.plan, plan.features.length);
  const tooBig = Buffer.byteLength(plan.text) > MAX_PLAN_BYTES && `it would be over ${MAX_PLAN_BYTES / 1e6} MB`;
  const blank = plan.features.find(({ description }) => description.trim() === "");
  const cause = tooBig || (blank && `"${blank.id}" has no description`) || findPlanFault(plan.features)?.cause;
  if (cause) throw new LhaError(`cannot change ${FILES.plan}: ${cause}`, "Nothing was changed.");
  return plan;
}
