import { describeFailure } from "../checks/describe.ts";
import type { CheckEnvironment } from "../checks/play/scope.ts";
import type { CheckResult } from "../checks/result.ts";
import { runCheck } from "../checks/run-check.ts";
import type { Check } from "../checks/schema.ts";
import { checkProblem } from "../checks/suite.ts";
import type { Timing } from "../project/records.ts";
import { assertCouldRun, type Build, withInstance } from "./builds.ts";
import { type RuleFinding, screenshotOf } from "./verdict.ts";

/** The claim of the screenshot that the gate takes itself. */
export const END_OF_CHECK = "The page at the end of the check";

const TIMED_RUNS = 5;

/** Rule 1: a check that passes without the change tests nothing new. */
export function failsBefore(id: string, check: Check, before: Build): Promise<RuleFinding> {
  return withInstance(before, async ({ environment, startFailure }) => {
    if (startFailure) return { ok: true, detail: "The app does not start there." };
    const result = await runCheck(id, check, environment);
    await assertCouldRun(before, [result]);
    if (result.result === "fail") return { ok: true, detail: result.message };
    if (result.result === "error") return { ok: false, detail: describeFailure(result) };
    return { ok: false, detail: "The check passes on the starting commit, so it proves nothing about a change." };
  });
}

/** Rule 2: first on the newly started app, then on the data that run left, with no retry. With no feature, the app starts. */
export async function passesTwice(id: string | undefined, after: Build): Promise<RuleFinding> {
  const check = id === undefined ? undefined : after.suite.checks.get(id);
  const problem = check ? checkProblem(check, after.suite.flows) : id !== undefined && `${id} has none`;
  if (problem) return reject(`The check is not valid: ${problem}`);

  return withInstance(after, async ({ environment, startFailure }) => {
    if (startFailure) return reject(`The app does not start from a clean checkout of your files.\n${startFailure}`);
    if (id === undefined || !check) return { ok: true, detail: "The app starts." };

    const first = await runCheck(id, check, environment, { screenshot: true });
    await assertCouldRun(after, [first]);
    if (first.result !== "pass") return reject(describeFailure(first), first.screenshot);

    const restart = check.fresh ? await environment.app.start({ signal: environment.signal }) : undefined;
    if (restart && !restart.ok) return reject(`The app did not start a second time.\n${restart.reason}`);
    const second = await runCheck(id, check, environment);
    await assertCouldRun(after, [second]);
    if (second.result !== "pass") {
      const advice = 'Checks share one app: use {{unique}} in what it creates, or set "fresh" if it needs empty data.';
      return reject(`It passed once, then failed. ${advice}\n${describeFailure(second)}`, second.screenshot);
    }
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
    if (check.fresh && times.length > 0) await environment.app.start({ signal: environment.signal });
    const result = await runCheck(id, check, environment);
    if (result.result !== "pass") return describeFailure(result);
    times.push(result.ms);
  }
  return Math.round(times.sort((a, b) => a - b)[Math.floor(TIMED_RUNS / 2)] ?? 0);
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
