import type { StatusReport } from "../operations/status.ts";
import { dollars, oneLine, plural } from "../platform/text.ts";
import type { SessionRecord } from "../project/records.ts";
import { describeCost, describeCounts, subjectOf } from "../project/summary.ts";
import { refusalLines } from "../workspace/network/refusals.ts";
import { describeFleet } from "./fleet.ts";
import { describeStops, describeUnfinished } from "./stops.ts";
import { type Colors, paragraphs, table } from "./terminal.ts";
import { compact, elapsed, spent } from "./units.ts";

const BAR_WIDTH = 30;
const MAX_CATEGORIES = 12;
const MAX_NEEDS = 10;
const MAX_FLAKES = 10;

/** The status for people. What they must act on comes last, where the eye rests. */
export function renderStatus(report: StatusReport, colors: Colors): string {
  const section = (title: string, lines: string[]): string[] =>
    lines.length === 0 ? [] : [colors.bold(title), ...lines.map((line) => `  ${line}`)];
  const needs = [...describeStops(report), ...report.needsPerson.map((need) => oneLine(need, 1500))];
  return paragraphs([
    headline(report, colors),
    section("By category", categoryLines(report)),
    section("Spend", spendLines(report)),
    section("Recent sessions", recentLines(report.recent, colors)),
    section("Flaky checks", flakyLines(report)),
    section("Under way", report.unfinished.map(describeUnfinished)),
    section("Fleet", describeFleet(report.fleet)),
    section("Next", nextLines(report)),
    section("Refused hosts", refusalLines(report.refused, report.allowedHosts)),
    section("Needs a person", shortened(needs, MAX_NEEDS)),
    section(
      "Warnings",
      report.warnings.map((warning) => colors.yellow(oneLine(warning, 600))),
    ),
  ]);
}

function headline({ name, counts, features }: StatusReport, colors: Colors): string[] {
  // Rounded down, so that the bar is full and the figure is 100% only when all pass.
  const share = (count: number, whole: number): number => Math.floor((count * whole) / features.length);
  const passing = share(counts.passing, BAR_WIDTH);
  const claimed = share(counts.passing + counts.claimed, BAR_WIDTH) - passing;
  const rest = BAR_WIDTH - passing - claimed;
  const bar = colors.green("█".repeat(passing)) + colors.yellow("▒".repeat(claimed)) + colors.dim("░".repeat(rest));
  const others = describeCounts({ ...counts, passing: 0 });
  return [
    colors.bold(oneLine(name, 80)),
    `  ${bar}  ${counts.passing}/${features.length} passing (${share(counts.passing, 100)}%)${others && `, ${others}`}`,
    ...(counts.claimed > 0
      ? [colors.dim("  Claimed: the plan says that it passes, but lha has not seen it pass.")]
      : []),
  ];
}

function categoryLines({ categories }: StatusReport): string[] {
  const rows = categories.map(({ name, total, ...counts }) => [
    oneLine(name, 40),
    `${counts.passing}/${total}`,
    describeCounts({ ...counts, passing: 0, failing: 0 }),
  ]);
  return shortened(table(rows), MAX_CATEGORIES);
}

function spendLines({ limits, sessions, spend, cacheShare, estimate }: StatusReport): string[] {
  const { project_usd, project_tokens } = limits;
  const lines = [`${describeCost(spend)} of a ${dollars(project_usd)} budget, in ${plural(sessions, "session")}`];
  if (spend.unpriced_tokens > 0) {
    lines.push(`Tokens with no price are limited to ${compact(project_tokens)}. Set "prices" in .lha/config.json.`);
  }
  if (cacheShare !== undefined) lines.push(`${Math.floor(cacheShare * 100)}% of input was read from the cache`);
  if (estimate.features > 0) {
    const figures = `${dollars(estimate.cost_usd)} and ${elapsed(Math.ceil(estimate.minutes) * 60_000).replace(/m00s$/, "m")}`;
    const over = spend.cost_usd + estimate.cost_usd > project_usd ? ", which is more than the budget has left" : "";
    lines.push(
      `${plural(estimate.features, "feature")} to go: ${estimate.rough ? "very roughly" : "about"} ${figures}${over}`,
    );
  }
  return lines;
}

function recentLines(records: readonly SessionRecord[], colors: Colors): string[] {
  const rows = records.map((record) => [
    localTime(record.ended),
    oneLine(subjectOf(record), 40),
    record.outcome,
    spent(record),
    oneLine(record.summary || (record.reflection ?? record.question ?? ""), 72),
  ]);
  return table(rows).map((line, index) => (records[index]?.outcome === "failed" ? colors.red(line) : line));
}

function flakyLines({ flakes }: StatusReport): string[] {
  const rows = flakes.map(({ feature, evidence }) => [oneLine(feature, 40), oneLine(evidence, 200)]);
  return shortened(table(rows), MAX_FLAKES);
}

function nextLines({ complete, finalRound, counts, next, upNext, unfinished }: StatusReport): string[] {
  if (finalRound && !next)
    return [`The plan is complete, so the ${oneLine(finalRound, 40)} goes over it.`, "Start it with: lha run"];
  if (complete && !next) {
    const skipped = counts.skipped > 0 ? " that is not skipped" : "";
    return [`Nothing: every feature${skipped} passes. Extend the plan with: lha add "what to build"`];
  }
  if (!next) return ["Nothing can start until a person acts."];
  if (!upNext) return [];
  const line = `${oneLine(upNext.id, 40)}  ${oneLine(upNext.title, 160)}${upNext.remarks}`;
  return unfinished.length > 0 ? [line] : [line, "Start it with: lha code"];
}

function shortened(lines: string[], limit: number): string[] {
  if (lines.length <= limit + 1) return lines;
  return [...lines.slice(0, limit), `… and ${lines.length - limit} more: see lha status --json`];
}

function localTime(iso: string): string {
  const time = new Date(iso);
  if (Number.isNaN(time.getTime())) return "";
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ");
}
