import { describeSurvivor } from "../checks/describe.ts";
import type { Check } from "../checks/schema.ts";
import { plural } from "../platform/text.ts";
import type { SessionRecord, Strength } from "../project/records.ts";

/** How a stored check stood up to sabotage, with what each survivor means. */
export interface ExplainedStrength extends Strength {
  survived: (Strength["survived"][number] & { message: string })[];
}

/** By feature, as of its check's landing. An amendment makes the figures void: they name steps by their numbers. */
export function strengthsOf(records: readonly SessionRecord[]): Map<string, Strength> {
  const strengths = new Map<string, Strength>();
  const waiting = new Map<string | undefined, SessionRecord>();
  for (const record of records) {
    if (record.outcome === "waiting") waiting.set(record.branch, record);
    if (record.outcome !== "passed" && record.outcome !== "done") continue;
    // What the gate found in work that has waited is in the record of the session that did it.
    const waited = record.kind === "decision" ? waiting.get(record.branch) : undefined;
    for (const { target } of (waited ?? record).amendments ?? []) strengths.delete(target);
    const strength = record.strength ?? waited?.strength;
    if (record.feature && strength) strengths.set(record.feature, strength);
  }
  return strengths;
}

export function explainStrength(strength: Strength, check: Check): ExplainedStrength {
  const survived = strength.survived.map((one) => ({ ...one, message: describeSurvivor(one, check) }));
  return { ...strength, survived };
}

export function describeScore({ tried, caught }: Strength): string {
  if (tried === 0) return "No sabotage was tried on the check.";
  return `The check stood up to ${caught} of ${plural(tried, "sabotage")}.`;
}
