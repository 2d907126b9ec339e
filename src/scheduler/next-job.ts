import { parseSteps, type Step } from "../checks/schema.ts";
import { Exit, LhaError } from "../platform/errors.ts";
import { oneLine } from "../platform/text.ts";
import type { Wait } from "../project/ledger.ts";
import { wordingOf } from "../project/plan/edit.ts";
import type { Project } from "../project/project.ts";
import type { SessionRecord } from "../project/records.ts";
import { type FeatureStatus, type Status, statusOf } from "../project/state.ts";
import { type Assignment, featureOf, isSteadying, type Job, type WorkJob } from "../session/job.ts";
import { readSpecialist } from "../session/roles.ts";
import type { Bearings } from "./bearings.ts";

/** What the user asked for: `--feature`, `lha team ROLE`, `--review`. */
export interface JobRequest {
  feature?: string;
  specialist?: string;
  review?: boolean;
  /** No job but the landing of the work on this branch. */
  landing?: string;
}

/** The state at a commit, and the two things about it that only running something can tell. */
export interface Situation {
  project: Project;
  branch: string;
  tip: string;
  /** The jobs that are under way. */
  busy: readonly Job[];
  /** Whether the work that this record left waiting should be tried now. */
  canLand(record: Wait): Promise<boolean>;
  getBearings(slot: number): Promise<Bearings>;
}

/** What a new session should do beside the busy ones, or nothing if there is no such work now. */
export async function nextJob(situation: Situation, request: JobRequest = {}): Promise<WorkJob | undefined> {
  const { project, branch, tip, busy } = situation;
  const { specialist, review } = request;
  const status = statusOf(project);
  if (request.feature) assertWorkable(status, request.feature);
  const place = { slot: freeSlot(busy), branch, base: tip, review, demoted: [] };
  const isFree = ({ id }: { id: string }): boolean => !busy.some((job) => featureOf(job)?.id === id);

  // Verified work that is approved, or that waited only for the user's edits, comes before anything new.
  const mayLand = ({ approved, waits_for, branch }: Wait): boolean =>
    (request.landing ?? branch) === branch &&
    (approved !== undefined || (waits_for === "edits" && !review && !status.stopped));
  for (const record of specialist ? [] : status.waiting.filter(mayLand)) {
    const job = landingJob(record, status, place);
    if (job && (await situation.canLand(record))) return job;
  }
  if (request.landing || (status.stopped && !specialist)) return undefined;
  if (status.waiting.some(({ kind }) => kind === "startup")) return undefined;
  if (busy.length > 0 && !specialist && !status.queue.some(isFree)) return undefined;

  const bearings = await situation.getBearings(place.slot);
  const { demoted, failingTests, flaky } = bearings;
  const job = chooseJob(project, status, bearings, { ...request, isFree }, { ...place, demoted, failingTests, flaky });
  // Parallel sessions would each land the same demotions, or the same repair.
  return job && busy.length > 0 && !specialist && worksAlone(job) ? undefined : job;
}

/** Whether a job must have the project to itself. */
export function worksAlone({ kind, demoted }: Job): boolean {
  return kind === "startup" || kind === "specialist" || demoted.length > 0;
}

type Placement = Omit<Extract<Job, { kind: "startup" }>, "kind" | "title" | "role">;

/** Repairs first, then a specialist that is due, then the first feature that is ready. */
function chooseJob(
  project: Project,
  { features, queue, finalRound }: Status,
  { startFailure, evidence, demoted, flaky = [] }: Bearings,
  request: JobRequest & { isFree(feature: FeatureStatus): boolean },
  place: Placement,
): WorkJob | undefined {
  if (startFailure && request.specialist) {
    throw new LhaError(`the app does not start: ${startFailure}`, "Run `lha code` first, to repair it.", Exit.failed);
  }
  if (startFailure)
    return { ...place, kind: "startup", title: "Make the app start", role: "coder", trouble: startFailure };
  const broken = features.filter(({ id }) => evidence.has(id));
  const wavering = features.filter(({ id, flaky: known }) => !known && flaky.some(({ feature }) => feature === id));
  const feature = [...broken, ...queue.filter(({ demoted }) => demoted), ...wavering, ...queue].find(
    (one) => request.isFree(one) && (!request.feature || one.id === request.feature),
  );
  const isRepair = feature !== undefined && (feature.demoted || evidence.has(feature.id));
  const flake = isRepair ? undefined : (feature?.flaky ?? flaky.find((one) => one.feature === feature?.id));
  const role =
    request.specialist ?? (isRepair || flake || request.feature ? undefined : (finalRound ?? dueSpecialist(project)));
  if (role) {
    const title = `Specialist: ${readSpecialist(project.files, role).name}`;
    return { ...place, kind: "specialist", title, role, ...(role === finalRound && { atEnd: true }) };
  }
  if (!feature) return undefined;
  if (flake) {
    const repair = { feature: { ...assign(feature), locked: true }, trouble: flake.evidence, steadies: true };
    return { ...place, kind: "repair", title: `Repair ${titleOf(feature)}`, role: "coder", ...repair };
  }
  if (!isRepair) return { ...place, kind: "feature", title: titleOf(feature), role: "coder", feature: assign(feature) };

  const demotions = [...project.records.flatMap(({ demoted = [] }) => demoted), ...demoted];
  const brokenBy = demotions.findLast((demotion) => demotion.feature === feature.id)?.commits ?? [];
  const repair = { feature: { ...assign(feature), locked: true, brokenBy }, trouble: evidence.get(feature.id) };
  return { ...place, kind: "repair", title: `Repair ${titleOf(feature)}`, role: "coder", ...repair };
}

function landingJob(record: Wait, { features }: Status, place: Placement): WorkJob | undefined {
  const { kind, role = "coder", branch = "", approved } = record;
  const common = { ...place, role, waiting: { branch, approved } };
  if (kind === "startup" || kind === "specialist") return { ...common, kind, title: `Land ${branch}` };
  const feature = features.find(({ id }) => id === record.feature);
  if (!feature || (kind !== "feature" && kind !== "repair")) return undefined;
  // The work was verified for the wording that the feature had then.
  const assignment = { ...assign(feature), wording: record.wording ?? wordingOf(feature) };
  const steadies = kind === "repair" && record.steadies ? { steadies: true } : {};
  return { ...common, kind, title: titleOf(feature), feature: assignment, ...steadies };
}

function assign(feature: FeatureStatus): Assignment {
  const { id, title, category, description, steps, passes, depends_on, images, depth } = feature;
  const claimed = feature.state === "claimed";
  const reopenedByPerson =
    claimed || feature.history.some(({ outcome }) => outcome === "passed" || outcome === "changed");
  const text = { id, title, category, description, steps, passes, depends_on, images };
  const wording = wordingOf(feature);
  const reviewerChecks = unmetReviewerChecks(feature.history, wording);
  const past = { depth, brokenBy: [], takenBack: timesTakenBack(feature), reviewerChecks };
  return { ...text, wording, claimed, locked: !reopenedByPerson, ...past };
}

function timesTakenBack({ history }: FeatureStatus): number {
  return history.filter(({ outcome }) => outcome === "undone" || outcome === "changed").length;
}

/** What reviewers wrote for this wording, in attempts that did not land. A person may have edited the record since. */
function unmetReviewerChecks(history: readonly SessionRecord[], wording: string): Step[][] | undefined {
  const last = history.findLast(({ outcome, reviewer_checks }) => outcome === "passed" || reviewer_checks);
  if (last?.wording !== wording) return undefined;
  return last.reviewer_checks?.map(parseSteps).flatMap((parsed) => ("steps" in parsed ? [parsed.steps] : []));
}

function titleOf({ id, description }: FeatureStatus): string {
  return `${id}: ${oneLine(description, 200)}`;
}

/** A scheduled specialist for which enough features have landed since its last session. */
function dueSpecialist({ config, records }: Project): string | undefined {
  return Object.entries(config.roles).find(([role, { every }]) => {
    const last = records.findLastIndex((record) => record.role === role && record.outcome !== "interrupted");
    const landed = records.slice(last + 1).filter(({ kind, outcome }) => outcome === "passed" && kind !== "repair");
    return every !== undefined && landed.length >= every;
  })?.[0];
}

/** Slot 0 is kept for `lha add`, which works beside a run. */
function freeSlot(busy: readonly Job[]): number {
  let slot = 1;
  while (busy.some((job) => job.slot === slot)) slot++;
  return slot;
}

function assertWorkable({ features, queue }: Status, id: string): void {
  const feature = features.find((one) => one.id === id);
  if (!feature) throw new LhaError(`no feature has the id "${id}"`, "`lha status --json` lists them.");
  if (feature.state === "passing" || feature.state === "waiting" || queue.includes(feature)) return;
  if (feature.state === "blocked" || feature.state === "skipped") {
    throw new LhaError(`${id} is ${feature.state}`, `To open it again: lha feature retry ${id}`, Exit.needsPerson);
  }
  const unmet = feature.depends_on.filter((other) => !features.some((one) => one.id === other && one.passes));
  throw new LhaError(`${id} depends on ${unmet.join(", ")}`, "Build that first: lha code", Exit.needsPerson);
}

/** While a session lay interrupted, its feature may have been deleted, skipped, taken back, or built elsewhere. */
export function isOvertaken(job: WorkJob, { features, waiting }: Status): boolean {
  if (job.waiting) return !waiting.some(({ branch }) => branch === job.waiting?.branch);
  if (!("feature" in job)) return false;
  const { id, takenBack = Number.POSITIVE_INFINITY } = job.feature;
  const now = features.find((feature) => feature.id === id);
  if (!now || now.state === "skipped" || timesTakenBack(now) > takenBack) return true;
  return now.state === "passing" && !job.demoted.some(({ feature }) => feature === id) && !isSteadying(job);
}
