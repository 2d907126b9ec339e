import { holds, type ValueComparison, valueToSave } from "../compare.ts";
import { quote } from "../describe.ts";
import { StepFailure } from "../result.ts";
import type { StepScope } from "./scope.ts";

export const SHOWN_BYTES = 600;

/** Fails with what was read instead, or keeps the value that the step saves. */
export function compare(step: ValueComparison, readings: string[], scope: StepScope, detail = ""): void {
  const value = valueToSave(step, readings);
  if (!holds(step, readings) || (step.save && value === undefined)) {
    const [whole] = readings;
    const found =
      value === undefined ? `absent${whole ? ` from ${quote(whole, SHOWN_BYTES)}` : ""}` : quote(value, SHOWN_BYTES);
    throw new StepFailure(`it is ${found}${detail}`);
  }
  if (step.save && value !== undefined) scope.state.variables.set(step.save, value);
}
