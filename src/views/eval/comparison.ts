import { oneLine, plural } from "../../platform/text.ts";
import type { Colors } from "../colors.ts";
import { table } from "../table.ts";
import { COLUMNS, type Column, columnsToShow, type Score, showScore } from "./columns.ts";

export interface MetricChange {
  a: Score;
  b: Score;
  /** B less A. */
  change: number | null;
  /** How often chance alone gives a change as large. */
  p: number | null;
  /** Of B. */
  verdict: "better" | "worse" | "noise" | "unknown";
}

/** Two runs side by side, which is also what `--json` prints. */
export interface RunComparison {
  a: string;
  b: string;
  trials: { a: number; b: number };
  /** The settings in which they differ, as JSON. */
  differences: { name: string; a: string; b: string }[];
  /** Tasks that only one ran, or that were edited between the two. */
  left_out: string[];
  all: Record<Column, MetricChange>;
  tasks: { task: string; metrics: Record<Column, Pick<MetricChange, "a" | "b">> }[];
}

const TASK_COLUMNS: Column[] = ["pass_rate", "false_pass_rate", "usd_per_feature", "seconds_per_trial"];
const VERDICTS = { better: "B is better", worse: "B is worse", noise: "could be chance", unknown: "" };
const SHOWN_SETTING = 60;

export function renderComparison(comparison: RunComparison, c: Colors): string {
  const { a, b, trials, all, left_out } = comparison;
  const columns = columnsToShow(all.judge_score.a.value !== null || all.judge_score.b.value !== null);
  const paint = { better: c.green, worse: c.red, noise: String, unknown: String };
  const [head = "", ...rows] = table([
    ["Metric", "A", "B", "Change", "p", ""],
    ...columns.map((column) => metricRow(column, all[column])),
  ]);
  const [taskHead = "", ...taskRows] = table([
    ["Task", ...TASK_COLUMNS.map((column) => COLUMNS[column].title)],
    ...comparison.tasks.map(({ task, metrics }) => [task, ...TASK_COLUMNS.map((each) => arrow(each, metrics[each]))]),
  ]);
  return [
    `A: ${c.bold(oneLine(a))}, ${plural(trials.a, "trial")}`,
    `B: ${c.bold(oneLine(b))}, ${plural(trials.b, "trial")}`,
    ...differenceLines(comparison),
    "",
    c.dim(head),
    ...columns.map((column, index) => paint[all[column].verdict](rows[index] ?? "")),
    "",
    c.dim(taskHead),
    ...taskRows,
    "",
    "p is how often chance alone gives a change as large. More --trials can show a smaller change.",
    ...(left_out.length > 0
      ? [`Left out, as only one ran them or they were edited: ${oneLine(left_out.join(", "))}`]
      : []),
    "",
  ].join("\n");
}

function metricRow(column: Column, { a, b, change, p, verdict }: MetricChange): string[] {
  const { title, show } = COLUMNS[column];
  const signed = change === null ? "-" : `${change < 0 ? "-" : "+"}${show(Math.abs(change))}`;
  const chance = p === null ? "-" : p < 0.001 ? "<0.001" : p.toFixed(3);
  return [title, showScore(column, a), showScore(column, b), signed, chance, VERDICTS[verdict]];
}

function arrow(column: Column, sides: Pick<MetricChange, "a" | "b">): string {
  return [sides.a, sides.b].map(({ value }) => showScore(column, { value, spread: null })).join(" → ");
}

function differenceLines({ differences }: RunComparison): string[] {
  if (differences.length === 0) return ["Both had the same settings."];
  const brief = (json: string): string => (json.length > SHOWN_SETTING ? `a text of ${json.length} characters` : json);
  return differences.map(({ name, a, b }) => `  ${oneLine(`${name}: ${brief(a)} → ${brief(b)}`)}`);
}
