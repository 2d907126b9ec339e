import { dollars, plural } from "../platform/text.ts";
import type { Spend } from "../trace/spend.ts";
import type { SessionRecord } from "./records.ts";
import { countStates, type FeatureStatus, type Status } from "./state.ts";

export type Category = { name: string; total: number } & Status["counts"];

/** The counts of each category, in the order in which the plan first names them. */
export function categoriesOf(features: readonly FeatureStatus[]): Category[] {
  const groups = new Map<string, FeatureStatus[]>();
  for (const feature of features) {
    if (!groups.has(feature.category)) groups.set(feature.category, []);
    groups.get(feature.category)?.push(feature);
  }
  return [...groups].map(([name, members]) => ({ name, total: members.length, ...countStates(members) }));
}

/** Such as "2 failing, 1 blocked". */
export function describeCounts(counts: Status["counts"]): string {
  return Object.entries(counts)
    .flatMap(([state, count]) => (count > 0 ? `${count} ${state}` : []))
    .join(", ");
}

/** Tokens of a model with no price are never shown as free. */
export function describeCost({ cost_usd, unpriced_tokens }: Pick<Spend, "cost_usd" | "unpriced_tokens">): string {
  if (unpriced_tokens === 0) return dollars(cost_usd);
  const unknown = `an unknown cost (${withCommas(unpriced_tokens)} tokens with no price)`;
  return cost_usd > 0 ? `${dollars(cost_usd)} plus ${unknown}` : unknown;
}

/** What to know of a feature that is about to be worked on, in brackets. Mostly nothing. */
export function remarksOn({ state, demoted, failures }: FeatureStatus): string {
  const remarks = [
    demoted && "worked before, and is now broken",
    state === "claimed" && "claimed, and needs a check",
    failures > 0 && plural(failures, "failed attempt"),
  ].filter(Boolean);
  return remarks.length > 0 ? ` (${remarks.join("; ")})` : "";
}

/** What a record is about: its feature, else its specialist, else its kind. */
export function subjectOf({ feature, role, kind }: SessionRecord): string {
  return feature ?? role ?? (kind === "decision" ? "project" : kind);
}

// toLocaleString would load the locale data, which takes longer than reading a project.
function withCommas(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}
