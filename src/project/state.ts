import { LhaError } from "../platform/errors.ts";
import { oneLine, plural, shellWord } from "../platform/text.ts";
import { addSpend, NO_SPEND, type Spend } from "../trace/spend.ts";
import type { Config } from "./config.ts";
import { type Account, accountIn, isSameTask, type Ledger, ledgerOf, type Wait } from "./ledger.ts";
import { wordingOf } from "./plan/edit.ts";
import type { Feature } from "./plan/plan.ts";
import type { Project } from "./project.ts";
import type { Flake, SessionRecord } from "./records.ts";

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
  /** Of a passing feature: its check was seen both to pass and to fail on one tree since it last passed. */
  flaky?: Flake;
  /** The sessions that set out to steady its check, since the last retry. */
  steadyings: number;
  /** It is flaky and has had all its sessions, so it needs a person. */
  staysFlaky: boolean;
  /** How many splits lie above it. */
  depth: number;
  /** The record with its question or its branch. The feature is waiting, unless that record only `steadies` it. */
  wait?: Wait;
}

/** Something that only a person can do. */
export interface Need {
  /** The same for as long as it is the same need. */
  key: string;
  /** A sentence that ends in its command. */
  text: string;
  feature?: string;
  wait?: Wait;
}

export interface Status {
  features: FeatureStatus[];
  counts: Record<FeatureState, number>;
  spend: Spend;
  /** Every record but a person's decisions. */
  sessions: number;
  /** What is ready to be worked on, in order: repairs, flaky checks, failing features, then claims. */
  queue: FeatureStatus[];
  /** The records of verified work that sits on a branch, a feature's or not. */
  waiting: Wait[];
  /** Why the project is stopped until `lha feature retry`. */
  stopped: string | undefined;
  /** Most urgent first. */
  needs: Need[];
  /** Every feature is passing or skipped. */
  complete: boolean;
  /** The `at_end` specialist that is still to look at the complete plan. */
  finalRound: string | undefined;
  /** A sentence on each that the limit has stopped. */
  outOfRounds: string[];
}

/** Derives every state and count from the plan, the stored checks and the records. Nothing else is kept. */
export function statusOf(project: Project): Status {
  const { plan, records, config } = project;
  const ledger = ledgerOf(records, config.limits);
  const features = plan.features.map((feature) => featureStatus(feature, accountIn(ledger, feature.id), project));
  const counts = countStates(features);
  const complete = counts.passing + counts.skipped === features.length;
  const stopped = complete ? undefined : describeStop(ledger, config.limits);
  const unsatisfied = complete ? unsatisfiedRoles(project) : [];
  const otherWaits = [...ledger.otherWaiting.values()];
  return {
    features,
    counts,
    spend: records.reduce<Spend>(addSpend, NO_SPEND),
    sessions: records.filter(({ kind }) => kind !== "decision").length,
    queue: queueOf(features),
    waiting: [...features.flatMap(({ wait }) => (wait?.outcome === "waiting" ? wait : [])), ...otherWaits],
    stopped,
    needs: needsOf(features, stopped, otherWaits),
    complete,
    finalRound: unsatisfied.find(({ isDue }) => isDue)?.role,
    outOfRounds: unsatisfied.flatMap(({ role, isDue }) => (isDue ? [] : describeLastRound(role, config.limits))),
  };
}

/**
 * The `at_end` specialists that have yet to have a round which adds nothing to build. Rounds count from when the plan
 * was last made or extended.
 */
function unsatisfiedRoles({ config, records }: Project): { role: string; isDue: boolean }[] {
  const planned = records.findLastIndex(
    ({ kind, outcome }) => (kind === "init" || kind === "add") && outcome === "done",
  );
  return Object.entries(config.roles).flatMap(([role, { at_end }]) => {
    if (!at_end) return [];
    const rounds = records
      .slice(planned + 1)
      .filter((one) => one.at_end && one.role === role && one.outcome !== "interrupted");
    const { outcome = "failed", added = [], journeys = [] } = rounds.at(-1) ?? {};
    return outcome === "failed" || added.length > journeys.length
      ? { role, isDue: rounds.length < config.limits.end_rounds }
      : [];
  });
}

export function countStates(features: readonly FeatureStatus[]): Status["counts"] {
  const counts = { passing: 0, claimed: 0, failing: 0, waiting: 0, blocked: 0, skipped: 0 };
  for (const { state } of features) counts[state]++;
  return counts;
}

function featureStatus(feature: Feature, account: Account, { checks, config }: Project): FeatureStatus {
  const { attempts, history, depth, verdict, wait, steadyings } = account;
  const wording = verdict === undefined ? undefined : wordingOf(feature);
  const failures = account.failures.filter((failure) =>
    isSameTask(failure, { wording, claimed: feature.passes }),
  ).length;
  const agreed = verdict === undefined || (typeof verdict === "object" && (verdict.wording ?? wording) === wording);
  const passing = feature.passes && checks.has(feature.id) && agreed;

  let state: FeatureState = feature.passes ? "claimed" : "failing";
  if (account.skipped) state = "skipped";
  // The gate guards only what is passing, and must go on guarding a flaky check while its repair waits.
  else if (passing && (!wait || wait.steadies)) state = "passing";
  else if (wait) state = "waiting";
  else if (failures >= config.limits.attempts) state = "blocked";
  const demoted = state === "failing" && account.demoted && checks.has(feature.id);
  const flaky = state === "passing" ? account.flaky : undefined;
  const staysFlaky = flaky !== undefined && !wait && steadyings >= config.limits.attempts;
  // Spreading `feature` takes several times as long, which shows at thousands of features.
  return Object.assign(
    { state, attempts, failures, history, demoted, flaky, steadyings, staysFlaky, depth, wait },
    feature,
  );
}

function queueOf(features: readonly FeatureStatus[]): FeatureStatus[] {
  const met = new Set(features.filter(({ state }) => state === "passing" || state === "claimed").map(({ id }) => id));
  const ready = features.filter(({ demoted, depends_on }) => !demoted && depends_on.every((id) => met.has(id)));
  return [
    ...features.filter(({ demoted }) => demoted),
    ...features.filter(({ flaky, staysFlaky, wait }) => flaky && !staysFlaky && !wait),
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

function describeStop({ blockedInARow, failedStarts }: Ledger, limits: Config["limits"]): string | undefined {
  if (blockedInARow.size >= limits.blocked_in_a_row) {
    const ids = oneLine([...blockedInARow].join(", "));
    return `${plural(blockedInARow.size, "feature")} in a row became blocked (${ids})`;
  }
  if (failedStarts < limits.attempts) return undefined;
  return `the app does not start, and ${plural(failedStarts, "repair")} in a row failed`;
}

export function needsOf(
  features: readonly FeatureStatus[],
  stopped: string | undefined,
  otherWaits: readonly Wait[] = [],
): Need[] {
  const open = features.filter(({ state }) => state === "failing" || state === "claimed");
  const wanted = new Set(open.flatMap(({ depends_on }) => depends_on));
  const about = (describe: (feature: FeatureStatus) => string) => (feature: FeatureStatus) => {
    const key = `${feature.state} ${feature.id} ${feature.history.at(-1)?.id}`;
    return { key, text: describe(feature), feature: feature.id };
  };
  const waits = [...features.flatMap(({ wait }) => wait ?? []), ...otherWaits];
  const stop = `The project is stopped: ${stopped}. Mend the cause, then run: lha feature retry`;
  return [
    ...(stopped ? [{ key: `stopped ${stopped}`, text: stop }] : []),
    ...waits.map((wait) => ({ key: `wait ${wait.id}`, text: describeWait(wait), feature: wait.feature, wait })),
    ...features.filter(({ state }) => state === "blocked").map(about(describeBlock)),
    ...features.filter(({ staysFlaky }) => staysFlaky).map(about(describeFlake)),
    ...features.filter(({ id, state }) => state === "skipped" && wanted.has(id)).map(about(describeSkip)),
  ];
}

function describeLastRound(role: string, { end_rounds }: Config["limits"]): string {
  const why = `The ${oneLine(role)} has had its ${plural(end_rounds, "round")}, and the last was not clean`;
  return `${why}, so there may be more to find. For another: lha team ${argument(role)}`;
}

function describeWait(wait: Wait): string {
  const id = wait.feature ?? `The ${wait.role ?? wait.kind} session's work`;
  if (wait.outcome === "asked") {
    const question = oneLine(wait.question ?? wait.summary, 1000);
    return `${id} asks: "${question}" Answer with: lha feature answer ${argument(id)} "your answer"`;
  }
  const branch = oneLine(wait.branch ?? "its branch");
  const verified = wait.steadies ? `${id} has a repair of its flaky check that is verified` : `${id} is verified`;
  if (wait.approved)
    return `${verified} and approved. It lands once it would overwrite no edit of yours, with: lha code`;
  if (wait.pull) return `${verified}, and waits for your review: ${oneLine(wait.pull.url)}`;
  return wait.waits_for === "edits"
    ? `${verified}, and waits on ${branch} because it would overwrite your edits. Commit or stash them, then run: lha code`
    : `${verified}, and waits for your review. Land it with: git merge ${argument(branch)}`;
}

function describeBlock({ id, failures }: FeatureStatus): string {
  const why = `${id} is blocked after ${plural(failures, "failed attempt")}`;
  return `${why} (see lha feature show ${argument(id)}). Reword it, skip it, or run: lha feature retry ${argument(id)}`;
}

function describeFlake({ id, steadyings }: FeatureStatus): string {
  const why = `${id} has a check that is still flaky after ${plural(steadyings, "repair")}`;
  return `${why} (see lha feature show ${argument(id)}). Mend the check or the app, then run: lha feature retry ${argument(id)}`;
}

function describeSkip({ id }: FeatureStatus): string {
  return `${id} is skipped, but other features depend on it. Take it out of their depends_on, or run: lha feature retry ${argument(id)}`;
}

/** People paste these commands, so a name from a file must reach lha or git as one plain argument. */
export function argument(name: string): string {
  return name.startsWith("-") ? `-- ${shellWord(name)}` : shellWord(name);
}
