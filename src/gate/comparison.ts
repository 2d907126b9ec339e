import { flowsCalledBy } from "../checks/flows.ts";
import type { Check } from "../checks/schema.ts";
import {
  type Flows,
  formatCheck,
  formatFlow,
  partsOf,
  readSuite,
  type Suite,
  withReviewerChecks,
} from "../checks/suite.ts";
import type { ProjectRepo, Repo } from "../platform/git.ts";
import { isSuitePath, SUITE_PATHS } from "../project/layout.ts";
import { fingerprint, readFilesAt } from "../repo/state.ts";
import { inProject } from "../repo/trees.ts";
import { type Build, buildOf, type Runner } from "./builds.ts";
import type { Candidate } from "./candidate.ts";
import { type FileDiff, readVisibleDiff } from "./diff.ts";
import type { Criteria } from "./verdict.ts";

/** A change to a locked check (`F001`) or flow (`flow setup`), with its text before and after. */
export interface Amendment {
  target: string;
  reason: string;
  before: string;
  after: string;
}

/** A candidate beside its base. All of it is read from git's objects, before any of the candidate's code has run. */
export interface CommitPair {
  candidate: Candidate;
  /** A repository that has both commits. */
  repo: ProjectRepo;
  before: Build;
  after: Build;
  fingerprints: { base: string; candidate: string };
  /** Every changed file, and those of them that are no check or flow. */
  diff: FileDiff[];
  code: FileDiff[];
  /** The features whose checks are new or changed, or that are to pass with it. These must pass, whatever they did before. */
  rewritten: string[];
  amendments: Amendment[];
}

export async function readCommits(
  candidate: Candidate,
  source: Repo,
  config: Criteria["config"],
  runner: Runner,
): Promise<CommitPair> {
  const { base, commit } = candidate;
  const { workspace } = runner;
  const { repo } = workspace.gate;
  await workspace.gate.fetch(base ? [commit, base] : [commit], source);
  const read = async (commit: string | undefined): Promise<[Suite, string]> =>
    Promise.all([readFilesAt(repo, commit, SUITE_PATHS).then(readSuite), fingerprint(repo, commit)]);
  const [[stored, basePrint], [proposed, print], diff] = await Promise.all([
    read(base),
    read(commit),
    readVisibleDiff(workspace.gate, base, commit),
  ]);
  const rewritten = [...proposed.checks].filter(([id, check]) => textOf(stored.checks.get(id)) !== textOf(check));
  return {
    candidate,
    repo,
    before: await buildOf(repo, base, { runner, config, suite: stored }),
    after: await buildOf(repo, commit, { runner, config, suite: proposed }),
    fingerprints: { base: basePrint, candidate: print },
    diff,
    code: diff.filter(({ path }) => !isSuitePath(inProject(repo, path))),
    rewritten: [...new Set([...candidate.beneath, ...rewritten.map(([id]) => id)])],
    amendments: amendmentsOf(stored, proposed, candidate),
  };
}

/** Found by comparing the two suites, so no change can go by without being listed. */
function amendmentsOf(stored: Suite, proposed: Suite, { feature, reviewerChecks, reasons }: Candidate): Amendment[] {
  const locked = new Map(stored.checks);
  const own = feature === undefined ? undefined : (stored.checks.get(feature) ?? proposed.checks.get(feature));
  if (feature !== undefined && own) locked.set(feature, withReviewerChecks(own, reviewerChecks));
  const checks = [...locked].map(([target, check]) => {
    const now = proposed.checks.get(target);
    // More steps from a reviewer take nothing away.
    const grown = withReviewerChecks(check, now?.reviewer_checks ?? []);
    return { target, before: check, after: textOf(grown) === textOf(now) ? check : now };
  });
  // A first setup flow changes what every stored check does.
  const flows = [...new Set([...stored.flows.keys(), "setup"])].map((name) => {
    const [before, after] = [stored, proposed].map(({ flows }) => flows.get(name)).map((steps) => steps && { steps });
    return { target: `flow ${name}`, before, after };
  });
  return [...checks, ...flows]
    .filter(({ before, after }) => textOf(before) !== textOf(after))
    .map(({ target, before, after }) => ({
      target,
      reason: reasons[target] ?? "No reason was given.",
      before: textOf(before),
      after: textOf(after) + describeNewCalls(before, after, proposed.flows),
    }));
}

/** Steps that an amendment moves into a flow are still part of it. */
function describeNewCalls(before: Check | undefined, after: Check | undefined, flows: Flows): string {
  const [old = [], now = []] = [before, after].map((check) =>
    flowsCalledBy(check ? partsOf(check).flatMap(({ steps }) => steps) : [], flows),
  );
  const added = now.filter((name) => !old.includes(name));
  return added.map((name) => `The flow ${name}: ${formatFlow(flows.get(name) ?? [])}`).join("");
}

const NONE = "(none)\n";

function textOf(check: Check | undefined): string {
  return check ? formatCheck(check) : NONE;
}
