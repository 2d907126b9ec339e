import { describeFailure } from "../../checks/describe.ts";
import type { CheckEnvironment } from "../../checks/play/turn.ts";
import { runCheck } from "../../checks/run-check.ts";
import type { Check } from "../../checks/schema.ts";
import type { Repo } from "../../platform/git.ts";
import { readPlan } from "../../project/plan/plan.ts";
import type { SessionRecord } from "../../project/records.ts";
import type { Session } from "../session.ts";
import { tryCommit } from "../site.ts";
import type { Snapshot } from "./candidate.ts";
import type { Entry } from "./gate.ts";

const RUNS = 5;

/** lha's own timing of a check before and after a change: the one that was named, else the first that passes. */
export async function timeChange(session: Session, entry: Entry, snapshot: Snapshot): Promise<SessionRecord["timing"]> {
  const { checks } = entry.draft.stored;
  const { features } = readPlan(session.services.repository.dir);
  const feature = entry.draft.proposals.timed ?? features.find(({ id, passes }) => passes && checks.has(id))?.id;
  const check = feature === undefined ? undefined : checks.get(feature);
  if (feature === undefined || !check) return undefined;
  const time = (commit: string, from?: Repo): Promise<number | string> =>
    tryCommit(session, commit, async (trial) => trial.startFailure ?? timeCheck(feature, check, trial.stage), from);
  const before = await time(entry.base);
  const after = await time(snapshot.commit, snapshot.checkout.repo);
  // A check that fails has no time. Rules 2 and 3 will say why.
  if (typeof before === "string" || typeof after === "string") return undefined;
  return { feature, before_ms: before, after_ms: after };
}

/** The median time of a check on a running app, or why it failed. */
export async function timeCheck(id: string, check: Check, stage: CheckEnvironment): Promise<number | string> {
  const times: number[] = [];
  while (times.length < RUNS) {
    if (check.fresh && times.length > 0) await stage.app.start({ signal: stage.signal });
    const result = await runCheck(id, check, stage);
    if (result.result !== "pass") return describeFailure(result);
    times.push(result.ms);
  }
  return Math.round(times.sort((a, b) => a - b)[Math.floor(RUNS / 2)] ?? 0);
}
