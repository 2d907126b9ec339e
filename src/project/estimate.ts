import type { Project } from "./project.ts";
import type { SessionRecord } from "./records.ts";
import type { Status } from "./state.ts";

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
  const landed = recent.filter(({ outcome }) => outcome === "passed" || outcome === "waiting").length;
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
