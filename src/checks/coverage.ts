import { describeStep } from "./describe.ts";
import type { Check } from "./schema.ts";
import { expandSteps, type Flows } from "./suite.ts";

/** One of a feature's steps, and the expectations that say they prove it, in plain words. */
export interface Coverage {
  step: string;
  proofs: string[];
}

/** Gives nothing for a check that has no `covers` at all, since that says nothing about any step. */
export function coverageOf(steps: readonly string[], check: Check, flows: Flows): Coverage[] | undefined {
  const claims = expandSteps(check, flows).flatMap((step) =>
    "expect" in step && step.covers ? { covers: step.covers, words: describeStep(step) } : [],
  );
  if (claims.length === 0) return undefined;
  return steps.map((step, index) => ({
    step,
    proofs: [...new Set(claims.filter(({ covers }) => covers.includes(index + 1)).map(({ words }) => words))],
  }));
}
