import { readSettings, type Settings } from "../platform/settings.ts";
import { type FleetView, readFleetView } from "../project/fleet-view.ts";
import { type Halt, readHalt } from "../project/last-run.ts";
import { findProject } from "../project/project.ts";
import { findUnsettled, Spending, type UnfinishedSession } from "../project/spending.ts";
import type { Spend } from "../trace/spend.ts";
import { type Refusal, refusedHosts } from "../workspace/network/refusals.ts";
import type { ProjectOptions, WithEnv } from "./options.ts";
import { readFacts, type StatusFacts } from "./status-facts.ts";

/** Everything that `lha status` tells, to people and to scripts. */
export interface StatusReport extends StatusFacts {
  /** With that of the unfinished sessions. */
  spend: Spend;
  /** The part of all input tokens that came from the prompt cache, from 0 to 1. */
  cacheShare: number | undefined;
  unfinished: UnfinishedSession[];
  fleet: FleetView | undefined;
  refused: Refusal[];
  /** What `lha code` would work on. */
  next: StatusFacts["queue"][number] | undefined;
  /** The same, but for what is being worked on at this moment. */
  upNext: StatusFacts["queue"][number] | undefined;
  halt: Halt | undefined;
}

export function readStatus(options: WithEnv<ProjectOptions>): StatusReport {
  return readStatusWith(options, readFacts);
}

export function readStatusWith(
  options: WithEnv<ProjectOptions>,
  factsOf: (dir: string, settings: Settings) => StatusFacts,
): StatusReport {
  const dir = findProject(options.dir);
  const settings = readSettings(options.env, dir);
  return withUnfinished(dir, factsOf(dir, settings), settings);
}

/** Wherever the facts come from, the traces and locks of unfinished sessions are read afresh. */
export function withUnfinished(dir: string, facts: StatusFacts, settings: Settings): StatusReport {
  const unfinished = findUnsettled(dir, facts.settled);
  const spending = new Spending();
  for (const { id, spend } of [...facts.spendBySession, ...unfinished]) spending.count(id, spend);
  const spend = spending.total();
  const input = spend.usage.input + spend.usage.cache_read + spend.usage.cache_write;
  // `lha code` resumes an interrupted session before it picks anything.
  const next = facts.queue.find(({ id }) => unfinished.some(({ feature }) => feature === id)) ?? facts.queue[0];
  const isFree = ({ id }: { id: string }): boolean =>
    !unfinished.some(({ feature, running }) => running && feature === id);
  const upNext = next && isFree(next) ? next : facts.queue.find(isFree);
  return {
    ...facts,
    spend,
    cacheShare: input > 0 ? spend.usage.cache_read / input : undefined,
    unfinished,
    fleet: readFleetView(dir),
    refused: refusedHosts(dir, settings, facts.allowedHosts),
    next: facts.stopped ? undefined : next,
    upNext: facts.stopped ? undefined : upNext,
    halt: readHalt(dir),
  };
}

/** The shape of `status --json`. Scripts rely on it: add to it, but rename nothing. */
export type StatusJson = ReturnType<typeof statusJson>;

export function statusJson(report: StatusReport) {
  const { spend, estimate } = report;
  return {
    total: report.features.length,
    ...report.counts,
    sessions: report.sessions,
    cost_usd: rounded(spend.cost_usd),
    next: report.next?.id ?? null,
    name: report.name,
    complete: report.complete,
    at_end: report.finalRound ?? null,
    stopped: report.stopped ?? null,
    halted: report.halt?.cause ?? null,
    flaky: report.flakes.map(({ feature }) => feature),
    needs_person: report.needsPerson,
    warnings: report.warnings,
    refused_hosts: report.refused.map(({ target, add }) => ({ target, add })),
    budget_usd: report.limits.project_usd,
    unpriced_tokens: spend.unpriced_tokens,
    usage: spend.usage,
    cache_share: report.cacheShare === undefined ? null : rounded(report.cacheShare),
    estimate: { ...estimate, cost_usd: rounded(estimate.cost_usd), minutes: Math.round(estimate.minutes) },
    categories: report.categories,
    fleet: report.fleet ?? null,
    unfinished: report.unfinished.map(({ spend, ...session }) => {
      return { ...session, steps: spend.steps, cost_usd: rounded(spend.cost_usd) };
    }),
    recent: report.recent.map(({ id, kind, role, feature, outcome, ended, cost_usd, summary }) => {
      return { id, kind, role, feature, outcome, ended, cost_usd: rounded(cost_usd), summary };
    }),
    features: report.features,
  };
}

/** Sums of floats end in noise such as 0.30000000000000004. */
function rounded(value: number): number {
  return Math.round(value * 1e6) / 1e6;
}
