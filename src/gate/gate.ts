import type { CheckEnvironment } from "../checks/play/scope.ts";
import type { Repo } from "../platform/git.ts";
import type { Timing } from "../project/records.ts";
import { type Runner, withCleanFiles } from "./builds.ts";
import type { Candidate } from "./candidate.ts";
import { type CommitPair, readCommits } from "./comparison.ts";
import { END_OF_CHECK, failsBefore, passesTwice, timeChange } from "./own-check.ts";
import { breaksNothing } from "./regressions.ts";
import { isSound } from "./soundness.ts";
import { type Criteria, digestOf, type RuleFinding, type RuleResult, type Verdict } from "./verdict.ts";

export interface Submission {
  candidate: Candidate;
  /** A repository that has its commit and its base. */
  source: Repo;
  criteria: Criteria;
  /** Rules 1 and 5 are about the change, not the tree. Where an earlier verdict has met them, they are not tried again. */
  earlier?: readonly RuleResult[];
}

/** All that the gate has gathered, with the candidate's clean files and its app, which is not started. */
export interface Evidence extends CommitPair {
  rules: readonly RuleResult[];
  timing: Timing | undefined;
  environment: CheckEnvironment;
}

export type Review = (evidence: Evidence) => Promise<RuleFinding>;

const IF_ALREADY_BUILT =
  "Assert what your change adds. If the feature truly worked before, call set_check again with already_built: true.";

/** The five rules, the cheapest first. The first that is not met ends the run. */
export async function judge(
  { candidate, source, criteria, earlier = [] }: Submission,
  runner: Runner,
  review: Review,
  onRule: (result: RuleResult) => void = () => {},
): Promise<Verdict> {
  const pair = await readCommits(candidate, source, criteria.config, runner);
  const { before, after, diff } = pair;
  const rules: RuleResult[] = [];
  let timing: Timing | undefined;

  async function meets(rule: RuleResult["rule"], apply: () => RuleFinding | Promise<RuleFinding>): Promise<boolean> {
    const start = performance.now();
    const known = earlier.find((result) => result.rule === rule && result.ok && (rule === 1 || rule === 5));
    const result = known ?? { rule, ...(await apply()), ms: Math.round(performance.now() - start) };
    runner.signal.throwIfAborted();
    rules.push(result);
    if (!known) onRule(result);
    return result.ok;
  }

  async function askReviewer(): Promise<RuleFinding> {
    timing = candidate.timed === undefined ? undefined : await timeChange(candidate.timed, before, after);
    return withCleanFiles(after, (environment) => review({ ...pair, rules, timing, environment }));
  }

  const isIdle = candidate.kind === "specialist" && diff.length === 0;
  const mustBeNew = candidate.kind === "feature" && !candidate.alreadyBuilt;
  const passed =
    (await meets(4, () => isSound(pair))) &&
    (!mustBeNew || (await meets(1, () => testsSomethingNew(pair)))) &&
    (isIdle || (await meets(2, () => passesTwice(candidate.feature, after)))) &&
    (diff.length === 0 || (await meets(3, () => breaksNothing(pair, criteria.passing)))) &&
    (!needsReviewer(pair, rules) || (await meets(5, askReviewer)));

  const replay = rules.find(({ rule }) => rule === 3);
  const complete = passed && replay !== undefined && !replay.excused?.some(({ kind }) => kind === "check");
  const amendments = pair.amendments.map(({ target, reason }) => ({ target, reason }));
  return { passed, ...pair.fingerprints, criteria: digestOf(criteria), rules, complete, amendments, timing };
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
