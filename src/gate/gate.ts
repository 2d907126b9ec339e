import type { CheckEnvironment } from "../checks/play/scope.ts";
import type { Repo } from "../platform/git.ts";
import { withAbort } from "../platform/tasks.ts";
import type { Timing } from "../project/records.ts";
import { isBuiltOnce } from "../workspace/app.ts";
import { runsAlone } from "../workspace/pool.ts";
import type { Sandbox } from "../workspace/sandbox.ts";
import { type Runner, withBuild } from "./builds.ts";
import type { Candidate } from "./candidate.ts";
import { type CommitPair, readCommits } from "./comparison.ts";
import { END_OF_CHECK, failsBefore, IF_ALREADY_BUILT, passesTwice, timeChange } from "./own-check.ts";
import { breaksNothing, guardedBy, isLong, replayMs } from "./regressions.ts";
import { isSound } from "./soundness.ts";
import { type Criteria, digestOf, isComplete, type RuleFinding, type RuleResult, type Verdict } from "./verdict.ts";

export interface Submission {
  candidate: Candidate;
  /** A repository that has its commit and its base. */
  source: Repo;
  criteria: Criteria;
  /** Rules 1 and 5 are about the change, not the tree. Where an earlier verdict has met them, they are not tried again. */
  earlier?: readonly RuleResult[];
  /** Leaves rule 3 to the merge queue, but for the likeliest failures: always, or if it would take long. */
  defer?: "always" | "if_long";
}

/** All that the gate has gathered, with the candidate's clean files and its app, which is not started. */
export interface Evidence extends CommitPair {
  rules: readonly RuleResult[];
  timing: Timing | undefined;
  sandbox: Sandbox;
  /** Its signal aborts if a regression makes the review pointless. */
  environment: CheckEnvironment;
}

export type Review = (evidence: Evidence) => Promise<RuleFinding>;

/** A rule that is under way. It gives nothing if it does not apply, and the failure of one that it waited for. */
type Pending = Promise<RuleResult | undefined>;

/** Among fewer, the likeliest failures are so large a part that replaying them for each candidate undoes the queue. */
const FEW_CHECKS = 60;

/** The five rules. Each starts once those that it waits for are met, and the first that is not met ends them all. */
export function judge(
  { candidate, source, criteria, earlier = [], defer }: Submission,
  runner: Runner,
  review: Review,
  onRule: (result: RuleResult) => void = () => {},
): Promise<Verdict> {
  return withAbort(runner.signal, async (over) => {
    const pair = await readCommits(candidate, source, criteria.config, { ...runner, signal: over.signal });
    const { before, after, diff } = pair;
    const ids = guardedBy(pair, criteria.passing);
    const inTurn = runsAlone(criteria.config) || candidate.timed !== undefined;
    const takesLong = isLong(replayMs(after, ids), criteria.config);
    const deferred = diff.length > 0 && (defer === "always" || (defer === "if_long" && takesLong));
    const mustBeNew = candidate.kind === "feature" && !candidate.alreadyBuilt;
    const isIdle = candidate.kind === "specialist" && diff.length === 0;
    let timing: Timing | undefined;

    async function askReviewer(rules: RuleResult[]): Promise<RuleFinding | undefined> {
      if (!needsReviewer(pair, rules)) return undefined;
      timing = candidate.timed === undefined ? undefined : await timeChange(candidate.timed, before, after);
      return withBuild(after, ({ sandbox, newApp, ...rest }) => {
        const app = newApp();
        return review({ ...pair, rules, timing, sandbox, environment: { ...rest, app } }).finally(() => app.close());
      });
    }
    const known = (rule: 1 | 5): RuleResult | undefined => earlier.find((one) => one.rule === rule && one.ok);

    const sound = apply(4, [], () => isSound(pair));
    const isNew = apply(1, [sound], () => (mustBeNew ? (known(1) ?? testsSomethingNew(pair)) : undefined));
    const works = apply(2, [sound, ...(inTurn || !isBuiltOnce(after.app) ? [isNew] : [])], () =>
      isIdle ? undefined : passesTwice(pair),
    );
    const triesLikeliest = defer === "always" ? ids.length >= FEW_CHECKS : deferred || !inTurn;
    const startsWell = apply(3, [works], () =>
      diff.length > 0 && takesLong && triesLikeliest ? breaksNothing(pair, ids, { firstRound: true }) : undefined,
    );
    const keepsAll = apply(3, [works, startsWell], () =>
      diff.length > 0 && !deferred ? breaksNothing(pair, ids) : undefined,
    );
    const beforeReview = [sound, isNew, works, deferred || (takesLong && !inTurn) ? startsWell : keepsAll];
    const approved = apply(5, beforeReview, (rules) => known(5) ?? askReviewer(rules));
    const keepsAllOrVetoed = Promise.race([keepsAll, approved.then((veto) => (veto?.ok === false ? veto : keepsAll))]);

    const rules: RuleResult[] = [];
    const ended = Promise.allSettled([isNew, works, startsWell, keepsAll, approved, keepsAllOrVetoed]);
    try {
      for (const pending of [sound, isNew, works, keepsAllOrVetoed, approved]) {
        const result = await pending;
        runner.signal.throwIfAborted();
        if (!result) continue;
        rules.push(result);
        if (!earlier.includes(result)) onRule(result);
        if (!result.ok) break;
      }
    } finally {
      over.abort();
      await ended;
    }
    const passed = rules.every(({ ok }) => ok);
    const amendments = pair.amendments.map(({ target, reason }) => ({ target, reason }));
    const about = { ...pair.fingerprints, criteria: digestOf(criteria) };
    return { passed, deferred, ...about, rules, complete: passed && isComplete(rules), amendments, timing };
  });
}

/** Rule 3 alone, for candidates that have met the others and are stacked on the base. */
export async function judgeStack({ candidate, source, criteria }: Submission, runner: Runner): Promise<RuleResult> {
  const start = performance.now();
  const pair = await readCommits(candidate, source, criteria.config, runner);
  const found = await breaksNothing(pair, guardedBy(pair, criteria.passing));
  return { rule: 3, ...found, ms: Math.round(performance.now() - start) };
}

/** `work` gets the results of the rules that it waited for. Time spent on a part of the same rule counts. */
async function apply(
  rule: RuleResult["rule"],
  waitsFor: readonly Pending[],
  work: (met: RuleResult[]) => RuleResult | RuleFinding | undefined | Promise<RuleFinding | undefined>,
): Pending {
  const met = (await Promise.all(waitsFor)).filter((result) => result !== undefined);
  const failed = met.find(({ ok }) => !ok);
  if (failed) return failed;
  const start = performance.now() - (met.find((result) => result.rule === rule)?.ms ?? 0);
  const found = await work(met);
  return !found || "rule" in found
    ? (found as RuleResult | undefined)
    : { rule, ...found, ms: Math.round(performance.now() - start) };
}

/** The check runs on the base's app, but with the candidate's flows, which it may need. */
async function testsSomethingNew({ candidate: { feature = "" }, before, after }: CommitPair): Promise<RuleFinding> {
  const check = after.suite.checks.get(feature);
  if (!check) return { ok: false, detail: `${feature} has no check.` };
  const found = await failsBefore(feature, check, { ...before, suite: after.suite });
  return found.ok ? found : { ok: false, detail: `${found.detail}\n${IF_ALREADY_BUILT}` };
}

function needsReviewer({ candidate, after, diff, amendments }: CommitPair, rules: readonly RuleResult[]): boolean {
  // The user reads a new project themselves, and a repair or a specialist that changes nothing leaves nothing to read.
  if (candidate.kind === "init" || (diff.length === 0 && candidate.kind !== "feature")) return false;
  const hasClaimToJudge = rules.some(({ screenshots }) => screenshots?.some(({ claim }) => claim !== END_OF_CHECK));
  const isUnusual = candidate.alreadyBuilt || amendments.length > 0 || candidate.feature === undefined;
  return after.config.reviewer === "always" || isUnusual || hasClaimToJudge;
}
