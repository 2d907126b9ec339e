import type { Candidate } from "../gate/candidate.ts";
import { measureSize } from "../gate/erosion/measure.ts";
import type { Verdict } from "../gate/verdict.ts";
import { Exit, LhaError } from "../platform/errors.ts";
import { formatJson } from "../platform/json.ts";
import { maskSecrets } from "../platform/secrets.ts";
import { oneLine } from "../platform/text.ts";
import { FILES, type ProjectFiles, recordPath } from "../project/layout.ts";
import { stateChanges } from "../project/progress.ts";
import { type Project, readProject } from "../project/project.ts";
import { makeRecord, type SessionRecord } from "../project/records.ts";
import { statusOf } from "../project/state.ts";
import { advance } from "../repo/advance.ts";
import type { Wording } from "../repo/authorship.ts";
import { isCheckedOut, shortName } from "../repo/branch.ts";
import { buildCommit } from "../repo/commits.ts";
import { dropBranch, keepBranch } from "../repo/refs.ts";
import type { Repository } from "../repo/repository.ts";
import { readFilesAt } from "../repo/state.ts";
import { approvedCommitOf, featureOf, type Job, type Outcome, waitingBranchOf } from "../session/job.ts";
import {
  commitMessage,
  type ExtendedPlan,
  labelOf,
  recordOf,
  type SessionReport,
  withAdditions,
  withDemotions,
  withPasses,
} from "./records.ts";

/** A candidate that has passed the gate. */
export interface JudgedWork {
  candidate: Candidate;
  verdict: Verdict;
  session: SessionReport;
}

/** A commit to land on, and its state files. */
export interface Ground {
  tip: string | undefined;
  files: ProjectFiles;
}

/** A commit that is built, and has yet to reach the branch. */
interface Landing {
  work: JudgedWork;
  commit: string;
  /** The branches that hold the code of earlier attempts. */
  outdated: string[];
  added: string[];
}

/** What goes with the work, whether it lands or waits. */
interface WorkState {
  project: Project;
  added: ExtendedPlan;
  fields: Partial<SessionRecord>;
  verified: string | undefined;
}

const COMMIT_TYPES: Partial<Record<Job["kind"], Wording["type"]>> = { feature: "feat", repair: "fix", startup: "fix" };

/**
 * Moves the branch once, over a commit for each piece of work. Gives nothing if the user committed at the same moment.
 * Work that would overwrite their edits waits on a branch, but only if it is alone.
 */
export async function commitWork(
  repository: Repository,
  works: readonly JudgedWork[],
  ground: Ground,
): Promise<Outcome[] | "overwrites" | undefined> {
  const only = works.length === 1 ? works[0] : undefined;
  const wait = async (work: JudgedWork, edited: string[]): Promise<Outcome[] | undefined> => {
    const outcome = await park(repository, work, ground, edited);
    return outcome && [outcome];
  };
  const waitsOn = only && waitingBranchOf(only.session.job);
  if (waitsOn && !statusOf(readProject(repository.dir, ground.files)).waiting.some(({ branch }) => branch === waitsOn))
    return [{ kind: "interrupted", message: `The work on ${waitsOn} was merged or turned down meanwhile.` }];
  const needsReview = only?.session.job.review && !approvedCommitOf(only.session.job);
  if (needsReview && (only.verdict.base !== only.verdict.candidate || only.candidate.kind === "feature"))
    return wait(only, []);

  const landings = await buildLandings(repository, works, ground);
  const result = await advance(repository, ground.tip, landings.at(-1)?.commit ?? "");
  if (result.kind === "moved") return undefined;
  if (result.kind === "overwrites") return only ? wait(only, result.paths) : "overwrites";
  for (const branch of new Set(landings.flatMap(({ outdated }) => outdated))) await dropBranch(repository, branch);
  return landings.map((landing) => outcomeOf(repository, landing));
}

/** For each piece of work, on top of the last: one commit of the code, the check, the pass and the record. Nothing moves. */
export async function buildLandings(
  repository: Repository,
  works: readonly JudgedWork[],
  ground: Ground,
): Promise<Landing[]> {
  const landings: Landing[] = [];
  for (const work of works) {
    const { candidate, session } = work;
    const { id, job } = session;
    const beneath = landings.at(-1)?.commit;
    const files = beneath ? await readFilesAt(repository, beneath) : ground.files;
    const { project, added, fields, verified } = stateOf(repository, work, files);
    const feature = featureOf(job);
    const outcome = feature ? "passed" : "done";
    const landed = { verified, size: await measureSize(repository, candidate.commit), branch: waitingBranchOf(job) };
    const record = recordOf(session, project.records, { outcome, ...fields, ...landed });
    const plan = withPasses(added.plan, feature?.id, true);
    const commit = await buildCommit(repository, {
      parent: beneath ?? ground.tip,
      code: candidate.commit,
      withSuite: true,
      changes: {
        ...added.checks,
        ...stateChanges(project, record, { plan, checks: [feature?.id ?? [], added.journeys].flat() }),
      },
      message: commitMessage(session, job.title, candidate.summary),
      type: COMMIT_TYPES[job.kind],
      session: id,
    });
    const earlier = project.records.filter((one) => one.id === id || (feature && one.feature === feature.id));
    landings.push({
      work,
      commit,
      outdated: [...earlier, record].flatMap((one) => one.branch ?? []),
      added: added.ids,
    });
  }
  return landings;
}

function outcomeOf(repository: Repository, { work: { candidate, session }, commit, added }: Landing): Outcome {
  const feature = featureOf(session.job);
  const what = feature
    ? `${feature.id} passes: ${oneLine(feature.description)}`
    : oneLine(`${session.job.title}: ${candidate.summary}`, 300);
  const where = isCheckedOut(repository) ? "" : ` on ${shortName(repository.branch)}, where the work began`;
  const more = added.length > 0 ? ` Added ${added.join(", ")}.` : "";
  return { kind: feature ? "passed" : "done", message: `${what} (${commit.slice(0, 8)}${where})${more}`, commit };
}

function stateOf(
  { dir }: Repository,
  { candidate, verdict, session: { job } }: JudgedWork,
  files: ProjectFiles,
): WorkState {
  const project = readProject(dir, files);
  const added = withAdditions(withDemotions(job, project.plan), candidate.added);
  const review = verdict.rules.find(({ rule }) => rule === 5);
  const fields = {
    summary: candidate.summary,
    lessons: candidate.lessons,
    added: added.ids,
    journeys: added.journeys,
    strength: verdict.strength,
    // The record of the session that left it waiting has them.
    amendments: waitingBranchOf(job) ? undefined : verdict.amendments,
    timing: verdict.timing,
    verdict: review && { approve: review.ok, reason: review.detail },
  };
  return { project, added, fields, verified: verdict.complete ? verdict.candidate : undefined };
}

/**
 * Puts the work on a branch: for a person's review, or because it would overwrite the `edited` files. The session's
 * record lands now. The branch holds the code, the check, the pass and a second record, so a plain `git merge`
 * completes the landing.
 */
async function park(
  repository: Repository,
  work: JudgedWork,
  { tip, files }: Ground,
  edited: string[],
): Promise<Outcome | undefined> {
  const { candidate, verdict, session } = work;
  const { project, added, fields, verified } = stateOf(repository, work, files);
  const { id, job } = session;
  const waitsAlready = waitingBranchOf(job);
  if (waitsAlready) return waitOutcome(job, waitsAlready, edited);
  const [kind, waits_for] = edited.length > 0 ? (["waiting", "edits"] as const) : (["review", "review"] as const);
  let recorded = "";

  async function build(branch: string): Promise<string> {
    const record = recordOf(session, project.records, { outcome: "waiting", ...fields, branch, waits_for });
    const { feature, wording, started, timing, strength } = record;
    recorded = await buildCommit(repository, {
      parent: tip,
      changes: { ...added.checks, ...stateChanges(project, record, { plan: added.plan }) },
      message: commitMessage(session, `Record that ${feature ?? "work"} waits on a branch`, branch),
      session: id,
    });
    const arrival = makeRecord([record], {
      ...{
        id: arrivalId(id),
        kind: "decision",
        outcome: feature ? "passed" : "done",
        summary: `Landed from ${branch}.`,
        size: maskSecrets(await measureSize(repository, candidate.commit), session.secrets),
      },
      ...{
        feature,
        wording,
        started,
        timing,
        strength,
        verdict: record.verdict,
        branch,
        verified,
        judged: verdict.candidate,
      },
    });
    return buildCommit(repository, {
      parent: recorded,
      code: candidate.commit,
      withSuite: true,
      // No progress.md: two such branches would conflict in it.
      changes: {
        [FILES.plan]: withPasses(added.plan, feature, true).text,
        [recordPath(arrival.id)]: formatJson(arrival),
      },
      message: commitMessage(session, job.title, candidate.summary),
      type: COMMIT_TYPES[job.kind],
      session: arrival.id,
    });
  }

  const branch = await keepBranch(repository, { kind, label: labelOf(session), base: tip ?? candidate.commit, build });
  const result = await advance(repository, tip, recorded);
  if (result.kind === "landed") return waitOutcome(job, branch, edited);
  // No record names it, and the next try may not need one.
  await dropBranch(repository, branch);
  if (result.kind === "moved") return undefined;
  throw new LhaError(
    `lha has to write over your uncommitted changes to ${oneLine(result.paths.join(", "))}`,
    "Commit them, and run lha again: the session is kept.",
    Exit.needsPerson,
  );
}

/** The id of the record that says, once its branch is merged, that a session's work has landed. */
export function arrivalId(session: string): string {
  return `${session}-landed`;
}

function waitOutcome(job: Job, branch: string, edited: string[]): Outcome {
  const lead = `${featureOf(job)?.id ?? job.title} is verified, and waits on ${branch}`;
  const message =
    edited.length === 0
      ? `${lead} for your review. Land it with: git merge ${branch}`
      : `${lead}, because it would overwrite your edits to ${oneLine(edited.join(", "))}. Commit or stash them, and it lands on the next run.`;
  return { kind: "waiting", message, edited };
}
