import { formatCheck, type Suite } from "../../checks/suite.ts";
import { describeWorstPlaces } from "../../gate/erosion/measure.ts";
import { clip, oneLine } from "../../platform/text.ts";
import { excerptSpec } from "../../project/excerpt.ts";
import { checkPath } from "../../project/layout.ts";
import { type Project, readProject } from "../../project/project.ts";
import { readSpec } from "../../project/spec.ts";
import { type Status, statusOf } from "../../project/state.ts";
import { featureOf, isSteadying, type WorkJob } from "../job.ts";
import type { Session } from "../session.ts";
import { attemptsSection, requestsSection } from "./attempts.ts";
import { filesSection } from "./files.ts";
import { memoriesSection, recallFor } from "./memories.ts";
import { describePictures } from "./pictures.ts";
import {
  commitsSection,
  culpritsSection,
  describeFeature,
  fitLines,
  guidanceSection,
  notesSection,
  section,
  treeSection,
} from "./sections.ts";

/** With the system prompt and the tools, this keeps a first request under 48 KB however large the project. */
const BRIEF_BYTES = 30_000;
const CHECK_BYTES = 6000;

/** All that a coder or a specialist needs to begin. The specification gets the room that the rest leaves, and files what is left then. */
export async function writeWorkBrief(
  job: WorkJob,
  suite: Suite,
  { repository, files, memory, checkout }: Pick<Session, "repository" | "files" | "memory" | "checkout">,
): Promise<string> {
  const feature = featureOf(job);
  const project = readProject(repository.dir, files);
  const status = statusOf(project);
  const query = feature ? [feature.description, ...feature.steps].join("\n") : (job.trouble ?? job.title);
  const [recalled, attempts, tree, commits] = await Promise.all([
    recallFor(feature?.description ?? query, memory),
    attemptsSection(job, project.records, repository, checkout.repo),
    treeSection(repository, job.base, 2500),
    commitsSection(repository, job.base),
  ]);
  const stored = feature && suite.checks.get(feature.id);
  const task = [
    section("Your task", describeTask(job), 5000),
    requestsSection(job, project.records),
    section("The user's pictures", describePictures(job), 1000),
    await culpritsSection(repository, job, project.config.hide, 2000),
    section("What lha saw", job.trouble, 2500),
    section("The worst places", job.role === "cleanup" && (await describeWorstPlaces(repository, job.base)), 2500),
    stored
      ? section(
          `Its stored check${feature.locked ? ", which is locked" : ""} (${checkPath(feature.id)})`,
          fitLines(formatCheck(stored).split("\n"), CHECK_BYTES),
          CHECK_BYTES,
        )
      : "",
    section(
      "Steps that reviewers wrote in earlier attempts. They run after your check, and only amend_check removes them",
      feature?.reviewerChecks?.map((steps) => JSON.stringify(steps)).join("\n"),
      3000,
    ),
    attempts,
    notesSection(files),
    guidanceSection(project.dir),
  ].join("");
  const progress = section("Progress", describeProgress(project, status), 1500);
  const state = [
    memoriesSection(recalled, progress + commits),
    progress,
    section("How lha runs the app", fitLines(describeSetUp(project, suite), 2500), 2500),
    section("Test commands that fail already, and so guard nothing", job.failingTests?.join("\n"), 1000),
    tree,
    commits,
    otherFeatures(feature?.id, status),
  ].join("");
  const spec = readSpec(project.dir, files);
  const room = Math.min(12_000, Math.max(3000, BRIEF_BYTES - Buffer.byteLength(task + state) - 100));
  const excerpt = spec ? section(`Specification (${spec.file})`, excerptSpec(spec, query, room), room) : "";
  const text = task + excerpt + state;
  return clip(
    text + (await filesSection(repository, job.base, BRIEF_BYTES - Buffer.byteLength(text), project.config.hide)),
    BRIEF_BYTES,
  ).trim();
}

export function describeTask(job: WorkJob): string {
  if (job.kind === "specialist") {
    const why = job.atEnd
      ? " Every planned feature passes: this is the last look before the project is called done."
      : "";
    return `Do one session's work as this project's ${job.role} specialist.${why}`;
  }
  if (job.kind === "startup") {
    return "The app does not start. Make init.sh start it, keeping all that the app does. Call plan; no check is needed.";
  }
  const { kind, feature } = job;
  if (isSteadying(job)) {
    return [
      `Repair this feature. Its stored check is flaky: it both passes and fails on the same code.\n${describeFeature(feature)}`,
      "Call plan; the check is there. Find the cause, such as a race. If it lies in the check, use amend_check. It must then pass many times in a row.",
    ].join("\n\n");
  }
  if (kind === "repair") {
    const commits = feature.brokenBy;
    return [
      `Repair this feature. It passed once, and its stored check now fails.\n${describeFeature(feature)}`,
      ...(commits.length > 0 ? [`Commits since it last passed:\n${commits.slice(0, 10).join("\n")}`] : []),
      "Call plan; the check is there. If a person changed the behaviour on purpose, keep their work and use amend_check.",
    ].join("\n\n");
  }
  const lead = feature.claimed
    ? "This feature is said to work, but lha has not seen that. Give it a check with already_built, and mend what falls short."
    : "Build this feature.";
  return `${lead}\n${describeFeature(feature)}`;
}

function describeProgress({ records }: Project, { counts, features }: Status): string {
  const recent = records
    .filter(({ kind, outcome }) => outcome === "passed" || (outcome === "done" && kind !== "init"))
    .slice(-3);
  const lines = recent.reverse().map(({ summary }) => `- ${oneLine(summary, 450)}`);
  return [`${counts.passing} of ${features.length} features pass. The last sessions, newest first:`, ...lines].join(
    "\n",
  );
}

function describeSetUp({ config }: Project, { flows }: Suite): string[] {
  const { app, test, network, hide } = config;
  const setup = flows.get("setup");
  return [
    app === false && "There is no server: init.sh only has to exit 0, and checks use `run` steps.",
    app !== false &&
      app.start !== undefined &&
      `lha builds once with \`${app.build ?? "true"}\`, and starts each copy with \`${app.start}\`. Only the second gets $PORT, $DATA_DIR and the addresses of services.`,
    app !== false && "Your clone may lack its dependencies until `app` or `browser` first starts it.",
    app && Object.keys(app.env).length > 0 && `Its environment under test: ${JSON.stringify(app.env)}`,
    app !== false && app.url !== undefined && `It must answer at ${app.url}.`,
    hide.length > 0 && `The user has hidden ${hide.join(", ")}, and with them git's history. Work without both.`,
    network &&
      `The network is closed, and only a person can allow a host. Through $HTTPS_PROXY you reach: ${network.allow.join(", ") || "nothing"}.`,
    test.length > 0 && `Test commands: ${test.join("; ")}`,
    flows.size > 0 && `Flows, in .lha/flows/: ${[...flows.keys()].join(", ")}`,
    setup && `The setup flow runs before every check: ${JSON.stringify(setup)}`,
    ...[...flows].map(([name, steps]) => steps !== setup && `The flow ${name}: ${JSON.stringify(steps)}`),
  ].filter((line) => typeof line === "string");
}

/** Those nearest in the plan, which are the likeliest to matter, in the plan's order. */
function otherFeatures(feature: string | undefined, { features }: Status): string {
  const own = features.findIndex(({ id }) => id === feature);
  const maxBytes = feature ? 2000 : 8000;
  let room = maxBytes - 40;
  const others = features.flatMap(({ passes, category, description }, at) => {
    const line = `[${passes ? "x" : " "}] ${category === "journey" ? "Journey: " : ""}${oneLine(description, 110)}`;
    return at === own ? [] : { at, line };
  });
  const shown = others
    .toSorted((a, b) => Math.abs(a.at - own) - Math.abs(b.at - own))
    .filter(({ line }) => {
      room -= Buffer.byteLength(line) + 1;
      return room >= 0;
    })
    .sort((a, b) => a.at - b.at);
  const more = shown.length < others.length ? [`… and ${others.length - shown.length} more`] : [];
  const lines = [...shown.map(({ line }) => line), ...more];
  return section("Other features (all are in feature_list.json; [x] is built)", lines.join("\n"), maxBytes);
}
