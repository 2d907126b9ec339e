import { Exit, LhaError } from "../platform/errors.ts";
import { oneLine } from "../platform/text.ts";
import { wordingOf } from "../project/plan/edit.ts";
import type { Project } from "../project/project.ts";
import type { FeatureStatus, Status } from "../project/state.ts";
import { readSpecialist } from "../session/roles.ts";
import type { Bearings } from "./bearings.ts";
import type { Assignment, Demotion, Job } from "./job.ts";
import { findLandable } from "./landing/waiting.ts";
import type { Services } from "./services.ts";

export interface Wish {
  /** `--feature`. */
  feature?: string;
  /** `lha team ROLE`. */
  specialist?: string;
}

export type Task = Omit<Job, "slot" | "base" | "demoted">;

/** Repairs first, then a specialist that is due, then the first feature that is ready. */
export function chooseTask(
  project: Project,
  status: Status,
  { startFailure, evidence, demoted }: Bearings,
  wish: Wish,
  isFree: (feature: FeatureStatus) => boolean,
): Task | undefined {
  if (startFailure && wish.specialist) {
    throw new LhaError(`the app does not start: ${startFailure}`, "Run `lha code` first, to repair it.", Exit.failed);
  }
  if (startFailure) return { kind: "startup", title: "Make the app start", role: "coder", trouble: startFailure };
  const broken = status.features.filter(({ id }) => evidence.has(id));
  const feature = [...broken, ...status.queue].find((one) => isFree(one) && (!wish.feature || one.id === wish.feature));
  const repair = feature !== undefined && (feature.demoted || evidence.has(feature.id));
  const role = wish.specialist ?? (repair || wish.feature ? undefined : dueSpecialist(project));
  if (role) return { kind: "specialist", title: `Specialist: ${readSpecialist(project.dir, role).name}`, role };
  if (!feature) return undefined;
  return {
    kind: repair ? "repair" : "feature",
    title: `${repair ? "Repair " : ""}${feature.id}: ${oneLine(feature.description, 200)}`,
    role: "coder",
    feature: assign(feature, repair ? brokenBy(feature, demoted, project) : undefined),
    trouble: evidence.get(feature.id),
  };
}

/** Verified work that waited for the user's edits comes before anything new. */
export async function landingTask(services: Services, status: Status): Promise<Task | undefined> {
  const { repository, triedBranches } = services;
  const record = await findLandable(
    repository,
    status.waiting.filter(({ branch = "" }) => !triedBranches.has(branch)),
  );
  if (!record?.branch || record.kind === "decision") return undefined;
  const { kind, role = "coder", branch, summary, wording } = record;
  triedBranches.add(branch);
  const feature = status.features.find(({ id }) => id === record.feature);
  const title = feature ? `${feature.id}: ${oneLine(feature.description, 200)}` : `Land ${branch}`;
  // The work was verified for the wording that the feature had then.
  const assignment = feature && { ...assign(feature), ...(wording && { wording }) };
  return { kind, title, role, feature: assignment, waiting: { branch, summary } };
}

function brokenBy({ id }: FeatureStatus, found: Demotion[], { records }: Project): string[] {
  const demotions = [...records.flatMap(({ demoted = [] }) => demoted), ...found];
  return demotions.findLast(({ feature }) => feature === id)?.commits ?? [];
}

/** Only a repair has `brokenBy`. */
function assign(feature: FeatureStatus, brokenBy?: string[]): Assignment {
  const { id, title, category, description, steps, passes, depends_on, depth } = feature;
  const wording = wordingOf(feature);
  const claimed = feature.state === "claimed";
  const reopenedByPerson = claimed || feature.history.some(({ outcome }) => outcome === "passed");
  const locked = brokenBy !== undefined || !reopenedByPerson;
  const text = { id, title, category, description, steps, passes, depends_on };
  return { ...text, wording, claimed, locked, depth, brokenBy: brokenBy ?? [] };
}

/** A scheduled specialist for which enough features have landed since its last session. */
function dueSpecialist({ config, records }: Project): string | undefined {
  return Object.entries(config.roles).find(([role, { every }]) => {
    const last = records.findLastIndex((record) => record.role === role && record.outcome !== "interrupted");
    const landed = records.slice(last + 1).filter(({ kind, outcome }) => outcome === "passed" && kind !== "repair");
    return every !== undefined && landed.length >= every;
  })?.[0];
}
