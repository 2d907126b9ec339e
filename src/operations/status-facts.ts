import { memoryWarning } from "../memory/health.ts";
import type { Settings } from "../platform/settings.ts";
import { type Project, readProject } from "../project/project.ts";
import { settledIds, spendBySession } from "../project/spending.ts";
import { type Status, statusOf } from "../project/state.ts";
import { categoriesOf, estimateRemaining, flakesOf, remarksOn } from "../project/summary.ts";

const RECENT_SESSIONS = 5;

/** What `status` tells of the state files, as plain data. Whatever is read for it must be in status-cache.ts's list. */
export type StatusFacts = ReturnType<typeof factsOf>;

export function readFacts(dir: string, settings: Settings): StatusFacts {
  const project = readProject(dir);
  return factsOf(project, statusOf(project), settings);
}

export function factsOf(project: Project, status: Status, settings: Settings) {
  const { dir, name, config, records } = project;
  const warning = memoryWarning(dir, settings, records);
  const { features, counts, sessions, complete, finalRound, stopped, needs } = status;
  return {
    ...{ name, limits: config.limits, counts, sessions, complete, finalRound, stopped },
    needsPerson: needs.map(({ text }) => text),
    allowedHosts: config.network ? config.network.allow : undefined,
    flakes: flakesOf(status),
    categories: categoriesOf(features),
    estimate: estimateRemaining(project, status),
    warnings: [...(warning ? [warning] : []), ...status.outOfRounds],
    /** Newest first. */
    recent: records
      .filter(({ kind }) => kind !== "decision")
      .slice(-RECENT_SESSIONS)
      .reverse(),
    queue: status.queue.map((feature) => {
      const { id, title, description, flaky } = feature;
      return { id, title: title ?? description, remarks: remarksOn(feature), isFlaky: flaky !== undefined };
    }),
    features: features.map(({ id, description, state, attempts, category, depends_on, wait }) => {
      return { id, description, state, attempts, category, depends_on, question: wait?.question, branch: wait?.branch };
    }),
    settled: settledIds(records),
    spendBySession: spendBySession(records),
  };
}
