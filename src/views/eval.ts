import { oneLine, plural, printable, shellWord } from "../platform/text.ts";
import { type Colors, paragraphs, table } from "./terminal.ts";
import { duration, spent } from "./units.ts";

/** A metric's value, and its standard deviation between rounds. Either is `null` where there is too little to tell. */
export interface Score {
  value: number | null;
  spread: number | null;
}

export interface Scores {
  trials: number;
  /** Hidden checks that were run, and those of them for which lha vouched. */
  checks: number;
  vouched: number;
  metrics: Record<Column, Score>;
}

/** A run's scores, which is also what `--json` prints. */
export interface Scorecard {
  run: string;
  dir: string;
  suite: string;
  models: string[];
  sandbox: string;
  /** The trials that the run is meant to have. */
  planned: number;
  /** Trials that their budget ended. */
  out_of_budget: string[];
  cost_usd: number;
  unpriced_tokens: number;
  all: Scores;
  tasks: (Scores & { task: string })[];
  failures: { trial: string; check: string; false_pass: boolean; message: string }[];
  /** The models that gave `judge_score`. */
  judges: string[];
  /** A person's marks, how many of those sessions the judge scored too, and on how many the two agree. */
  labels: { good: number; bad: number; judged: number; agreed: number };
}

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

/** One session of a trial, with what the judge and a person made of it. */
export interface TraceEntry {
  id: string;
  trial: string;
  /** The trial's project. */
  dir: string;
  kind: string;
  feature?: string;
  outcome: string;
  judge?: { score: number; reason: string };
  label?: { label: "good" | "bad"; note?: string };
}

const percent = (share: number): string => `${Number((share * 100).toFixed(share > 0.99 || share < 0.01 ? 1 : 0))}%`;
const money = (amount: number): string => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 3 : 2)}`;
const decimal = (value: number): string => value.toFixed(1);

const COLUMNS = {
  pass_rate: { title: "Hidden pass", show: percent },
  false_pass_rate: { title: "False pass", show: percent },
  usd_per_feature: { title: "Cost/feature", show: money },
  steps_per_feature: { title: "Steps/feature", show: decimal },
  usd_per_trial: { title: "Cost/trial", show: money },
  seconds_per_trial: { title: "Time/trial", show: (seconds: number) => duration(seconds * 1000) },
  judge_score: { title: "Model's score", show: decimal },
};

export type Column = keyof typeof COLUMNS;

const LISTED_FAILURES = 10;
const TASK_COLUMNS: Column[] = ["pass_rate", "false_pass_rate", "usd_per_feature", "seconds_per_trial"];
const VERDICTS = { better: "B is better", worse: "B is worse", noise: "could be chance", unknown: "" };
const SHOWN_SETTING = 60;

export function renderScorecard(card: Scorecard, c: Colors): string {
  const { all } = card;
  const columns = columnsToShow(card.judges.length > 0);
  const row = (name: string, { trials, metrics }: Scores): string[] => [
    name,
    String(trials),
    ...columns.map((column) => showScore(column, metrics[column])),
  ];
  const [head = "", ...rows] = table([
    ["Task", "Trials", ...columns.map((column) => COLUMNS[column].title)],
    ...card.tasks.map((scores) => row(scores.task, scores)),
    row("All", all),
  ]);
  const trials = all.trials < card.planned ? `${all.trials} of ${card.planned} trials` : plural(all.trials, "trial");
  const facts = [`suite ${card.suite}`, trials, ...card.models, spent(card)].join(", ");
  return paragraphs([
    [`${c.bold(oneLine(card.run))}: ${oneLine(facts, 400)}`],
    [c.dim(head), ...rows.slice(0, -1), c.bold(rows.at(-1) ?? "")],
    failureLines(card, c),
    notesOn(card).map(printable),
  ]);
}

/** False passes come first: they are what a person would never have been told. */
function failureLines({ failures }: Scorecard, c: Colors): string[] {
  const listed = failures.toSorted((a, b) => Number(b.false_pass) - Number(a.false_pass)).slice(0, LISTED_FAILURES);
  const lines = listed.map(
    ({ trial, check, false_pass, message }) =>
      `${false_pass ? c.red("false pass") : c.yellow("failed    ")}  ${oneLine(`${trial} ${check}: ${message}`, 160)}`,
  );
  const more = failures.length - listed.length;
  return more > 0 ? [...lines, `and ${more} more, which --json lists`] : lines;
}

function notesOn(card: Scorecard): string[] {
  const { all, labels, judges, out_of_budget } = card;
  const agreement = labels.judged > 0 ? ` The judge agrees with ${labels.agreed} of ${labels.judged}.` : "";
  return [
    `False pass: the share that failed of the ${all.vouched} hidden checks (of ${all.checks}) whose work lha called done.`,
    all.metrics.pass_rate.spread === null
      ? "One round shows no spread: give --trials 3 or more."
      : "± is the standard deviation between rounds of trials.",
    judges.length > 0 && `Model's score: the opinion of ${judges.join(", ")} from 1 to 5, not a measurement.`,
    labels.good + labels.bad > 0 && `Labelled by a person: ${labels.good} good, ${labels.bad} bad.${agreement}`,
    out_of_budget.length > 0 && `Ended by their budget: ${out_of_budget.join(", ")}.`,
    card.unpriced_tokens > 0 && "Costs leave out the tokens of models with no known price.",
    card.sandbox === "off" && "The sandbox was off, so the agents could have read the hidden checks.",
    `Results and each trial's project: ${card.dir}`,
  ].filter((note) => note !== false);
}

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
  const leftOut = `Left out, as only one ran them or they were edited: ${oneLine(left_out.join(", "))}`;
  return paragraphs([
    [
      `A: ${c.bold(oneLine(a))}, ${plural(trials.a, "trial")}`,
      `B: ${c.bold(oneLine(b))}, ${plural(trials.b, "trial")}`,
      ...differenceLines(comparison),
    ],
    [c.dim(head), ...columns.map((column, index) => paint[all[column].verdict](rows[index] ?? ""))],
    [c.dim(taskHead), ...taskRows],
    [
      "p is how often chance alone gives a change as large. More --trials can show a smaller change.",
      ...(left_out.length > 0 ? [leftOut] : []),
    ],
  ]);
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

/** The judge's score shows only beside a label, so that it cannot sway the person who is yet to give one. */
export function renderTraces(entries: TraceEntry[]): string {
  const rows = entries.map(({ id, trial, kind, feature, outcome, judge, label }) => [
    id,
    trial,
    feature ?? kind,
    outcome,
    label ? `${label.label}${label.note ? `: ${oneLine(label.note, 40)}` : ""}` : "",
    label && judge ? `${judge.score}: ${oneLine(judge.reason, 60)}` : "",
  ]);
  const next = entries.find(({ label }) => !label);
  const advice = next
    ? [`Read one: lha trace ${next.id} -C ${shellWord(next.dir)}`, `Mark it:  lha eval label ${next.id} good`]
    : [];
  const lines = table([["Session", "Trial", "Work", "Outcome", "Label", "Model's score"], ...rows]);
  return printable(paragraphs([lines, advice]));
}

/** Every column, but the judge's only if there was one. */
function columnsToShow(hasJudge: boolean): Column[] {
  return (Object.keys(COLUMNS) as Column[]).filter((column) => hasJudge || column !== "judge_score");
}

function showScore(column: Column, { value, spread }: Score): string {
  const { show } = COLUMNS[column];
  if (value === null) return "-";
  return spread === null ? show(value) : `${show(value)} ±${show(spread)}`;
}
