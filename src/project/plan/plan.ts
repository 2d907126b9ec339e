import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { LhaError } from "../../platform/errors.ts";
import { isFile, readUserText } from "../../platform/files.ts";
import { faultAt, type JsonSource, jsonFault, parseStrictJson } from "../../platform/json.ts";
import { FILES, type ProjectFiles, readProjectText } from "../layout.ts";
import { readCheckIds, readRecords } from "../records.ts";
import { convertPlan } from "./convert.ts";
import { meaningOf } from "./find.ts";
import {
  DEFAULT_CATEGORY,
  type Feature,
  findPlanFault,
  MAX_FEATURES,
  MAX_PLAN_BYTES,
  tooManyFeatures,
  usedIds,
} from "./rules.ts";

export type { Feature };

export interface Plan {
  features: readonly Feature[];
  /** The file in lha's form. */
  text: string;
  /** The file on disk is in another form. */
  converted: boolean;
  /** Ids that records or checks speak of. A new feature must not get one, or it would inherit a deleted one's past. */
  usedIds?: readonly string[];
}

export function readPlan(files: ProjectFiles): Plan {
  const used = (): string[] => usedIds(readRecords(files), readCheckIds(files));
  for (const name of [FILES.plan, FILES.ralphPlan]) {
    const text = readProjectText(files, name, MAX_PLAN_BYTES);
    if (text === undefined) continue;
    const plan = parsePlan({ name, text }, used);
    const bytes = typeof files === "string" ? statSync(join(files, name)).size : files.get(name)?.length;
    const plainUtf8 = bytes === Buffer.byteLength(text);
    return { ...plan, converted: plan.converted || !plainUtf8 || name !== FILES.plan };
  }
  const place = typeof files === "string" ? `in ${files}` : "on the branch";
  throw new LhaError(`there is no ${FILES.plan} ${place}`, 'Start a project with: lha init "what to build"');
}

/** Whether `readPlan` has something to read. Other tools write a prd.json too; only Ralph's has user stories. */
export function hasPlan(dir: string): boolean {
  if (existsSync(join(dir, FILES.plan))) return true;
  const ralph = join(dir, FILES.ralphPlan);
  return isFile(ralph) && /"(user_?)?stories"/i.test(readUserText(ralph, MAX_PLAN_BYTES) ?? "");
}

/** Reads a plan in any JSON form. `used` is asked only if a feature needs an id. */
export function parsePlan(source: JsonSource, used: () => readonly string[] = () => []): Plan {
  const value = parseStrictJson(source.text);
  // The commonest forms are counted at once, so that a huge one is refused before the slower parse.
  const list: unknown = Object(value).features ?? value;
  if (Array.isArray(list) && list.length > MAX_FEATURES) throw tooManyFeatures(source.name, list.length);
  if (Array.isArray(value) && value.length > 0 && value.every(isInOwnForm)) {
    const features = value.map(toFeature);
    const fault = findPlanFault(features);
    if (fault) throw jsonFault(source, [fault.index, fault.field], fault.cause);
    return { features, text: source.text, converted: false };
  }
  const { features, text, offsetOf } = convertPlan(source, used);
  const fault = findPlanFault(features);
  if (fault) throw faultAt(source, offsetOf(fault), fault.cause);
  return { features: features.map(toFeature), text, converted: true };
}

type StoredFeature = Omit<Feature, "category" | "depends_on"> & Partial<Feature>;

// By hand, not with a schema: this runs on every feature at every start.
function isInOwnForm(entry: unknown): entry is StoredFeature {
  const { id, category = "", description, steps, passes, depends_on } = Object(entry);
  return (
    [id, description].every((value) => isText(value) && value.trim() !== "") &&
    isText(category) &&
    isTexts(steps) &&
    typeof passes === "boolean" &&
    (depends_on === undefined ? !Object.entries(entry as object).some(namesDependencies) : isTexts(depends_on))
  );
}

function isText(value: unknown): boolean {
  return typeof value === "string";
}

function isTexts(value: unknown): boolean {
  return Array.isArray(value) && value.every(isText);
}

function namesDependencies([key, value]: [string, unknown]): boolean {
  const isList = Array.isArray(value) ? value.length > 0 : typeof value === "string" || typeof value === "number";
  return isList && meaningOf(key) === "depends_on";
}

function toFeature(stored: StoredFeature): Feature {
  const { id, category, description, steps, passes, depends_on = [], title, images } = stored;
  const feature: Feature = { id, category: category || DEFAULT_CATEGORY, description, steps, passes, depends_on };
  if (typeof title === "string" && title !== description) feature.title = title;
  if (images && isTexts([images].flat())) feature.images = [images].flat();
  return feature;
}
