import type { Step } from "../checks/schema.ts";
import { formatCheck } from "../checks/suite.ts";
import { maskSecrets } from "../platform/secrets.ts";
import { clip, oneLine, printable } from "../platform/text.ts";
import { checkPath, type FileChanges } from "../project/layout.ts";
import { addFeatures, nextIds, setPasses } from "../project/plan/edit.ts";
import type { Plan } from "../project/plan/plan.ts";
import { type Demotion, type Flake, makeRecord, type SessionRecord } from "../project/records.ts";
import type { Repository } from "../repo/repository.ts";
import { fingerprint } from "../repo/state.ts";
import { featureOf, isSteadying, type Job, waitingBranchOf } from "../session/job.ts";
import type { Addition } from "../tools/session/draft.ts";
import type { Spend } from "../trace/spend.ts";

/** All that a landing knows of a session. */
export interface SessionReport {
  id: string;
  job: Job;
  started: string;
  spend: Spend;
  rejections?: number;
  /** The checks that were found flaky before or during it. */
  flaky?: Flake[];
  /** The steps that reviewers have written for its feature. */
  reviewerChecks?: Step[][];
  /** What no record or message may hold. */
  secrets: readonly string[];
}

export type RecordFields = Partial<SessionRecord> & Pick<SessionRecord, "outcome">;

/** The session's record as of now, small and free of secrets. */
export function recordOf(session: SessionReport, records: SessionRecord[], fields: RecordFields): SessionRecord {
  const { id, job, started, spend, rejections, flaky, reviewerChecks, secrets } = session;
  const safe = maskSecrets(fields, secrets);
  return makeRecord(records, {
    id,
    kind: waitingBranchOf(job) ? "decision" : job.kind,
    role: job.kind === "specialist" ? job.role : undefined,
    feature: featureOf(job)?.id,
    wording: featureOf(job)?.wording,
    started,
    base: ("ahead" in job && job.ahead?.tip) || job.base,
    ...spend,
    cost_usd: Number(spend.cost_usd.toFixed(6)),
    demoted: fields.outcome === "interrupted" ? undefined : maskSecrets(job.demoted, secrets),
    rejections,
    flaky: maskSecrets(flaky?.slice(0, 50), secrets),
    steadies: isSteadying(job) || undefined,
    at_end: (job.kind === "specialist" && job.atEnd) || undefined,
    // Work that has landed has them in its check.
    reviewer_checks: fields.outcome === "passed" ? undefined : maskSecrets(reviewerChecks, secrets),
    ...safe,
    summary: clip(safe.summary ?? "", 2000),
    lessons: safe.lessons?.slice(0, 10).map((lesson) => clip(lesson, 1000)),
    reflection: safe.reflection && clip(safe.reflection, 2500),
    objection: safe.objection && { ...safe.objection, detail: clip(safe.objection.detail, 1500) },
    check: safe.check?.slice(0, 60).map((step) => clip(step, 300)),
    question: safe.question && clip(safe.question, 2000),
    verdict: safe.verdict && { ...safe.verdict, reason: clip(safe.verdict.reason, 2000) },
  });
}

/** The body is indented where it could pass for one of lha's trailers. */
export function commitMessage({ secrets }: SessionReport, subject: string, body = ""): string {
  const text = printable(clip(body, 2000)).replace(/^Lha-/gm, " Lha-");
  return maskSecrets(`${oneLine(subject, 100)}\n\n${text}`.trim(), secrets);
}

/** For the name of a branch that keeps the session's code. */
export function labelOf({ id, job }: SessionReport): string {
  return `${featureOf(job)?.id ?? job.role}-${id}`;
}

/** A person may have mended what was broken on the job's base. Rule 3 then guards it, and the next bearings look again. */
export async function demotedOn(
  repository: Repository,
  tip: string | undefined,
  { base, demoted }: Job,
): Promise<Demotion[]> {
  const holds = demoted.length === 0 || (await fingerprint(repository, base)) === (await fingerprint(repository, tip));
  return holds ? demoted : [];
}

/** The plan with the features that were found broken set to failing. */
export function withDemotions({ demoted }: Job, plan: Plan): Plan {
  return demoted.reduce((rest, { feature }) => withPasses(rest, feature, false), plan);
}

/** A person may have deleted the feature meanwhile. */
export function withPasses(plan: Plan, id: string | undefined, passes: boolean): Plan {
  return id !== undefined && plan.features.some((feature) => feature.id === id) ? setPasses(plan, id, passes) : plan;
}

export interface ExtendedPlan {
  plan: Plan;
  ids: string[];
  /** Of those, the journeys that pass. */
  journeys: string[];
  checks: FileChanges;
}

/**
 * Appends a session's features to the plan as it is at the landing. The ids that the model saw may have been taken
 * since, and a feature that one depends on may have been deleted.
 */
export function withAdditions(plan: Plan, added: Addition[]): ExtendedPlan {
  if (added.length === 0) return { plan, ids: [], journeys: [], checks: {} };
  const ids = nextIds(plan, added.length);
  const finalIds = new Map([
    ...plan.features.map(({ id }) => [id, id] as const),
    ...added.map(({ id }, index) => [id, ids[index] as string] as const),
  ]);
  const features = added.map(({ category, description, steps, depends_on, images }, index) => ({
    id: ids[index] as string,
    category,
    description,
    steps,
    images,
    depends_on: depends_on?.flatMap((id) => finalIds.get(id) ?? []),
  }));
  const checks = added.flatMap(({ check }, index) =>
    check ? [[checkPath(ids[index] as string), formatCheck(check)]] : [],
  );
  const journeys = ids.filter((_, index) => added[index]?.passes);
  const extended = journeys.reduce((rest, id) => setPasses(rest, id, true), addFeatures(plan, features));
  return { plan: extended, ids, journeys, checks: Object.fromEntries(checks) };
}
