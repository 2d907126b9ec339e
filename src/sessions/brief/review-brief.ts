import { expandSteps, formatCheck, formatFlow } from "../../checks/suite.ts";
import { clip, oneLine } from "../../platform/text.ts";
import { excerptSpec } from "../../project/excerpt.ts";
import { readPlan } from "../../project/plan/plan.ts";
import type { SessionRecord } from "../../project/records.ts";
import { readSpec } from "../../project/spec.ts";
import { readRole } from "../../session/roles.ts";
import type { Part } from "../../trace/events.ts";
import { type Amendment, amendmentsOf } from "../gate/amendments.ts";
import { diffOf, type Snapshot } from "../gate/candidate.ts";
import type { Entry } from "../gate/gate.ts";
import type { Proof } from "../gate/prove.ts";
import { findSuspicions, findWeakenedChecks } from "../gate/suspicions.ts";
import type { Session } from "../session.ts";
import { culpritsSection, describeFeature, fitLines, notesSection, section } from "./sections.ts";

/** All that the gate has gathered about a submission. */
export interface Evidence {
  entry: Entry;
  snapshot: Snapshot;
  proof: Proof;
  timing: SessionRecord["timing"];
  alreadyBuilt: boolean;
}

const DIFF_BYTES = 60_000;
const MOST_SCREENSHOTS = 6;
const LOCK_FILES = ["package-lock.json", "pnpm-lock.yaml", "*.lock", "go.sum"].map(
  (name) => `:(exclude,glob)**/${name}`,
);

export async function writeReviewBrief(session: Session, evidence: Evidence): Promise<Part[]> {
  const { job, services, trace } = session;
  const { entry, snapshot, proof, timing } = evidence;
  const { dir } = services.repository;
  const check = job.feature && entry.draft.suite.checks.get(job.feature.id);
  const flows = [...entry.draft.suite.flows].map(([name, steps]) => `${name}: ${formatFlow(steps)}`);
  const [stat, patch] = await Promise.all([
    diffOf(snapshot, ["--stat=120"]),
    diffOf(snapshot, ["--patch", "--find-renames"], LOCK_FILES),
  ]);
  const spec = readSpec(dir);
  const text = [
    section("The task", describeWork(session), 5000),
    await culpritsSection(session, 6000),
    section("Its check, which passed twice", check && formatCheck(check), 12_000),
    section(
      `Flows${entry.draft.suite.flows.has("setup") ? " (setup runs before every check)" : ""}`,
      check && flows.join("\n"),
      4000,
    ),
    section("Also replayed, with no regression", proof.guarded, 200),
    section("Deserves suspicion", suspicionsOf(session, evidence, patch).join("\n") || "lha saw nothing.", 4000),
    section("Amendments to stored checks", describeAmendments(dir, amendmentsOf(entry.draft)), 60_000),
    section(
      "lha's timing",
      timing && `${timing.feature}: ${timing.before_ms} ms before, ${timing.after_ms} ms after`,
      200,
    ),
    section("The coder's own summary", entry.summary, 2000),
    notesSection(dir),
    section("From the specification", spec && excerptSpec(spec, job.feature?.description ?? job.title, 4000), 4000),
    section("Planned for later sessions, and so not asked of this one", describeLaterWork(session), 1500),
    section("Changed files", stat, 4000),
    section("The diff, without lock files", fitPatch(patch), DIFF_BYTES + 4000),
  ].join("");
  const screenshots = proof.looks.slice(0, MOST_SCREENSHOTS).flatMap(({ claim, image, user }): Part[] => [
    { type: "text", text: `Screenshot, as the user ${user}: ${claim}` },
    { type: "image", file: trace.saveImage(image) },
  ]);
  return [{ type: "text", text: text.trim() }, ...screenshots];
}

function describeWork({ job, services }: Session): string {
  if (job.kind === "specialist") {
    const { description } = readRole(services.repository.dir, job.role);
    return `The ${job.role} specialist (${description}) made this change. It must do that job, and change no behaviour.`;
  }
  if (!job.feature) return "The app did not start. This change must make it start, and remove nothing that it did.";
  const commits = job.feature.brokenBy;
  const lead = job.kind === "repair" ? "Repair this feature, which had stopped passing." : "Build this feature.";
  const since = commits.length > 0 ? `\nPeople's commits since it last passed:\n${commits.join("\n")}` : "";
  return `${lead}\n${describeFeature(job.feature)}${since}`;
}

function describeLaterWork({ job, services }: Session): string {
  const later = readPlan(services.repository.dir).features.filter(
    ({ id, passes }) => !passes && id !== job.feature?.id,
  );
  return fitLines(
    later.map(({ description }) => `- ${oneLine(description, 110)}`),
    1500,
  );
}

function suspicionsOf({ job, config }: Session, evidence: Evidence, patch: string): string[] {
  const { snapshot, proof, alreadyBuilt } = evidence;
  const { checks, flows } = evidence.entry.draft.suite;
  const check = job.feature && checks.get(job.feature.id);
  const allSteps = [...[...checks.values()].flatMap(({ steps }) => steps), ...[...flows.values()].flat()];
  const commands = [...config.test, ...allSteps.flatMap((step) => ("command" in step ? [step.command] : []))];
  const steps = check ? expandSteps(check, flows) : [];
  return [
    ...(alreadyBuilt ? ["The feature is said to be already built, so its check has never been seen to fail."] : []),
    ...(job.feature?.category === "style" ? ["This is a style feature: judge it from the screenshots."] : []),
    ...findSuspicions({ steps, commands, snapshot, patch, isWebApp: config.app !== false }),
    ...findWeakenedChecks(evidence.entry.draft.stored.checks, checks),
    ...proof.warnings,
  ].map((line) => `- ${line}`);
}

function describeAmendments(dir: string, amendments: Amendment[]): string {
  const { features } = readPlan(dir);
  const list =
    amendments.length > 1 ? [`There are ${amendments.length}: ${amendments.map((one) => one.target).join(", ")}`] : [];
  const details = amendments.map(({ target, reason, before, after }) => {
    const feature = features.find(({ id }) => id === target);
    return `### ${feature ? describeFeature(feature) : target}\nReason given: ${reason}\nBefore:\n${before}After:\n${after}`;
  });
  return [...list, ...details].join("\n");
}

/** Each file gets its share, so that one long file cannot push another out of sight. */
function fitPatch(patch: string): string {
  if (Buffer.byteLength(patch) <= DIFF_BYTES) return patch;
  const files = patch.split(/^(?=diff --git )/m);
  const share = Math.max(300, Math.floor(DIFF_BYTES / files.length));
  return `The diff is long, so files are cut at "…". Read them for the rest.\n${files.map((file) => clip(file, share)).join("\n")}`;
}
