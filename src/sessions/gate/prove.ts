import type { CheckResult } from "../../checks/result.ts";
import type { Suite } from "../../checks/suite.ts";
import { plural } from "../../platform/text.ts";
import { readPlan } from "../../project/plan/plan.ts";
import type { Session } from "../session.ts";
import { type Trial, tryCommit } from "../site.ts";
import type { Snapshot } from "./candidate.ts";
import { passesTwice } from "./own-check.ts";
import { describeRegressions, type Failure, failingAlready, findFailures, type Guarded } from "./regressions.ts";
import { type Ruling, rule } from "./ruling.ts";

/** A commit to be proved, with the checks and flows as they would be once it has landed. */
export interface Claim {
  base: string;
  snapshot: Snapshot;
  suite: Suite;
  /** Features whose checks the session wrote or amended. These must pass, whatever they did before. */
  rewritten: string[];
}

/** What rules 2 and 3 saw, for the reviewer. */
export interface Proof {
  looks: CheckResult["looks"];
  warnings: string[];
  /** How many other checks and test commands were run. */
  guarded: string;
  /** Whether every passing feature's check passed. */
  complete: boolean;
}

export type Refusal = Ruling & { ok: false };

/** Rules 2 and 3. If both hold, `then` goes on while the app is still running. */
export async function prove<Result>(
  session: Session,
  claim: Claim,
  then: (proof: Proof, trial: Trial) => Promise<Result>,
  excused: Failure[] = [],
): Promise<Result | Refusal> {
  const { base, snapshot, suite } = claim;
  const ownCheck = session.job.feature && suite.checks.get(session.job.feature.id);
  const own = session.job.feature && ownCheck && { id: session.job.feature.id, check: ownCheck };
  const passing = passingFeatures(session);

  const attempt = async (plain: Trial): Promise<{ result: Result | Refusal } | { failures: Failure[] }> => {
    const trial = { ...plain, stage: { ...plain.stage, flows: suite.flows } };
    const twice = await rule(session, 2, () => passesTwice(session, trial, own));
    if (!twice.ok) return { result: { ...twice, ok: false } };
    const guarded = guardedBy(session, claim, passing, excused);
    const start = performance.now();
    const { failures, warnings } = await findFailures(session, trial.stage, guarded);
    // Nothing passed on a commit whose app did not start, so a startup repair has no regressions.
    if (failures.length > 0 && session.job.kind !== "startup") return { failures };
    const detail = `${plural(guarded.checks.size, "check")} and ${plural(guarded.commands.length, "test command")}.`;
    await rule(session, 3, async () => ({ ok: true, detail }), start);
    const red = [...excused, ...failures];
    const notes = red.map(({ name }) => `${name} fails with this change, and did not pass before it either.`);
    const complete = red.every(({ kind }) => kind === "command");
    return {
      result: await then({ looks: twice.looks, warnings: [...warnings, ...notes], guarded: detail, complete }, trial),
    };
  };

  const outcome = await tryCommit(session, snapshot.commit, attempt, snapshot.checkout.repo);
  if ("result" in outcome) return outcome.result;
  // The starting commit is tried only now, and only for what failed: most of the time nothing does.
  const excusable = outcome.failures.filter(({ name, kind }) => kind === "command" || !claim.rewritten.includes(name));
  const old = excusable.length > 0 ? await failingAlready(session, base, excusable) : [];
  const regressions = outcome.failures.filter((failure) => !old.includes(failure));
  if (regressions.length === 0) return prove(session, claim, then, [...excused, ...old]);
  const images = regressions.flatMap(({ image }) => (image ? [image] : [])).slice(0, 1);
  return rule(session, 3, async () => ({ ok: false as const, detail: describeRegressions(regressions), images }));
}

function passingFeatures({ services, job }: Session): Set<string> {
  const { features } = readPlan(services.repository.dir);
  const demoted = new Set(job.demoted.map(({ feature }) => feature));
  return new Set(features.filter(({ id, passes }) => passes && !demoted.has(id)).map(({ id }) => id));
}

function guardedBy({ job, config }: Session, claim: Claim, passing: Set<string>, excused: Failure[]): Guarded {
  const isExcused = (kind: Failure["kind"], name: string): boolean =>
    excused.some((failure) => failure.kind === kind && failure.name === name);
  const checks = [...claim.suite.checks].filter(
    ([id]) => id !== job.feature?.id && (passing.has(id) || claim.rewritten.includes(id)) && !isExcused("check", id),
  );
  return { checks: new Map(checks), commands: config.test.filter((command) => !isExcused("command", command)) };
}
