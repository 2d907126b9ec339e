import { oneLine, plural, printable } from "../../platform/text.ts";
import type { Colors } from "../colors.ts";
import { table } from "../table.ts";
import { spent } from "../units.ts";
import { COLUMNS, type Column, columnsToShow, type Score, showScore } from "./columns.ts";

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

const LISTED_FAILURES = 10;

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
  const sections = [
    [`${c.bold(oneLine(card.run))}: ${oneLine(facts, 400)}`],
    [c.dim(head), ...rows.slice(0, -1), c.bold(rows.at(-1) ?? "")],
    failureLines(card, c),
    notesOn(card).map(printable),
  ];
  return `${sections.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n")}\n`;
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
