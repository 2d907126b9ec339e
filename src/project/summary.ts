import { dollars, plural } from "../platform/text.ts";
import type { Spend } from "../trace/spend.ts";
import type { Project } from "./project.ts";
import type { Flake, SessionRecord } from "./records.ts";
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

/** The flaky checks, in the plan's order. */
export function flakesOf({ features }: Pick<Status, "features">): Flake[] {
  return features.flatMap(({ flaky }) => flaky ?? []);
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
export function remarksOn({ state, demoted, flaky, failures }: FeatureStatus): string {
  const remarks = [
    demoted && "worked before, and is now broken",
    flaky && "passes, but its check is flaky",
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

export interface Estimate {
  features: number;
  cost_usd: number;
  minutes: number;
  /** It rests on defaults, on few features, or on a model with no price. */
  rough: boolean;
}

/** A guess at one feature, for a project that has landed none. */
const TYPICAL = { cost_usd: 2, minutes: 8 };
/** Features grow dearer as an app grows, so only the latest sessions are a guide. */
const RECENT_SESSIONS = 50;
const ENOUGH_FEATURES = 3;

/** What the failing and claimed features will take, at the recent cost of a landed one, failed attempts included. */
export function estimateRemaining(project: Project, { counts }: Status): Estimate {
  const features = counts.failing + counts.claimed;
  const recent = project.records
    .filter(({ kind }) => kind !== "decision" && kind !== "init" && kind !== "add")
    .slice(-RECENT_SESSIONS);
  const landed = recent.filter(
    ({ outcome, steadies }) => !steadies && (outcome === "passed" || outcome === "waiting"),
  ).length;
  const priced = recent.every(({ unpriced_tokens }) => unpriced_tokens === 0);
  const each = (measure: (record: SessionRecord) => number): number =>
    recent.reduce((sum, record) => sum + measure(record), 0) / landed;
  // A session that was resumed the next morning did not work all night.
  const minutesOf = ({ started, ended }: SessionRecord): number =>
    Math.min(
      Math.max((Date.parse(ended) - Date.parse(started)) / 60_000 || 0, 0),
      project.config.limits.session_minutes,
    );
  return {
    features,
    cost_usd: features * (landed > 0 && priced ? each(({ cost_usd }) => cost_usd) : TYPICAL.cost_usd),
    minutes: features * (landed > 0 ? each(minutesOf) : TYPICAL.minutes),
    rough: landed < ENOUGH_FEATURES || !priced,
  };
}
