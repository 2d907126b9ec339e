import { describeFailure } from "../checks/describe.ts";
import type { CheckEnvironment } from "../checks/play/scope.ts";
import type { CheckResult } from "../checks/result.ts";
import { needsNewApp, runCheck } from "../checks/run-check.ts";
import type { Check } from "../checks/schema.ts";
import { checkProblem, partsOf } from "../checks/suite.ts";
import { plural } from "../platform/text.ts";
import type { Timing } from "../project/records.ts";
import { isBuiltOnce } from "../workspace/app.ts";
import { assertCouldRun, type Build, buildOf, withBuild } from "./builds.ts";
import type { CommitPair } from "./comparison.ts";
import { seek } from "./flakes.ts";
import { keyOf } from "./proofs.ts";
import { rememberPass } from "./suite-run.ts";
import { type RuleFinding, screenshotOf } from "./verdict.ts";

/** The claim of the screenshot that the gate takes itself. */
export const END_OF_CHECK = "The page at the end of the check";

export const PASSES_ALREADY = "The check passes on the starting commit, so it proves nothing about a change.";
export const IF_ALREADY_BUILT =
  "Assert what your change adds. If the feature truly worked before, call set_check again with already_built: true.";

const TIMED_RUNS = 5;

/** Rule 1: a check that passes without the change tests nothing new. A reviewer's steps do not make up for that. */
export async function failsBefore(id: string, whole: Check, before: Build): Promise<RuleFinding> {
  const [check] = partsOf(whole);
  const { proofs, suite, runner } = before;
  let otherwise: RuleFinding = { ok: true, detail: "The app does not start there." };
  const proof = await proofs.once("fails", keyOf(check, suite), runner.signal, () =>
    withInstance(before, async ({ environment, startFailure }) => {
      if (startFailure) return undefined;
      const result = await runCheck(id, check, environment);
      await assertCouldRun(before, [result]);
      if (result.result === "fail") return { detail: result.message };
      otherwise = { ok: false, detail: result.result === "pass" ? PASSES_ALREADY : describeFailure(result) };
      return undefined;
    }),
  );
  return proof ? { ok: true, detail: proof.detail ?? "" } : otherwise;
}

/** Rule 2: first on the newly started app, then on the data that run left, with no retry. With no feature, the app starts. */
export async function passesTwice({
  candidate: { kind, feature, steadies },
  repo,
  after,
}: CommitPair): Promise<RuleFinding> {
  const found = await runTwice(feature, after);
  if (found.ok && kind === "init" && after.app && isBuiltOnce(after.app)) {
    // People still run init.sh alone.
    const config = { ...after.config, app: { ...after.app, build: undefined, start: undefined } };
    return runTwice(undefined, await buildOf(repo, after.commit, { ...after, config }));
  }
  if (!found.ok || feature === undefined) return found;
  const failure = steadies ? await seek("failure", feature, after, { inDoubt: true }) : undefined;
  if (failure) return reject(`It is still flaky.\n${describeFailure(failure)}`, failure.screenshot);
  rememberPass(after, feature);
  after.proofs.save();
  return found;
}

/** Rule 2 for the journeys that are to be stored as passing. Without any, it does not apply. */
export async function journeysPass({ candidate, after }: CommitPair): Promise<RuleFinding | undefined> {
  const journeys = candidate.added.filter(({ passes }) => passes);
  for (const { description, check = { steps: [] } } of journeys) {
    const found = await passesAlone(check, after);
    if (!found.ok) return { ...found, detail: `The journey "${description}" does not pass. ${found.detail}` };
  }
  return journeys.length > 0 ? { ok: true, detail: `${plural(journeys.length, "journey")}.` } : undefined;
}

/** Rule 2 for a check that no commit holds yet. It is not tried again on the same code. */
export async function passesAlone(check: Check, build: Build): Promise<RuleFinding> {
  const id = "The journey";
  const own = { ...build, suite: { ...build.suite, checks: new Map([[id, check]]) } };
  const key = keyOf(check, build.suite);
  if (build.proofs.find("twice", key)) return { ok: true, detail: "It has passed twice on this code." };
  const found = await runTwice(id, own);
  if (!found.ok) return found;
  for (const claim of ["twice", "passes"] as const) build.proofs.add(claim, key);
  build.proofs.save();
  return found;
}

async function runTwice(id: string | undefined, after: Build): Promise<RuleFinding> {
  const check = id === undefined ? undefined : after.suite.checks.get(id);
  const problem = check ? checkProblem(check, after.suite.flows) : id !== undefined && `${id} has none`;
  if (problem) return reject(`The check is not valid: ${problem}`);

  return withInstance(after, async ({ environment, startFailure }) => {
    if (startFailure) return reject(`The app does not start from a clean checkout of your files.\n${startFailure}`);
    if (id === undefined || !check) return { ok: true, detail: "The app starts." };

    const first = await runCheck(id, check, environment, { screenshot: true });
    await assertCouldRun(after, [first]);
    if (first.result !== "pass") return reject(describeFailure(first), first.screenshot);

    const { app, flows, signal } = environment;
    const restart = needsNewApp(check, flows) ? await app.start({ signal }) : undefined;
    if (restart && !restart.ok) return reject(`The app did not start a second time.\n${restart.reason}`);
    const second = await runCheck(id, check, environment);
    await assertCouldRun(after, [second]);
    if (second.result !== "pass") {
      const advice = 'Checks share one app: use {{unique}} in what it creates, or set "fresh" if it needs empty data.';
      return reject(`It passed once, then failed. ${advice}\n${describeFailure(second)}`, second.screenshot);
    }
    after.proofs.observe(second);
    return { ok: true, detail: `In ${first.ms} and ${second.ms} ms.`, screenshots: screenshotsOf(check, first) };
  });
}

/** lha's own timing of a stored check before and after a change. One that fails has no time. */
export async function timeChange(feature: string, before: Build, after: Build): Promise<Timing | undefined> {
  const check = before.suite.checks.get(feature);
  if (!check) return undefined;
  const time = (build: Build): Promise<number | string> =>
    withInstance(build, async (instance) => instance.startFailure ?? timeCheck(feature, check, instance.environment));
  const [before_ms, after_ms] = [await time(before), await time(after)];
  return typeof before_ms === "number" && typeof after_ms === "number" ? { feature, before_ms, after_ms } : undefined;
}

/** The median time of a check on a running app, or why it failed. */
export async function timeCheck(id: string, check: Check, environment: CheckEnvironment): Promise<number | string> {
  const times: number[] = [];
  while (times.length < TIMED_RUNS) {
    if (needsNewApp(check, environment.flows) && times.length > 0)
      await environment.app.start({ signal: environment.signal });
    const result = await runCheck(id, check, environment);
    if (result.result !== "pass") return describeFailure(result);
    times.push(result.ms);
  }
  return Math.round(times.sort((a, b) => a - b)[Math.floor(TIMED_RUNS / 2)] ?? 0);
}

function withInstance<T>(
  build: Build,
  work: (instance: { environment: CheckEnvironment; startFailure?: string }) => Promise<T>,
): Promise<T> {
  return withBuild(build, (running) =>
    running.pool.use(({ app, startFailure }) => work({ environment: { ...running, app }, startFailure })),
  );
}

function reject(detail: string, image?: Uint8Array): RuleFinding {
  return { ok: false, detail, screenshots: image && [screenshotOf(image)] };
}

function screenshotsOf(check: Check, { looks, screenshot, user }: CheckResult): RuleFinding["screenshots"] {
  const last = check.steps.at(-1);
  const endsWithLook = last !== undefined && "do" in last && last.do === "look";
  const end = screenshot && !endsWithLook ? [screenshotOf(screenshot, END_OF_CHECK, user)] : [];
  return [...looks.map(({ image, claim, user }) => screenshotOf(image, claim, user)), ...end];
}
