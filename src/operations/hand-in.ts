import { z } from "zod";
import { runTool } from "../agent/calls.ts";
import type { Tool, ToolResult } from "../agent/tool.ts";
import { readSuite } from "../checks/suite.ts";
import { type Candidate, makeCandidate } from "../gate/candidate.ts";
import { criteriaOf, describeRejection, imageOf, type Verdict } from "../gate/verdict.ts";
import { landSpend } from "../landing/unfinished.ts";
import { messageOf } from "../platform/errors.ts";
import { commitTree, isAncestor, resolveCommit } from "../platform/git.ts";
import { oneLine } from "../platform/text.ts";
import { FILES, recordPath } from "../project/layout.ts";
import { readPlan } from "../project/plan/plan.ts";
import type { Project } from "../project/project.ts";
import { statusOf } from "../project/state.ts";
import { buildCommit } from "../repo/commits.ts";
import { type Repository, uncommittedPaths } from "../repo/repository.ts";
import { readFilesAt } from "../repo/state.ts";
import { ALL_WELL } from "../scheduler/bearings.ts";
import { nextJob } from "../scheduler/next-job.ts";
import { isSteadying, type Outcome, type WorkJob } from "../session/job.ts";
import { offerOf } from "../session/session.ts";
import { Draft, lockReviewerChecks } from "../tools/session/draft.ts";
import { amendCheckTool, setCheckTool, setFlowTool, stepsField } from "../tools/session/proposals.ts";
import { newSessionId } from "../trace/trace.ts";
import { findInterrupted } from "./interrupted.ts";
import { assertPriced, OpenSession } from "./open-session.ts";
import type { Runtime } from "./runtime.ts";
import { readTip } from "./schedule.ts";
import { landInTurn } from "./ticket.ts";

export const checkSchema = z.object({
  steps: stepsField,
  fresh: z.boolean().optional(),
  setup: z.boolean().optional(),
});
export const flowsSchema = z.array(z.object({ name: z.string(), steps: stepsField, reason: z.string().optional() }));

export const handInSchema = z.object({
  feature: z.string(),
  since: z.string().describe("The commit that the work began from"),
  summary: z.string(),
  lessons: z.array(z.string()).optional(),
  check: checkSchema.optional().describe("Leave it out to keep the stored one"),
  already_built: z.boolean().optional().describe("The feature worked at `since` already"),
  flows: flowsSchema.optional(),
  amendments: z
    .array(
      checkSchema.extend({ feature: z.string(), reviewer_checks: z.array(stepsField).optional(), reason: z.string() }),
    )
    .optional()
    .describe("New versions of locked checks"),
});

type HandIn = z.infer<typeof handInSchema>;
type FeatureJob = Extract<WorkJob, { kind: "feature" | "repair" }>;

/**
 * Judges work that a person has committed to the branch as a session's would be: from the commit `since` to the tip. If it
 * passes, its check and its pass land. A rejection counts as no attempt, and what its reviewer wrote and cost is kept.
 */
export async function handIn(runtime: Runtime, work: HandIn): Promise<ToolResult> {
  const { repository, spending } = runtime;
  const { tip = "", project } = await readTip(runtime);
  const job = await jobFor(work.feature, { repository, project, tip });
  const since = await startOf(work, { repository, project, tip });
  // The budget counts what interrupted sessions have spent.
  await findInterrupted(runtime, () => false);
  spending.countRecords(project.records);
  assertPriced(runtime, project.files, "reviewer");
  const workspace = await runtime.workspace(job.slot, project.config);
  const open = new OpenSession(runtime, repository, workspace, job, newSessionId(), project.files);

  let outcome: Outcome = { kind: "interrupted", message: "" };
  try {
    const candidate = await candidateOf(work, since, job, open);
    const verdict = await open.judge({
      candidate,
      source: repository,
      criteria: criteriaOf(open.files, candidate, []),
    });
    if (verdict.passed) assertNothingExcused(verdict);
    const landing = verdict.passed ? await landInTurn(runtime, open, offerOf(candidate, verdict)) : undefined;
    if (landing && landing.kind !== "moved") {
      outcome = landing;
      return { text: landing.message };
    }
    outcome.message = `Rejected. ${landing?.reason ?? describeRejection(verdict)}`;
    const unseen = await uncommittedPaths(repository);
    const note = unseen.length > 0 ? `\n\nThe gate saw only commits. Uncommitted: ${oneLine(unseen.join(", "))}` : "";
    const images = (landing ?? verdict.rules.at(-1))?.screenshots?.map(imageOf);
    return { error: true, text: open.trace.mask(outcome.message + note), images };
  } catch (error) {
    outcome.message = messageOf(error);
    throw error;
  } finally {
    const { kind, message, commit } = outcome;
    if (kind === "interrupted") await landSpend(repository, open.report(), message, async () => undefined);
    const { cost_usd } = open.report().spend;
    open.trace.emit({ type: "session_finished", outcome: kind, message: oneLine(message, 400), commit, cost_usd });
  }
}

interface Branch {
  repository: Repository;
  project: Project;
  tip: string;
}

/** Needs no bearings: rule 3 replays the checks. */
async function jobFor(id: string, { repository, project, tip }: Branch): Promise<FeatureJob> {
  const situation = { project, branch: repository.branch, tip, busy: [], canLand: async () => false };
  const job = await nextJob({ ...situation, getBearings: async () => ALL_WELL }, { feature: id });
  if (job?.kind === "feature" || job?.kind === "repair") return job;
  const { stopped, features } = statusOf(project);
  const state = features.find((feature) => feature.id === id)?.state;
  throw new Error(state === "passing" ? `${id} passes already.` : (stopped ?? `${id} is ${state}. See the status.`));
}

/**
 * On a start from before another feature's pass, that feature would fail, and so be excused if the work broke it. On one
 * from before the feature's own, its old check would seem to prove a change, and a weaker one would be no amendment.
 */
async function startOf({ since: name, feature }: HandIn, { repository, project, tip }: Branch): Promise<string> {
  const since = await resolveCommit(repository, name);
  if (!since || !(await isAncestor(repository, since, tip)))
    throw new Error(`since: ${oneLine(name, 80)} is no commit of this branch. Give the one that the work began from.`);
  const files = await readFilesAt(repository, since);
  const passed = new Set(
    files.has(FILES.plan) ? readPlan(files).features.flatMap(({ id, passes }) => (passes ? id : [])) : [],
  );
  const later =
    project.records.findLast(({ id, outcome }) => outcome === "passed" && !files.has(recordPath(id)))?.feature ??
    project.plan.features.find(({ id, passes }) => passes && id !== feature && !passed.has(id))?.id;
  if (!later) return since;
  throw new Error(
    `since: ${later} has passed after that commit. Give a later one, with already_built if it holds the work.`,
  );
}

/** The base has the code and the checks of `since`, so a check that was edited by hand since then is an amendment. */
async function candidateOf(work: HandIn, since: string, job: FeatureJob, open: OpenSession): Promise<Candidate> {
  const { repository, trace, files } = open;
  const { feature, base: tip } = job;
  const draft = new Draft(trace, readSuite(files));
  if (feature.reviewerChecks) lockReviewerChecks(trace, feature.id, feature.reviewerChecks);
  for (const flow of work.flows ?? []) await propose(setFlowTool(draft), flow);
  if (work.check) await propose(setCheckTool(draft, feature), work.check);
  for (const amendment of work.amendments ?? []) await propose(amendCheckTool(draft), amendment);
  if (!draft.suite.checks.has(feature.id)) throw new Error(`${feature.id} has no stored check, so give one.`);

  const message = job.title;
  const base = await buildCommit(repository, { parent: tip, code: since, withSuite: true, changes: {}, message });
  const whole = await buildCommit(repository, { parent: tip, changes: draft.files, message });
  return makeCandidate({
    ...{
      kind: job.kind,
      feature: feature.id,
      steadies: isSteadying(job),
      summary: work.summary,
      lessons: work.lessons,
    },
    ...{ base, commit: await commitTree(repository, `${whole}^{tree}`, [base], message) },
    ...{ reasons: draft.proposals.reasons, reviewerChecks: draft.proposals.reviewed?.lists },
    alreadyBuilt: work.already_built || feature.claimed,
  });
}

/** A session would take the pass of a check that fails at its start. Here a later `since` would hide what the work broke. */
function assertNothingExcused({ rules }: Verdict): void {
  const broken = rules.flatMap(({ excused = [] }) => excused).find(({ kind }) => kind === "check");
  if (broken) throw new Error(`${broken.name} is broken, also at since. Repair it first.\n${broken.evidence}`);
}

/** By the coder's own tools, and so by the same rules. */
async function propose(tool: Tool, input: unknown): Promise<void> {
  const call = { type: "tool_use" as const, id: tool.name, name: tool.name, input };
  const { error, text } = await runTool(tool, call, new AbortController().signal);
  if (error) throw new Error(text);
}
