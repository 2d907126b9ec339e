import { LhaError } from "../platform/errors.ts";
import { oneLine } from "../platform/text.ts";
import { addSpend, NO_SPEND, type Spend } from "../trace/spend.ts";
import { type Account, accountIn, isSameTask, ledgerOf } from "./ledger.ts";
import { describeNeeds, describeStop } from "./needs.ts";
import { wordingOf } from "./plan/edit.ts";
import type { Feature } from "./plan/plan.ts";
import type { Project } from "./project.ts";
import type { SessionRecord } from "./records.ts";

export type FeatureState = "passing" | "claimed" | "failing" | "waiting" | "blocked" | "skipped";

export interface FeatureStatus extends Feature {
  state: FeatureState;
  /** Passed and failed ones, ever. */
  attempts: number;
  /** Since the last pass, retry or rewording. */
  failures: number;
  /** Its records, oldest first. */
  history: SessionRecord[];
  /** It fails, has a stored check, and was found broken since it last passed. */
  demoted: boolean;
  /** How many splits lie above it. */
  depth: number;
  /** Of a waiting feature: the record with its question or its branch. */
  wait?: SessionRecord;
}

export interface Status {
  features: FeatureStatus[];
  counts: Record<FeatureState, number>;
  spend: Spend;
  /** Every record but a person's decisions. */
  sessions: number;
  /** What is ready to be worked on, in order: repairs, failing features, then claims. */
  queue: FeatureStatus[];
  /** The records of verified work that sits on a branch, a feature's or not. */
  waiting: SessionRecord[];
  /** Why the project is stopped until `lha feature retry`. */
  stopped: string | undefined;
  /** Sentences, each with its command. */
  needsPerson: string[];
  /** Every feature is passing or skipped. */
  complete: boolean;
}

/** Derives every state and count from the plan, the stored checks and the records. Nothing else is kept. */
export function statusOf(project: Project): Status {
  const { plan, records, config } = project;
  const ledger = ledgerOf(records, config.limits);
  const features = plan.features.map((feature) => featureStatus(feature, accountIn(ledger, feature.id), project));
  const counts = countStates(features);
  const complete = counts.passing + counts.skipped === features.length;
  const stopped = complete ? undefined : describeStop(ledger, config.limits);
  const otherWaits = [...ledger.otherWaiting.values()];
  return {
    features,
    counts,
    spend: records.reduce<Spend>(addSpend, NO_SPEND),
    sessions: records.filter(({ kind }) => kind !== "decision").length,
    queue: queueOf(features),
    waiting: [...features.flatMap(({ wait }) => (wait?.outcome === "waiting" ? wait : [])), ...otherWaits],
    stopped,
    needsPerson: describeNeeds(features, stopped, otherWaits),
    complete,
  };
}

export function countStates(features: readonly FeatureStatus[]): Status["counts"] {
  const counts = { passing: 0, claimed: 0, failing: 0, waiting: 0, blocked: 0, skipped: 0 };
  for (const { state } of features) counts[state]++;
  return counts;
}

function featureStatus(feature: Feature, account: Account, { checks, config }: Project): FeatureStatus {
  const { attempts, history, depth, verdict, wait } = account;
  const wording = verdict === undefined ? undefined : wordingOf(feature);
  const failures = account.failures.filter((failure) =>
    isSameTask(failure, { wording, claimed: feature.passes }),
  ).length;
  const agreed = verdict === undefined || (typeof verdict === "object" && (verdict.wording ?? wording) === wording);

  let state: FeatureState = feature.passes ? "claimed" : "failing";
  if (account.skipped) state = "skipped";
  else if (wait) state = "waiting";
  else if (feature.passes && checks.has(feature.id) && agreed) state = "passing";
  else if (failures >= config.limits.attempts) state = "blocked";
  const demoted = state === "failing" && account.demoted && checks.has(feature.id);
  // Spreading `feature` takes several times as long, which shows at thousands of features.
  return Object.assign({ state, attempts, failures, history, demoted, depth, wait }, feature);
}

function queueOf(features: readonly FeatureStatus[]): FeatureStatus[] {
  const met = new Set(features.filter(({ state }) => state === "passing" || state === "claimed").map(({ id }) => id));
  const ready = features.filter(({ demoted, depends_on }) => !demoted && depends_on.every((id) => met.has(id)));
  return [
    ...features.filter(({ demoted }) => demoted),
    ...ready.filter(({ state }) => state === "failing"),
    ...ready.filter(({ state }) => state === "claimed"),
  ];
}

/** The feature that a person named. Case matters only where two ids differ in nothing else. */
export function findFeature({ features }: Status, id: string): FeatureStatus {
  const alike = features.filter((feature) => feature.id.toLowerCase() === id.toLowerCase());
  const feature = alike.length === 1 ? alike[0] : alike.find((feature) => feature.id === id);
  if (feature) return feature;
  throw new LhaError(`the plan has no feature "${oneLine(id)}"`, "See the features and their ids with: lha status");
}
