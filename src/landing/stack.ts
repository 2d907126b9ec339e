import type { Candidate } from "../gate/candidate.ts";
import type { Submission } from "../gate/gate.ts";
import {
  asJudged,
  type Criteria,
  describeRejection,
  digestOf,
  type RuleResult,
  type Verdict,
} from "../gate/verdict.ts";
import { isSuitePath, STATE_PATHS, SUITE_PATHS } from "../project/layout.ts";
import type { Repository } from "../repo/repository.ts";
import { fingerprint, readFilesAt } from "../repo/state.ts";
import { inProject, listChanges } from "../repo/trees.ts";
import { isStackable } from "../session/job.ts";
import type { Offer } from "../session/session.ts";
import type { Emit } from "../trace/events.ts";
import type { Checkout } from "../workspace/checkout.ts";
import { copyCommit } from "../workspace/clone.ts";
import type { SessionReport } from "./records.ts";

/** The commit that the branch will hold, in place of `tip`, if a replay that is under way passes. */
export interface Preview {
  tip: string;
  commit: string;
  sessions: string[];
}

/** Work to land, and what the landing asks of whoever hands it in. The candidate's commit must be in the repository. */
export interface Entry {
  offer: Offer;
  /** Asked for at the last moment, since a new verdict may have cost something. */
  report(): SessionReport;
  judge(submission: Submission): Promise<Verdict>;
  /** Rule 3 has begun for the stack that it is in. `preview` is for whoever wants to work ahead. */
  follow(replay: Promise<RuleResult>, preview: () => Promise<Preview>): Promise<unknown>;
  /** Somewhere to rebase. */
  checkout: Checkout;
  notify: Emit;
}

/** An entry's candidate on top of the one before it, with the verdict on that pair of trees. */
export interface Stacked {
  entry: Entry;
  candidate: Candidate;
  verdict: Verdict;
}

const LEFT_OUT = "would be left out: it is hidden, ignored, copied or a submodule.";

/** Whether a verdict is a pass for these very trees, under these criteria. Its rule 3 may be deferred. */
export async function isAbout(
  repository: Repository,
  verdict: Verdict,
  { base, commit, criteria }: { base: string | undefined; commit: string; criteria: Criteria },
): Promise<boolean> {
  if (!verdict.passed || verdict.criteria !== digestOf(criteria)) return false;
  const [from, to] = await Promise.all([fingerprint(repository, base), fingerprint(repository, commit)]);
  return from === verdict.base && to === verdict.candidate;
}

/** An entry's work on top of `base`, judged anew unless its verdict is about just that. Or why it does not fit there. */
export async function stackOn(
  repository: Repository,
  entry: Entry,
  base: string | undefined,
  criteria: Criteria,
): Promise<Stacked | string> {
  const { candidate, verdict, earlier } = entry.offer;
  if (verdict && (await isAbout(repository, verdict, { base, commit: candidate.commit, criteria })))
    return { entry, candidate, verdict };

  entry.notify({ type: "phase", name: "Judging the work on the branch as it is now" });
  const rebased = await rebase(repository, candidate, base, entry.checkout);
  if (typeof rebased === "string") return rebased;
  const source = entry.checkout.repo;
  const defer = isStackable(entry.report().job) ? "always" : undefined;
  const next = await entry.judge({ candidate: rebased, source, criteria, earlier: verdict?.rules ?? earlier, defer });
  if (!next.passed) return describeRejection(next);
  const judged = asJudged(rebased, next);
  await copyCommit(source, repository, judged.commit);
  // A review that the new criteria called for is not paid for again if the work is stacked once more.
  if (!next.extended)
    verdict?.rules.push(...next.rules.filter((result) => result.rule === 5 && !verdict.rules.includes(result)));
  const kept = { timing: next.timing ?? verdict?.timing, strength: next.strength ?? verdict?.strength };
  return { entry, candidate: judged, verdict: { ...next, ...kept } };
}

/** The candidate on top of `tip`, as a commit in `checkout`, or why it does not fit there. */
async function rebase(
  repository: Repository,
  candidate: Candidate,
  tip: string | undefined,
  checkout: Checkout,
): Promise<Candidate | string> {
  const { base, commit, kind } = candidate;
  const local = (path: string): string => inProject(repository, path);
  const [ours, theirs, suite] = await Promise.all([
    listChanges(repository, base, commit),
    tip ? listChanges(repository, base, tip) : [],
    readFilesAt(repository, commit, SUITE_PATHS),
  ]);
  // Merged line by line, two versions of a check would give one that nobody wrote.
  const proposed = ours.filter(({ path }) => isSuitePath(local(path)));
  const clashes = proposed.filter((own) =>
    theirs.some(({ path, after }) => path === own.path && after?.id !== own.after?.id),
  );
  if (clashes.length > 0)
    return `Your proposals would replace newer versions of: ${clashes.map(({ path }) => local(path)).join(", ")}`;

  await checkout.reset(tip, repository);
  const marked = ours.length > 0 ? await checkout.apply(commit, repository) : [];
  // A new project gives way to any file that the user has committed meanwhile.
  if (marked.length > 0 && kind !== "init")
    return `These files have merge conflicts, marked with <<<<<<<: ${marked.join(", ")}`;
  const texts = [...suite].filter(([path]) => proposed.some((own) => local(own.path) === path));
  const snapshot = await checkout.snapshot(tip, [...STATE_PATHS, ...marked.map(local)], Object.fromEntries(texts));
  const carried = [...theirs, ...snapshot.refused, ...(await listChanges(checkout.repo, tip, snapshot.commit))];
  const known = new Set(carried.map(({ path }) => path));
  const lost = ours.flatMap(({ path }) => (known.has(path) ? [] : { path, problem: LEFT_OUT }));
  return { ...candidate, base: tip, commit: snapshot.commit, refused: [...snapshot.refused, ...lost] };
}
