// Slips that a coder could make in old code, each at a feature drawn at random.
import { hash } from "node:crypto";
import type { Feature } from "./features.ts";
import { HELPERS_FILE } from "./fields.ts";
import { apiFile, callOf, modulesOf, pageFile, routeOf } from "./source.ts";

export interface Regression {
  kind: string;
  feature: Feature;
  path: string;
  sound: string;
  broken: string;
  /** The features whose checks it breaks. */
  victims: string[];
}

type Slip = (feature: Feature) => [path: string, from: string, to: string] | undefined;

const SLIPS: Record<string, Slip> = {
  "wrong label": ({ area, button }) => [pageFile(area), `button="${button}"`, 'button="Submit"'],
  "handler throws": (one) => [pageFile(one.area), callOf(one), `event.target.form.reset();\n    ${callOf(one)}`],
  "broken route": (one) => [apiFile(one.area), routeOf(one), routeOf(one).replace("/api/", "/api/v2/")],
  "shared helper": ({ field }) => field && [HELPERS_FILE, field.body, field.body.replace(...field.slip)],
};

/** The kinds take turns, and no feature is drawn twice. */
export function drawRegressions(built: Feature[], count: number, seed: string): Regression[] {
  const lot = ({ id }: Feature) => hash("sha256", `${seed} ${id}`);
  const pool = built.toSorted((a, b) => lot(a).localeCompare(lot(b)));
  const kinds = Object.entries(SLIPS);
  return Array.from({ length: count }, (_, index) => {
    const [kind, slip] = kinds[index % kinds.length];
    const feature = pool.find(slip);
    const edit = feature && slip(feature);
    if (!edit) throw new Error(`${built.length} features are too few for ${count} regressions`);
    pool.splice(pool.indexOf(feature), 1);
    const [path, from, to] = edit;
    const sound = modulesOf(feature, built)[path];
    const victims = built.filter((other) => isVictim(other, feature, path)).map(({ id }) => id);
    return { kind, feature, path, sound, broken: sound.replace(from, () => to), victims };
  });
}

function isVictim(other: Feature, feature: Feature, path: string) {
  if (path === HELPERS_FILE) return other.field === feature.field;
  // Every check of an area begins by adding an item.
  return feature.component === "Add" ? other.area.slug === feature.area.slug : other === feature;
}
