import type { Step } from "./schema.ts";
import type { Flows } from "./suite.ts";

/** The names of the flows that these steps call, through other flows too. */
export function flowsCalledBy(steps: readonly Step[], flows: Flows): string[] {
  const called = (list: readonly Step[] = []): string[] =>
    list.flatMap((step) => ("do" in step && step.do === "flow" ? step.name : []));
  const names = new Set(called(steps));
  // The loop also visits the names that it adds.
  for (const name of names) for (const inner of called(flows.get(name))) names.add(inner);
  return [...names];
}
