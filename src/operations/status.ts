import { memoryWarning } from "../memory/health.ts";
import { readSettings } from "../platform/settings.ts";
import { findProject, type Project, readProject } from "../project/project.ts";
import type { SessionRecord } from "../project/records.ts";
import { findUnfinished, totalSpend, type UnfinishedSession } from "../project/spending.ts";
import { type FeatureStatus, type Status, statusOf } from "../project/state.ts";
import { categoriesOf, type Estimate, estimateRemaining, flakesOf } from "../project/summary.ts";
import type { Spend } from "../trace/spend.ts";
import type { ProjectOptions, WithEnv } from "./options.ts";

const RECENT_SESSIONS = 5;

/** Everything that `lha status` tells, to people and to scripts. */
export interface StatusReport {
  project: Project;
  status: Status;
  /** With that of the unfinished sessions. */
  spend: Spend;
  /** The part of all input tokens that came from the prompt cache, from 0 to 1. */
  cacheShare: number | undefined;
  unfinished: UnfinishedSession[];
  /** Newest first. */
  recent: SessionRecord[];
  next: FeatureStatus | undefined;
  estimate: Estimate;
  warnings: string[];
}

export function readStatus({ dir, env }: WithEnv<ProjectOptions>): StatusReport {
  const project = readProject(findProject(dir));
  const warning = memoryWarning(project.dir, readSettings(env, project.dir), project.records);
  const status = statusOf(project);
  const unfinished = findUnfinished(project);
  const spend = totalSpend(project, unfinished);
  const input = spend.usage.input + spend.usage.cache_read + spend.usage.cache_write;
  const sessions = project.records.filter(({ kind }) => kind !== "decision");
  // `lha code` resumes an interrupted session before it picks anything.
  const next = status.queue.find(({ id }) => unfinished.some(({ feature }) => feature === id)) ?? status.queue[0];
  return {
    project,
    status,
    spend,
    cacheShare: input > 0 ? spend.usage.cache_read / input : undefined,
    unfinished,
    recent: sessions.slice(-RECENT_SESSIONS).reverse(),
    next: status.stopped ? undefined : next,
    estimate: estimateRemaining(project, status),
    warnings: warning ? [warning] : [],
  };
}

/** The shape of `status --json`. Scripts rely on it: add to it, but rename nothing. */
export type StatusJson = ReturnType<typeof statusJson>;

export function statusJson(report: StatusReport) {
  const { project, status, spend, estimate } = report;
  return {
    total: status.features.length,
    ...status.counts,
    sessions: status.sessions,
    cost_usd: rounded(spend.cost_usd),
    next: report.next?.id ?? null,
    name: project.name,
    complete: status.complete,
    stopped: status.stopped ?? null,
    flaky: flakesOf(status).map(({ feature }) => feature),
    needs_person: status.needsPerson,
    warnings: report.warnings,
    budget_usd: project.config.limits.project_usd,
    unpriced_tokens: spend.unpriced_tokens,
    usage: spend.usage,
    cache_share: report.cacheShare === undefined ? null : rounded(report.cacheShare),
    estimate: { ...estimate, cost_usd: rounded(estimate.cost_usd), minutes: Math.round(estimate.minutes) },
    categories: categoriesOf(status.features),
    unfinished: report.unfinished.map(({ spend, ...session }) => {
      return { ...session, steps: spend.steps, cost_usd: rounded(spend.cost_usd) };
    }),
    recent: report.recent.map(({ id, kind, role, feature, outcome, ended, cost_usd, summary }) => {
      return { id, kind, role, feature, outcome, ended, cost_usd: rounded(cost_usd), summary };
    }),
    features: status.features.map(({ id, description, state, attempts, category, depends_on, wait }) => {
      return { id, description, state, attempts, category, depends_on, question: wait?.question, branch: wait?.branch };
    }),
  };
}

/** Sums of floats end in noise such as 0.30000000000000004. */
function rounded(value: number): number {
  return Math.round(value * 1e6) / 1e6;
}
