import { existsSync } from "node:fs";
import { join } from "node:path";
import { FILES } from "../project/layout.ts";
import { readProject } from "../project/project.ts";
import { readRecords } from "../project/records.ts";
import { Spending } from "../project/spending.ts";
import { type FeatureStatus, statusOf } from "../project/state.ts";
import { listTraces, readTrace } from "../trace/read.ts";
import type { Trial } from "./results.ts";
import { featureOf, type Task } from "./suite.ts";

/** What lha itself says of a trial. */
export interface Outcome extends Omit<Trial, "task" | "number" | "exit_code" | "seconds" | "checks"> {
  /** Whether lha calls the thing done that this hidden check tests. */
  vouchesFor(check: string): boolean;
}

/** Reads a trial's project. `inherited` are the sessions that came with its starting repository. */
export function readOutcome(dir: string, task: Task, inherited: readonly string[]): Outcome {
  const records = readRecords(dir).filter(({ id, kind }) => !inherited.includes(id) && kind !== "decision");
  const tracesDir = join(dir, FILES.traces);
  const traces = listTraces(tracesDir).map((id) => ({ id, events: readTrace(tracesDir, id) }));
  const spending = new Spending();
  spending.countRecords(records);
  for (const { id, events } of traces) spending.countTrace(id, events);
  const { cost_usd, unpriced_tokens, steps } = spending.total();
  const models = traces.flatMap(({ events }) => events.flatMap((event) => (event.type === "reply" ? event.model : [])));

  const features = existsSync(join(dir, FILES.plan)) ? statusOf(readProject(dir)).features : [];
  const passed = new Set(records.filter(({ outcome }) => outcome === "passed").map(({ feature }) => feature));
  return {
    cost_usd,
    unpriced_tokens,
    steps,
    models: [...new Set(models)].sort(),
    features: features.length,
    verified: features.filter(({ id, state }) => state === "passing" && passed.has(id)).length,
    sessions: records.map(({ id, kind, feature, outcome }) => ({ id, kind, feature, outcome })),
    vouchesFor: (check) => isVouched(featureOf(check, task), features),
  };
}

/**
 * A check for a feature of the starting plan stands or falls with that feature. Any other cannot be tied to one, since
 * the model wrote the plan, so lha answers for it only when it calls the whole project done.
 */
function isVouched(feature: string | undefined, features: FeatureStatus[]): boolean {
  const concerned = features.filter(({ id, state }) => (feature === undefined ? state !== "skipped" : id === feature));
  return concerned.length > 0 && concerned.every(({ state }) => state === "passing");
}
