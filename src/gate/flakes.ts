// Tells a broken check from a flaky one, by running it again and again, each time alone on a new instance.
import { runAlone } from "../checks/replay.ts";
import type { CheckResult } from "../checks/result.ts";
import { readsClipboard } from "../checks/run-check.ts";
import { inWorkers, withAbort } from "../platform/tasks.ts";
import { oneLine } from "../platform/text.ts";
import { assertCouldRun, type Build, withBuild } from "./builds.ts";
import { keyOf } from "./proofs.ts";
import { isInDoubt, passOf, rememberPass, runSuite, type SuiteRun } from "./suite-run.ts";

/** How many runs must agree, where a start is quick and where it is not. */
const TRIALS = { quick: 6, slow: 2 };
const SLOW_START_MS = 3000;
/** A check that has been seen to waver may do so rarely, so it takes more passes to call it steady. */
const IF_IN_DOUBT = 3;

/** `passes` has been remembered, as flaky if it is. `fails_before` is no excuse yet: it may need another check's data. */
export type Finding = "passes" | "regression" | "fails_before";

/** The first of several runs with this outcome, if one has it. */
export async function seek(
  outcome: "pass" | "failure",
  id: string,
  build: Build,
  { inDoubt = false } = {},
): Promise<CheckResult | undefined> {
  const { suite, proofs, runner } = build;
  const check = suite.checks.get(id);
  if (!check) return undefined;
  let left = TRIALS[proofs.startMs < SLOW_START_MS ? "quick" : "slow"] * (inDoubt ? IF_IN_DOUBT : 1);
  let found: CheckResult | undefined;
  await withAbort(runner.signal, (over) =>
    withBuild({ ...build, runner: { ...runner, signal: over.signal } }, (running) =>
      inWorkers(readsClipboard(check, suite.flows) ? 1 : running.pool.size, async () => {
        while (left-- > 0 && !over.signal.aborted) {
          const result = await runAlone(id, check, running);
          if ((result.result === "pass") !== (outcome === "pass") || over.signal.aborted) continue;
          found = result;
          over.abort();
        }
      }),
    ),
  ).catch((error: unknown) => {
    if (!found) throw error;
  });
  await assertCouldRun(build, found ? [found] : []);
  return found;
}

/** Whether a check passes every time. A second caller shares the runs of the first. */
export async function isSteady(id: string, build: Build): Promise<boolean> {
  const { suite, proofs, runner } = build;
  const check = suite.checks.get(id);
  if (!check) return true;
  // Luck on the base must not reject the same work again and again.
  const key = `${keyOf(check, suite)} ${proofs.habitsOf(id).doubted ?? 0}`;
  const found = await proofs.once("steady", key, runner.signal, async () =>
    (await seek("failure", id, build, { inDoubt: passOf(build, id)?.flaky !== undefined })) ? undefined : {},
  );
  return found !== undefined;
}

/** What it means that a check failed on the candidate, even on an instance of its own. */
export async function explainFailure(failure: CheckResult, before: Build, after: Build): Promise<Finding> {
  const { id } = failure;
  // A single failure proves too little to reject work on.
  if (!failure.retried && !(await seek("failure", id, after))) return noteFlake(failure, after);
  if (await isSteady(id, before)) return "regression";
  if (await seek("pass", id, after)) return noteFlake(failure, after);
  // Being flaky is no leave to fail for good.
  return (await seek("pass", id, before)) ? "regression" : "fails_before";
}

/**
 * Settles the passes of a run that are in doubt. One that first failed on the shared instance is flaky, or needs empty
 * data. Gives the failures of those that also fail on their own, which are yet to be explained.
 */
export async function settleDoubts(build: Build, { results }: SuiteRun): Promise<CheckResult[]> {
  const { suite, proofs } = build;
  const wavering: CheckResult[] = [];
  const steadyAlone: CheckResult[] = [];
  for (const result of results.filter((one) => one.result === "pass" && isInDoubt(build, one))) {
    const failure = await seek("failure", result.id, build);
    if (failure) wavering.push(failure);
    else if (result.retried) steadyAlone.push(result);
    else rememberPass(build, result.id);
  }
  const again =
    steadyAlone.length > 0 ? await runSuite(build, { ids: results.map(({ id }) => id), commands: false }) : undefined;
  for (const { id, warning, retried } of steadyAlone) {
    const check = suite.checks.get(id);
    const recurs = again?.results.some((result) => result.id === id && result.retried);
    if (recurs && check) proofs.habitsOf(id).needsEmptyData = keyOf(check, suite);
    rememberPass(build, id, recurs ? { warning } : { flaky: oneLine(retried ?? "", 600) });
  }
  return wavering;
}

/** What it means that a check both passes and fails on the candidate. */
export async function explainWavering(failure: CheckResult, before: Build, after: Build): Promise<Finding> {
  return (await seek("failure", failure.id, before, { inDoubt: true })) ? noteFlake(failure, after) : "regression";
}

export function noteFlake({ id, message }: CheckResult, build: Build): Finding {
  rememberPass(build, id, { flaky: oneLine(message, 600) });
  return "passes";
}
