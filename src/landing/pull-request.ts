import { coverageOf } from "../checks/coverage.ts";
import { describeStep } from "../checks/describe.ts";
import { partsOf, readSuite } from "../checks/suite.ts";
import { type Change, git, resolveCommit } from "../platform/git.ts";
import { clip, oneLine, plural, printable } from "../platform/text.ts";
import { FILES, isStatePath, recordPath, SUITE_PATHS } from "../project/layout.ts";
import { setPasses, wordingOf } from "../project/plan/edit.ts";
import { readPlan } from "../project/plan/plan.ts";
import type { Project } from "../project/project.ts";
import { readRecords, type SessionRecord } from "../project/records.ts";
import { describeCost } from "../project/summary.ts";
import { composeCommit } from "../repo/commits.ts";
import type { PullText } from "../repo/github.ts";
import type { WaitingWork } from "../repo/history.ts";
import type { Repository } from "../repo/repository.ts";
import { codeFingerprint, readFilesAt } from "../repo/state.ts";
import { forkOf, inProject, listChanges } from "../repo/trees.ts";
import { addSpend, NO_SPEND } from "../trace/spend.ts";

const SECTION_BYTES = 8000;

/**
 * Waiting work as one commit on the remote's base: the code and checks that were judged, the pass and the records. It
 * leaves out what two requests would conflict in. With `earlier`, it goes on top of that request's commits.
 */
export async function pullCommit(
  repository: Repository,
  wait: SessionRecord,
  { head, recorded }: WaitingWork,
  { upstream, earlier }: { upstream: string; earlier: string | undefined },
): Promise<string> {
  // Commits of a person's, on the branch or beneath it, are pushed as they are.
  const isOnlyOwn = recorded !== undefined && recorded === (await resolveCommit(repository, `${head}^`));
  const beneath = isOnlyOwn ? recorded : head;
  const start = (await forkOf(repository, beneath, upstream)) ?? upstream;
  const hasSameCode = (await codeFingerprint(repository, start)) === (await codeFingerprint(repository, beneath));
  const ground = isOnlyOwn && hasSameCode ? start : beneath;
  const { parent, kept } = earlier ? await setAside(repository, earlier, ground) : { parent: ground, kept: [] };

  const open = readRecords(await readFilesAt(repository, head, [FILES.records])).filter(isInterrupted);
  const leftOut = new Set([FILES.progress, ...open.map(({ id }) => recordPath(id))]);
  const plan = isOnlyOwn ? await planWithPass(repository, start, wait) : undefined;
  const entries = (await listChanges(repository, start, head)).filter(
    ({ path }) => !leftOut.has(inProject(repository, path)),
  );
  const own = await git(repository, ["log", "--max-count=1", "--no-show-signature", "--format=%B", head]);
  const message = isOnlyOwn ? own : "Leave out the files that lha rewrites\n";
  return composeCommit(repository, {
    parents: [parent],
    start,
    entries: [...without(kept, entries), ...entries],
    texts: plan ? { [FILES.plan]: plan } : {},
    message,
    verbatim: isOnlyOwn,
  });
}

/**
 * A commit after `earlier` with the files of `base`, so that the new work is one whole commit and nothing that was pushed is
 * lost. The revert is no part of the merge, which a rebase on GitHub would drop. What people have done to other files than
 * lha's last commit and the base is `kept`.
 */
async function setAside(
  repository: Repository,
  earlier: string,
  base: string,
): Promise<{ parent: string; kept: Change[] }> {
  const start = (await forkOf(repository, earlier, base)) ?? base;
  const own = await git(repository, ["rev-list", "--max-count=1", "--no-merges", earlier, "--", FILES.records]);
  const [all, attempt, news] = await Promise.all([
    listChanges(repository, start, earlier),
    own ? listChanges(repository, await resolveCommit(repository, `${own}^`), own) : [],
    listChanges(repository, start, base),
  ]);
  const kept = without(all, [...attempt, ...news]).filter(({ path }) => !isStatePath(inProject(repository, path)));
  const commit = (parents: string[], start: string, message: string): Promise<string> =>
    composeCommit(repository, { parents, start, entries: kept, message });
  const reverted = await commit([earlier], start, "Set the earlier attempt aside\n");
  return { kept, parent: start === base ? reverted : await commit([reverted, base], base, "Merge the base\n") };
}

function without(changes: Change[], others: Change[]): Change[] {
  const paths = new Set(others.map(({ path }) => path));
  return changes.filter(({ path }) => !paths.has(path));
}

function isInterrupted({ outcome }: SessionRecord): boolean {
  return outcome === "interrupted";
}

/** The base's plan with nothing changed but this pass, if it has the feature as it was built. */
async function planWithPass(repository: Repository, base: string, wait: SessionRecord): Promise<string | undefined> {
  const files = await readFilesAt(repository, base, [FILES.plan]);
  const plan = files.size > 0 ? readPlan(files) : undefined;
  const feature = plan?.features.find(({ id }) => id === wait.feature);
  return plan && feature && wordingOf(feature) === wait.wording ? setPasses(plan, feature.id, true).text : undefined;
}

/** The feature, its proof, the verdict and the cost. */
export async function describePull(
  repository: Repository,
  { plan, records }: Project,
  wait: SessionRecord,
  { head }: WaitingWork,
): Promise<PullText> {
  const feature = plan.features.find(({ id }) => id === wait.feature);
  const { checks, flows } = readSuite(await readFilesAt(repository, head, SUITE_PATHS));
  const check = feature && checks.get(feature.id);
  const coverage = feature && check && coverageOf(feature.steps, check, flows);
  const asked = coverage?.map(({ step, proofs }) =>
    [step, ...(proofs.length > 0 ? proofs : ["NO PROOF"])].join("\n   - "),
  );
  const sessions = records.filter(
    (one) => one.kind !== "decision" && (feature ? one.feature === feature.id : one.id === wait.id),
  );
  const spend = sessions.reduce(addSpend, NO_SPEND);
  const { verdict, strength, amendments = [] } = wait;
  const sabotage = strength?.tried
    ? ` It stood up to ${strength.caught} of ${plural(strength.tried, "sabotage")}.`
    : "";
  const title = feature ? `${feature.id}: ${feature.description}` : `The ${wait.role ?? wait.kind} session's work`;
  const sections = [
    feature && `## Feature\n\n${quote([title, ...numbered(asked ?? feature.steps)])}`,
    `## What was done\n\n${quote([wait.summary])}`,
    `## Proof\n\n${check ? `lha saw this check pass twice on the code.${sabotage} ` : ""}The gate found nothing broken that passed before.`,
    ...(check ? partsOf(check) : []).slice(0, 3).map(({ steps }) => quote(numbered(steps.map(describeStep)))),
    amendments.length > 0 &&
      `## Amended checks\n\n${quote(amendments.map(({ target, reason }) => `${target}: ${reason}`))}`,
    `## Verdict\n\n${verdict ? `The reviewer, a model, approved.\n\n${quote([verdict.reason])}` : "The gate passed it with no review."}`,
    `## Cost\n\n${describeCost(spend)}, in ${plural(sessions.length, "session")} and ${plural(spend.steps, "step")}.`,
    "Merge this in any way to land it. Request changes, and lha makes another attempt. Close it, and lha leaves it out.",
  ];
  return { title: oneLine(title, 200), body: sections.filter(Boolean).join("\n\n") };
}

function numbered(lines: readonly string[]): string[] {
  return lines.map((line, index) => `${index + 1}. ${line}`);
}

/** In a block of code, a model's words can mention nobody, close no issue and load no image. */
function quote(lines: readonly string[]): string {
  const text = clip(printable(lines.join("\n")), SECTION_BYTES).replace(/`{50,}/g, "…");
  const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return `${fence}text\n${text}\n${fence}`;
}
