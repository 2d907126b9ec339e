import { formatJson } from "../platform/json.ts";
import { oneLine, plural } from "../platform/text.ts";
import { FILES, type FileChanges, recordPath } from "./layout.ts";
import type { Plan } from "./plan/plan.ts";
import type { Project } from "./project.ts";
import { type Flake, inOrder, type SessionRecord } from "./records.ts";
import { type FeatureStatus, type Status, statusOf } from "./state.ts";
import { categoriesOf, describeCost, describeCounts, flakesOf, remarksOn, subjectOf } from "./summary.ts";

/** The hand-over for people. Every list is cut short, so it stays under 200 lines however large the project. */
export function renderProgress(project: Project): string {
  const status = statusOf(project);
  const newestFirst = project.records.toReversed();
  const lessons = [...new Set(newestFirst.flatMap(({ lessons }) => lessons))];
  const categories = categoriesOf(status.features).map(({ name, total, passing }) => {
    return `${asText(name, 60)}: ${passing} of ${total}`;
  });
  return [
    `# Progress of ${asText(project.name, 80)}\n`,
    "lha rewrites this file from the records in `.lha/sessions/`. To steer the work, use `lha note`.\n",
    `${headline(status)}\n`,
    ...section("Needs a person", status.needs, 15, ({ text }) => asText(text, 1300)),
    ...section("Flaky checks", flakesOf(status), 10, describeFlake),
    ...section("Next", status.stopped ? [] : status.queue, 10, describeNext),
    ...section("Passing, by category", categories, 15, (line) => line),
    ...section("Recent sessions, newest first", newestFirst, 20, describeRecord),
    ...section("Recent lessons", lessons, 15, (lesson) => asText(lesson, 400)),
  ].join("\n");
}

function headline({ features, counts, sessions, spend }: Status): string {
  const others = describeCounts({ ...counts, passing: 0 });
  const passing = `**${counts.passing} of ${plural(features.length, "feature")} passing**${others && `; ${others}`}.`;
  return `${passing} ${plural(sessions, "session")} so far, for ${describeCost(spend)}.`;
}

function section<T>(title: string, items: readonly T[], limit: number, describe: (item: T) => string): string[] {
  if (items.length === 0) return [];
  const lines = items.slice(0, limit).map((item) => `- ${describe(item)}`);
  if (items.length > limit) lines.push(`- … and ${items.length - limit} more`);
  return [`## ${title}\n`, `${lines.join("\n")}\n`];
}

function describeNext(feature: FeatureStatus): string {
  return `${asText(feature.id, 60)}: ${asText(feature.description, 200)}${remarksOn(feature)}`;
}

function describeFlake({ feature, evidence }: Flake): string {
  return `${asText(feature, 60)}: ${asText(evidence, 400)}`;
}

/** At most five lines. */
function describeRecord(record: SessionRecord): string {
  const cost = record.kind === "decision" ? "" : `, ${describeCost(record)}`;
  const head = `${asText(record.ended.slice(0, 10), 10)} **${asText(subjectOf(record), 60)} ${record.outcome}**${cost}`;
  const details = Object.entries({
    "What went wrong": record.reflection,
    "Its code is on": record.branch,
    "Pull request": record.pull?.url,
    "Found broken": record.demoted?.map(({ feature }) => feature).join(", "),
    Amended: record.amendments?.map(({ target, reason }) => `${target} (${reason})`).join(", "),
  }).flatMap(([label, text]) => (text ? `\n  - ${label}: ${asText(text, 400)}` : []));
  const words = record.summary || record.question;
  return `${head}${words ? `: ${asText(words, 400)}` : ""}${details.join("")}`;
}

/** One line in which nothing is markup: a model's words must not become a heading, a link, an image or HTML. */
function asText(text: string, maxBytes: number): string {
  return oneLine(text, maxBytes)
    .replace(/[\\`*[\]<~]|&(?=#?\w+;)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|^[#>+-]/gu, "\\$&")
    .replace(/^(\d+)([.)]) /, "$1\\$2 ");
}

/** The state files after one more record, which replaces one of the same id. `checks` are the newly stored ones. */
export function stateChanges(
  project: Project,
  record: SessionRecord,
  { plan = project.plan, checks = [] }: { plan?: Plan; checks?: string[] } = {},
): FileChanges {
  const attempted = record.outcome === "failed" ? plan.features.find(({ id }) => id === record.feature) : undefined;
  const stored = attempted ? { ...record, claimed: attempted.passes } : record;
  const records = [...project.records.filter(({ id }) => id !== record.id), stored].sort(inOrder);
  const planChanged = plan.converted || plan.text !== project.plan.text || record.kind === "init";
  return {
    [recordPath(record.id)]: formatJson(stored),
    [FILES.progress]: renderProgress({ ...project, plan, records, checks: new Set([...project.checks, ...checks]) }),
    ...(planChanged && { [FILES.plan]: plan.text }),
  };
}
