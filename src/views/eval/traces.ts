import { shellWord } from "../../platform/shell.ts";
import { oneLine, printable } from "../../platform/text.ts";
import { table } from "../table.ts";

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
    ? ["", `Read one: lha trace ${next.id} -C ${shellWord(next.dir)}`, `Mark it:  lha eval label ${next.id} good`]
    : [];
  const lines = table([["Session", "Trial", "Work", "Outcome", "Label", "Model's score"], ...rows]);
  return printable(`${[...lines, ...advice].join("\n")}\n`);
}
