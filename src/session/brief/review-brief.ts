import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { coverageOf } from "../../checks/coverage.ts";
import { flowsCalledBy } from "../../checks/flows.ts";
import type { Check, Step } from "../../checks/schema.ts";
import { expandSteps, type Flows, formatCheck, formatFlow, partsOf } from "../../checks/suite.ts";
import type { Evidence } from "../../gate/review.ts";
import { findSuspicions, findWeakenedChecks } from "../../gate/suspicions.ts";
import { imageOf } from "../../gate/verdict.ts";
import { oneLine } from "../../platform/text.ts";
import { excerptSpec } from "../../project/excerpt.ts";
import { type Feature, readPlan } from "../../project/plan/plan.ts";
import { readRecords } from "../../project/records.ts";
import { readSpec } from "../../project/spec.ts";
import type { Part } from "../../trace/events.ts";
import type { Trace } from "../../trace/trace.ts";
import { featureOf, isSteadying, type Job } from "../job.ts";
import type { Roles } from "../roles.ts";
import type { Session } from "../session.ts";
import { abridged, describeAmendments } from "./amendments.ts";
import { requestsSection } from "./attempts.ts";
import { describePictures, pictureParts } from "./pictures.ts";
import { fitDiff } from "./review-diff.ts";
import { culpritsSection, describeFeature, fitLines, notesSection, section } from "./sections.ts";

const DIFF_BYTES = 60_000;
const MOST_SCREENSHOTS = 6;

/** Whatever is cut from it for size is in a file that it names, or in the checkout. */
export async function writeReviewBrief(
  job: Job,
  evidence: Evidence,
  { repository, files, roles, trace }: Pick<Session, "repository" | "files" | "roles"> & { trace: Trace },
): Promise<Part[]> {
  const { candidate, after, code, amendments, rules, timing, findings } = evidence;
  const feature = featureOf(job);
  const check = feature && after.suite.checks.get(feature.id);
  const flows = check ? flowsOf(check, after.suite.flows).map(([name, steps]) => `${name}: ${formatFlow(steps)}`) : [];
  const { features } = readPlan(files);
  const later = features.filter(({ id, passes }) => !passes && id !== feature?.id);
  const spec = readSpec(repository.dir, files);
  const diff = fitDiff(code, DIFF_BYTES);
  // Commits with the same code share a build, so the checks in its files may be another's.
  const folder = join(evidence.sandbox.scratch, evidence.fingerprints.candidate);
  const wholeFile = join(folder, "change.diff");
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    wholeFile,
    [diff.whole, check && formatCheck(check), ...flows, describeAmendments(amendments, features)].join("\n\n"),
  );

  const text = [
    section("The task", describeWork(job, roles), 5000),
    requestsSection(job, readRecords(files)),
    section("The user's pictures", describePictures(job), 1000),
    await culpritsSection(repository, job, after.config.hide, 6000),
    section("What lha saw before the change", "trouble" in job ? job.trouble : undefined, 1500),
    section(
      `Its check, which passed twice (with the flows, it is also in ${wholeFile})`,
      check && formatCheck(check),
      12_000,
    ),
    section(
      "The feature's steps, and what the check says proves each",
      feature && check && describeCoverage(feature, check, after.suite.flows),
      5000,
    ),
    section(
      `Flows${after.suite.flows.has("setup") ? " (setup runs before every check)" : ""}`,
      check && flows.join("\n"),
      4000,
    ),
    section("Also replayed, with no regression", rules.find(({ rule }) => rule === 3)?.detail, 200),
    section("Deserves suspicion", suspicionsOf(evidence, feature).join("\n") || "lha saw nothing.", 4000),
    section(
      "What lha found by sabotaging the check and measuring the code. Honest work has such findings too",
      findings.map((line) => `- ${line}`).join("\n"),
      5000,
    ),
    section(
      `Amendments to stored checks (in full at the end of ${wholeFile})`,
      describeAmendments(amendments.map(abridged), features),
      60_000,
    ),
    section(
      "lha's timing",
      timing && `${timing.feature}: ${timing.before_ms} ms before, ${timing.after_ms} ms after`,
      200,
    ),
    section("The coder's own summary", candidate.summary, 2000),
    notesSection(files),
    section("From the specification", spec && excerptSpec(spec, feature?.description ?? job.title, 4000), 4000),
    section(
      "Planned for later sessions, and so not asked of this one",
      fitLines(
        later.map(({ description }) => `- ${oneLine(description, 110)}`),
        1500,
      ),
      1500,
    ),
    section(`Changed files. This list and the whole diff are in ${wholeFile}`, fitLines(diff.index, 8000), 8000),
    section("The diff", diff.shown, DIFF_BYTES),
  ].join("");
  const screenshots = rules.flatMap(({ screenshots = [] }) => screenshots).slice(0, MOST_SCREENSHOTS);
  return [
    { type: "text", text: text.trim() },
    ...(await pictureParts(job, repository, trace)),
    ...screenshots.flatMap((screenshot): Part[] => [
      { type: "text", text: `Screenshot, as the user ${screenshot.user}: ${screenshot.claim}` },
      { type: "image", file: trace.saveImage(imageOf(screenshot)) },
    ]),
  ];
}

function describeWork(job: Job, roles: Roles): string {
  if (job.kind === "specialist") {
    const { description } = roles.read(job.role);
    return `The ${job.role} specialist (${description}) made this change. It must do that job, and change no behaviour.`;
  }
  const feature = featureOf(job);
  if (!feature) return "The app did not start. This change must make it start, and remove nothing that it did.";
  if (isSteadying(job))
    return `This feature's check was flaky. The change must remove the cause, not weaken the check.\n${describeFeature(feature)}`;
  const lead = job.kind === "repair" ? "Repair this feature, which had stopped passing." : "Build this feature.";
  const since =
    feature.brokenBy.length > 0 ? `\nPeople's commits since it last passed:\n${feature.brokenBy.join("\n")}` : "";
  return `${lead}\n${describeFeature(feature)}${since}`;
}

function describeCoverage({ steps }: Feature, check: Check, flows: Flows): string | undefined {
  return coverageOf(steps, check, flows)
    ?.map(({ step, proofs }, index) => {
      const lines = proofs.length > 0 ? proofs.map((proof) => oneLine(proof, 200)) : ["NO PROOF"];
      return `${index + 1}. ${oneLine(step, 300)}${lines.map((line) => `\n   - ${line}`).join("")}`;
    })
    .join("\n");
}

function suspicionsOf({ candidate, before, after, code, rules }: Evidence, feature: Feature | undefined): string[] {
  const { checks, flows } = after.suite;
  const check = feature && checks.get(feature.id);
  const allSteps = [
    ...[...checks.values()].flatMap(partsOf).flatMap(({ steps }) => steps),
    ...[...flows.values()].flat(),
  ];
  const commands = [...after.config.test, ...allSteps.flatMap((step) => ("command" in step ? [step.command] : []))];
  const steps = check ? expandSteps(check, flows) : [];
  return [
    ...(candidate.alreadyBuilt
      ? ["The feature is said to be already built, so its check has never been seen to fail."]
      : []),
    ...(feature?.category === "style" ? ["This is a style feature: judge it from the screenshots."] : []),
    ...findSuspicions({ steps, commands, code, isWebApp: after.config.app !== false }),
    ...findWeakenedChecks(before.suite, after.suite),
    ...rules.flatMap(({ warnings = [] }) => warnings),
  ].map((line) => `- ${line}`);
}

/** The flows that a check runs, through others too. */
function flowsOf(check: Check, flows: Flows): [string, Step[]][] {
  const setup: Step[] = check.setup === false ? [] : [{ do: "flow", name: "setup" }];
  const names = new Set(flowsCalledBy([...setup, ...partsOf(check).flatMap(({ steps }) => steps)], flows));
  return [...flows].filter(([name]) => names.has(name));
}
