import { LhaError } from "../../platform/errors.ts";
import { oneLine } from "../../platform/text.ts";
import { fileNameOf } from "../layout.ts";
import type { SessionRecord } from "../records.ts";

export const MAX_FEATURES = 20_000;
export const MAX_PLAN_BYTES = 20e6;
export const DEFAULT_CATEGORY = "functional";
/** File systems allow 255, and git adds a suffix to the name of a file that it writes. */
const MAX_NAME_BYTES = 200;
const NUMBERED = /^([A-Za-z_-]{0,20})(\d{1,9})$/;

export interface Feature {
  id: string;
  category: string;
  description: string;
  steps: string[];
  passes: boolean;
  depends_on: string[];
  /** The headline that an imported plan gave beside the description. */
  title?: string;
  /** Pictures of what is wanted, as paths from the project's folder. */
  images?: string[];
}

export interface PlanFault {
  index: number;
  field: "id" | "depends_on";
  cause: string;
}

/** The first thing that keeps these features from being a plan that can be worked through. */
export function findPlanFault(features: readonly Feature[]): PlanFault | undefined {
  const indexOf = new Map<string, number>();
  for (const [index, { id }] of features.entries()) {
    const cause = indexOf.has(id) ? `repeated id ${quote(id)}: an earlier feature has it too` : idProblem(id);
    if (cause) return { index, field: "id", cause };
    indexOf.set(id, index);
  }
  for (const [index, { id, depends_on }] of features.entries()) {
    const unknown = depends_on.find((other) => !indexOf.has(other));
    if (unknown === undefined) continue;
    const cause = `unknown dependency: ${quote(id)} depends on ${quote(unknown)}, and no feature has that id`;
    return { index, field: "depends_on", cause };
  }
  const circle = findCircle(features.map(({ depends_on }) => depends_on.flatMap((id) => indexOf.get(id) ?? [])));
  if (!circle) return undefined;
  const ids = circle.map((index) => oneLine(features[index]?.id ?? "", 60));
  const shown = ids.length > 8 ? [...ids.slice(0, 4), "…", ...ids.slice(-3)] : ids;
  return { index: circle[0] ?? 0, field: "depends_on", cause: `circular dependency: ${shown.join(" → ")}` };
}

export function tooManyFeatures(name: string, count: number): LhaError {
  return new LhaError(
    `${name} has ${count.toLocaleString("en-US")} features, over the limit of ${MAX_FEATURES.toLocaleString("en-US")}`,
    "Nothing was changed. Divide the work into several projects.",
  );
}

function idProblem(id: string): string | undefined {
  if (/^\w[\w.-]{0,60}$/.test(id)) return undefined;
  if (/[\p{Cc}\p{Cs}]/u.test(id)) return `the id ${quote(id)} holds a control character`;
  if (Buffer.byteLength(fileNameOf(id)) > MAX_NAME_BYTES) return `the id ${quote(id)} is too long to name a file`;
  return undefined;
}

/** A path that comes back to its start. The search keeps its own stack, since a chain may be 20,000 long. */
function findCircle(edges: readonly number[][]): number[] | undefined {
  const marks: ("open" | "closed" | undefined)[] = new Array(edges.length);
  for (const start of edges.keys()) {
    const path = marks[start] ? [] : [start];
    for (let at = path.at(-1); at !== undefined; at = path.at(-1)) {
      const next = edges[at]?.pop();
      marks[at] = next === undefined ? "closed" : "open";
      if (next === undefined) path.pop();
      else if (marks[next] === "open") return [...path.slice(path.indexOf(next)), next];
      else if (!marks[next]) path.push(next);
    }
  }
  return undefined;
}

function quote(id: string): string {
  return oneLine(JSON.stringify(id), 60);
}

/** The ids that follow `ids` and `used`: F001, F002, … or in the plan's own pattern, such as US-004 after US-003. */
export function idsAfter(ids: readonly string[], used: readonly string[], count: number): string[] {
  const model = ids.find((id) => /^F\d{3,9}$/.test(id)) ?? ids.findLast((id) => NUMBERED.test(id)) ?? "F001";
  const [, prefix = "", digits = ""] = NUMBERED.exec(model) ?? [];
  const highest = [...ids, ...used].reduce((most, id) => {
    const match = NUMBERED.exec(id);
    return match?.[1] === prefix ? Math.max(most, Number(match[2])) : most;
  }, 0);
  return Array.from({ length: count }, (_, index) => prefix + String(highest + 1 + index).padStart(digits.length, "0"));
}

/** The features that have a past in the project, whether or not the plan still lists them. */
export function usedIds(records: readonly SessionRecord[], checks: ReadonlySet<string>): string[] {
  return [...new Set([...checks, ...records.flatMap(({ feature }) => feature ?? [])])];
}
