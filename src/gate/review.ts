import type { CheckEnvironment } from "../checks/play/scope.ts";
import type { Step } from "../checks/schema.ts";
import { formatCheck, withReviewerChecks } from "../checks/suite.ts";
import { checkPath } from "../project/layout.ts";
import type { Timing } from "../project/records.ts";
import { reviseCommit } from "../repo/commits.ts";
import type { Sandbox } from "../workspace/sandbox.ts";
import { withBuild } from "./builds.ts";
import { type CommitPair, readCommits } from "./comparison.ts";
import { END_OF_CHECK, passesTwice, timeChange } from "./own-check.ts";
import { isSound } from "./soundness.ts";
import type { RuleFinding, RuleResult, Verdict } from "./verdict.ts";

/** A reviewer's verdict, and the steps that it wrote for what the feature's check leaves out. */
export interface Opinion extends RuleFinding {
  steps?: Step[];
}

/** All that the gate has gathered, with the candidate's clean files and its app, which is not started. */
export interface Evidence extends CommitPair {
  rules: readonly RuleResult[];
  timing: Timing | undefined;
  /** What sabotage of the checks, and a measure of the code, have shown. */
  findings: readonly string[];
  sandbox: Sandbox;
  /** Its signal aborts if a regression makes the review pointless. */
  environment: CheckEnvironment;
}

export type Review = (evidence: Evidence) => Promise<Opinion>;

/** Rule 5's result, and what it adds to the verdict. */
interface Reviewed extends Partial<Pick<Verdict, "timing" | "extended" | "candidate">> {
  finding: RuleFinding;
}

const LOCKED =
  "The reviewer's steps are now locked with this feature, and run as a check of their own. Make them pass. If they are wrong, use amend_check and say why.";

/** Rule 5. */
export async function applyReview(
  pair: CommitPair,
  review: Review,
  known: Pick<Evidence, "rules" | "findings">,
): Promise<Reviewed> {
  const { candidate, before, after } = pair;
  const timing = candidate.timed === undefined ? undefined : await timeChange(candidate.timed, before, after);
  const opinion = await withBuild(after, ({ sandbox, newApp, ...rest }) => {
    const app = newApp();
    return review({ ...pair, ...known, timing, sandbox, environment: { ...rest, app } }).finally(() => app.close());
  });
  return { timing, ...(await addReviewerCheck(pair, opinion)) };
}

export function needsReviewer(
  { candidate, after, diff, amendments }: CommitPair,
  rules: readonly RuleResult[],
): boolean {
  // The user reads a new project themselves, and a repair or a specialist that changes nothing leaves nothing to read.
  if (candidate.kind === "init" || (diff.length === 0 && candidate.kind !== "feature")) return false;
  const hasClaimToJudge = rules.some(({ screenshots }) => screenshots?.some(({ claim }) => claim !== END_OF_CHECK));
  const isUnusual = candidate.alreadyBuilt || amendments.length > 0 || candidate.feature === undefined;
  return after.config.reviewer === "always" || isUnusual || hasClaimToJudge;
}

/**
 * Adds a reviewer's steps to the feature's check, in a new commit that is held to rules 2 and 4. Nothing else differs, so
 * the other rules' results stand. If the steps fail, the work is rejected, whatever the reviewer thought of it.
 */
async function addReviewerCheck(pair: CommitPair, { steps, ...opinion }: Opinion): Promise<Reviewed> {
  const { candidate, repo, after } = pair;
  const { feature } = candidate;
  const check = feature === undefined ? undefined : after.suite.checks.get(feature);
  if (!steps || !check || feature === undefined) return { finding: opinion };

  const text = formatCheck(withReviewerChecks(check, [steps]));
  const commit = await reviseCommit(repo, candidate.commit, [{ path: repo.prefix + checkPath(feature), text }]);
  const extended = await readCommits({ ...candidate, commit }, repo, after.config, after.runner);
  const sound = isSound(extended);
  if (!sound.ok) return { finding: { ok: false, detail: `The reviewer's steps cannot be stored.\n${sound.detail}` } };

  const found = await passesTwice(extended);
  const about = { extended: { steps, commit }, candidate: extended.fingerprints.candidate };
  if (found.ok) return { finding: opinion, ...about };
  const detail = `${found.detail}\n\nThe reviewer said: ${opinion.detail}\n\n${LOCKED}\n${JSON.stringify(steps)}`;
  return { finding: { ...found, detail }, ...about };
}
