import { duration } from "../units.ts";

/** A metric's value, and its standard deviation between rounds. Either is `null` where there is too little to tell. */
export interface Score {
  value: number | null;
  spread: number | null;
}

const percent = (share: number): string => `${Number((share * 100).toFixed(share > 0.99 || share < 0.01 ? 1 : 0))}%`;
const money = (amount: number): string => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 3 : 2)}`;
const decimal = (value: number): string => value.toFixed(1);

export const COLUMNS = {
  pass_rate: { title: "Hidden pass", show: percent },
  false_pass_rate: { title: "False pass", show: percent },
  usd_per_feature: { title: "Cost/feature", show: money },
  steps_per_feature: { title: "Steps/feature", show: decimal },
  usd_per_trial: { title: "Cost/trial", show: money },
  seconds_per_trial: { title: "Time/trial", show: (seconds: number) => duration(seconds * 1000) },
  judge_score: { title: "Model's score", show: decimal },
};

export type Column = keyof typeof COLUMNS;

/** Every column, but the judge's only if there was one. */
export function columnsToShow(hasJudge: boolean): Column[] {
  return (Object.keys(COLUMNS) as Column[]).filter((column) => hasJudge || column !== "judge_score");
}

export function showScore(column: Column, { value, spread }: Score): string {
  const { show } = COLUMNS[column];
  if (value === null) return "-";
  return spread === null ? show(value) : `${show(value)} ±${show(spread)}`;
}
