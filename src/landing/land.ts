import { posix } from "node:path";
import type { Candidate } from "../gate/candidate.ts";
import type { Submission } from "../gate/gate.ts";
import { type Criteria, criteriaOf, describeRejection, digestOf, type Verdict } from "../gate/verdict.ts";
import { isSuitePath, STATE_PATHS, SUITE_PATHS } from "../project/layout.ts";
import type { Repository } from "../repo/repository.ts";
import { fingerprint, readFilesAt } from "../repo/state.ts";
import { withBranch } from "../repo/transaction.ts";
import { listChanges } from "../repo/trees.ts";
import type { Outcome } from "../session/job.ts";
import type { Offer } from "../session/session.ts";
import type { Notify } from "../trace/events.ts";
import type { Checkout } from "../workspace/checkout.ts";
import { copyCommit } from "../workspace/clone.ts";
import { commitProject } from "./plans.ts";
import type { SessionReport } from "./records.ts";
import { commitWork } from "./work.ts";

/** What a landing asks of whoever hands it work. */
export interface LandingContext {
  /** Asked for at the last moment, since a new verdict may have cost something. */
  report(): SessionReport;
  judge(submission: Submission): Promise<Verdict>;
  /** Somewhere to rebase. */
  checkout: Checkout;
  notify: Notify;
}

/** Work that does not fit on `tip`, to which the branch has moved. Its session must answer. */
export interface Conflict {
  kind: "moved";
  tip: string | undefined;
  commit: string;
  reason: string;
}

/**
 * Lands work as one commit, and only with a verdict on these very trees under the tip's own criteria. Whatever has
 * changed since, the work is rebased and judged again. The candidate's commit must be in `repository`.
 */
export async function land(repository: Repository, offer: Offer, context: LandingContext): Promise<Outcome | Conflict> {
  const { job } = context.report();
  let { candidate, verdict } = offer;
  for (;;) {
    const step = await withBranch(repository, async (tip) => {
      const files = await readFilesAt(repository, tip);
      const criteria = criteriaOf(files, candidate, job.demoted);
      if (!verdict || !(await covers(repository, verdict, { tip, candidate, criteria }))) return { tip, criteria };
      const commit = job.kind === "init" ? commitProject : commitWork;
      return commit(repository, { candidate, verdict, tip, files }, context.report());
    });
    // The user committed at the same moment.
    if (!step) continue;
    if ("kind" in step) return step;

    const { tip, criteria } = step;
    context.notify({ type: "phase", name: "Judging the work on the branch as it is now" });
    const conflict = (reason: string): Conflict => ({ kind: "moved", tip, commit: candidate.commit, reason });
    const rebased = await rebase(repository, candidate, tip, context.checkout);
    if (typeof rebased === "string") return conflict(rebased);
    const source = context.checkout.repo;
    const next = await context.judge({
      candidate: rebased,
      source,
      criteria,
      earlier: verdict?.rules ?? offer.earlier,
    });
    if (!next.passed) return conflict(describeRejection(next));
    await copyCommit(source, repository, rebased.commit);
    [candidate, verdict] = [rebased, { ...next, timing: next.timing ?? verdict?.timing }];
  }
}

async function covers(
  repository: Repository,
  verdict: Verdict,
  { tip, candidate, criteria }: { tip: string | undefined; candidate: Candidate; criteria: Criteria },
): Promise<boolean> {
  if (!verdict.passed || verdict.criteria !== digestOf(criteria)) return false;
  const [from, to] = await Promise.all([fingerprint(repository, tip), fingerprint(repository, candidate.commit)]);
  return from === verdict.base && to === verdict.candidate;
}

/** The candidate on top of `tip`, as a commit in `checkout`, or why it does not fit there. */
async function rebase(
  repository: Repository,
  candidate: Candidate,
  tip: string | undefined,
  checkout: Checkout,
): Promise<Candidate | string> {
  const { base, commit, kind } = candidate;
  const inProject = (path: string): string => posix.relative(`/${repository.prefix}`, `/${path}`);
  const [ours, theirs, suite] = await Promise.all([
    listChanges(repository, base, commit),
    tip ? listChanges(repository, base, tip) : [],
    readFilesAt(repository, commit, SUITE_PATHS),
  ]);
  // Merged line by line, two versions of a check would give one that nobody wrote.
  const proposed = ours.filter(({ path }) => isSuitePath(inProject(path)));
  const clashes = proposed.filter((own) =>
    theirs.some(({ path, after }) => path === own.path && after?.id !== own.after?.id),
  );
  if (clashes.length > 0)
    return `Your proposals would replace newer versions of: ${clashes.map(({ path }) => inProject(path)).join(", ")}`;

  await checkout.reset(tip, repository);
  const marked = ours.length > 0 ? await checkout.apply(commit, repository) : [];
  // A new project gives way to any file that the user has committed meanwhile.
  if (marked.length > 0 && kind !== "init")
    return `These files have merge conflicts, marked with <<<<<<<: ${marked.join(", ")}`;
  const texts = [...suite].filter(([path]) => proposed.some((own) => inProject(own.path) === path));
  const snapshot = await checkout.snapshot(tip, [...STATE_PATHS, ...marked.map(inProject)], Object.fromEntries(texts));
  return { ...candidate, base: tip, commit: snapshot.commit };
}
