import type { Repo } from "../platform/git.ts";
import { withAbort } from "../platform/tasks.ts";
import { isBuiltOnce } from "../workspace/app.ts";
import { runsAlone } from "../workspace/pool.ts";
import type { Build, Runner } from "./builds.ts";
import type { Candidate } from "./candidate.ts";
import { type CommitPair, readCommits } from "./comparison.ts";
import { findErosion } from "./erosion/erosion.ts";
import { failsBefore, IF_ALREADY_BUILT, journeysPass, passesTwice } from "./own-check.ts";
import { breaksNothing, guardedBy, isLong, replayMs } from "./regressions.ts";
import { applyReview, needsReviewer, type Review } from "./review.ts";
import { isSound } from "./soundness.ts";
import { testChecks, type Weaknesses } from "./strength.ts";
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
  /** If there are findings, they go back as advice, and the reviewer is not called. */
  advise?: boolean;
}

/** A rule that is under way. It gives nothing if it does not apply, and the failure of one that it waited for. */
type Pending = Promise<RuleResult | undefined>;

/** Among fewer, the likeliest failures are so large a part that replaying them for each candidate undoes the queue. */
const FEW_CHECKS = 60;

/** The five rules. Each starts once those that it waits for are met, and the first that is not met ends them all. */
export function judge(
  { candidate, source, criteria, earlier = [], defer, advise }: Submission,
  runner: Runner,
  review: Review,
  onRule: (result: RuleResult) => void = () => {},
): Promise<Verdict> {
  return withAbort(runner.signal, async (over) => {
    const pair = await readCommits(candidate, source, criteria.config, { ...runner, signal: over.signal });
    const { after, diff } = pair;
    const ids = guardedBy(pair, criteria.passing);
    const inTurn = runsAlone(criteria.config, runner.workspace.gate.sandbox.settings) || candidate.timed !== undefined;
    const takesLong = isLong(replayMs(after, ids), criteria.config);
    const deferred = diff.length > 0 && (defer === "always" || (defer === "if_long" && takesLong));
    const mustBeNew = candidate.kind === "feature" && !candidate.alreadyBuilt;
    const isIdle = candidate.kind === "specialist" && diff.length === 0;
    const wasJudged = earlier.some(({ rule }) => rule !== 1);
    let learnt: Partial<Verdict> = {};

    async function askReviewer(rules: RuleResult[]): Promise<RuleFinding | undefined> {
      const { strength, findings } = await inspected;
      learnt = { strength };
      if (advise && findings.length > 0) {
        learnt.advice = findings;
        return { ok: false, detail: "" };
      }
      if (!needsReviewer(pair, rules)) return undefined;
      const { finding, ...more } = await applyReview(pair, review, { rules, findings });
      learnt = { strength, ...more };
      return finding;
    }
    const known = (rule: 1 | 5): RuleResult | undefined => earlier.find((one) => one.rule === rule && one.ok);

    const sound = apply(4, [], () => isSound(pair));
    const isNew = apply(1, [sound], () => (mustBeNew ? (known(1) ?? testsSomethingNew(pair)) : undefined));
    const works = apply(2, [sound, ...(inTurn || !isBuiltOnce(after.app) ? [isNew] : [])], () =>
      isIdle ? journeysPass(pair) : passesTwice(pair),
    );
    const triesLikeliest = defer === "always" ? ids.length >= FEW_CHECKS : deferred || !inTurn;
    const startsWell = apply(3, [works], () =>
      diff.length > 0 && takesLong && triesLikeliest ? breaksNothing(pair, ids, { firstRound: true }) : undefined,
    );
    const keepsAll = apply(3, [works, startsWell], () =>
      diff.length > 0 && !deferred ? breaksNothing(pair, ids) : undefined,
    );
    const beforeReview = [sound, isNew, works, deferred || (takesLong && !inTurn) ? startsWell : keepsAll];
    // Beside rule 3, unless that would take a second build or the app's only port.
    const inspected: Promise<Weaknesses> = Promise.all(
      inTurn || !isBuiltOnce(after.app) ? beforeReview : [isNew, works],
    ).then((met) => (wasJudged || met.some((result) => result?.ok === false) ? { findings: [] } : inspect(pair)));
    const approved = apply(5, beforeReview, (rules) => known(5) ?? askReviewer(rules));
    const keepsAllOrVetoed = Promise.race([keepsAll, approved.then((veto) => (veto?.ok === false ? veto : keepsAll))]);

    const rules: RuleResult[] = [];
    const ended = Promise.allSettled([isNew, works, startsWell, keepsAll, inspected, approved, keepsAllOrVetoed]);
    try {
      for (const pending of [sound, isNew, works, keepsAllOrVetoed, approved]) {
        const result = await pending;
        runner.signal.throwIfAborted();
        if (!result) continue;
        if (result.rule === 5 && learnt.advice) break;
        rules.push(result);
        if (!earlier.includes(result)) onRule(result);
        if (!result.ok) break;
      }
    } finally {
      over.abort();
      await ended;
    }
    const isSoundSoFar = rules.every(({ ok }) => ok);
    const advice = isSoundSoFar ? learnt.advice : undefined;
    const passed = isSoundSoFar && !advice;
    const amendments = pair.amendments.map(({ target, reason }) => ({ target, reason }));
    const about = { ...pair.fingerprints, criteria: digestOf(criteria) };
    return { passed, deferred, ...about, ...learnt, advice, rules, complete: passed && isComplete(rules), amendments };
  });
}

export type ShareReplay = (build: Build, ids: string[]) => Promise<void>;

/** Rule 3 alone, for candidates that have met the others and are stacked on the base. */
export async function judgeStack(
  { candidate, source, criteria }: Submission,
  runner: Runner,
  share?: ShareReplay,
): Promise<RuleResult> {
  const start = performance.now();
  const pair = await readCommits(candidate, source, criteria.config, runner);
  const ids = guardedBy(pair, criteria.passing);
  await share?.(pair.after, ids);
  const found = await breaksNothing(pair, ids);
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

/** Evidence that rejects nothing: the coder may act on it once, and then the reviewer weighs it. */
async function inspect(pair: CommitPair): Promise<Weaknesses> {
  const { candidate, repo, after, diff } = pair;
  if (diff.length === 0 || candidate.kind === "init") return { findings: [] };
  const eroded = findErosion(repo, candidate.base, candidate.commit);
  const { strength, findings = [] }: Partial<Weaknesses> = after.config.checks.sabotage ? await testChecks(pair) : {};
  return { strength, findings: [...findings, ...(await eroded)] };
}
