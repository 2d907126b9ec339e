import { plural } from "../platform/text.ts";
import { outlineOf, screenshotOf, section, takePageErrors } from "./play/evidence.ts";
import { movesClock, needsPage, Player } from "./play/player.ts";
import type { CheckEnvironment } from "./play/scope.ts";
import type { CheckResult } from "./result.ts";
import type { Check } from "./schema.ts";
import { checkProblem, type Flows, nameOfPart, type PlacedStep, type PlainStep, partsOf, stepsOf } from "./suite.ts";

const LOG_BYTES = 1200;
const OUTLINE_BYTES = 1500;

/**
 * One run on the app as it is: no retry and no fresh start. `screenshot` asks for one of a pass too, at the end of the
 * check's own steps. Each reviewer's steps follow, with new users, and on empty data again if the check needs that.
 */
export async function runCheck(
  id: string,
  check: Check,
  environment: CheckEnvironment,
  options: { screenshot?: boolean } = {},
): Promise<CheckResult> {
  const problem = checkProblem(check, environment.flows);
  if (problem) return { id, result: "fail", message: problem, ms: 0, looks: [] };

  const [own, ...added] = partsOf(check);
  const result = await runPart(id, own, environment, options);
  for (const [index, part] of result.result === "pass" ? added.entries() : []) {
    const start = needsNewApp(check, environment.flows)
      ? await environment.app.start({ signal: environment.signal })
      : undefined;
    if (start && !start.ok)
      return { ...result, result: "fail", message: `the app did not start again: ${start.reason}` };
    const next = await runPart(id, part, environment, {});
    result.ms += next.ms;
    if (next.result !== "pass")
      return { ...next, ms: result.ms, step: undefined, message: nameOfPart(index + 1) + next.message };
    result.touched?.push(...(next.touched ?? []));
  }
  return result;
}

/** Gives `work` a player for these steps, with a stub that knows nothing of earlier ones. */
export async function withPlayer<T>(
  steps: readonly PlacedStep[],
  { app }: CheckEnvironment,
  work: (player: Player) => Promise<T>,
): Promise<T> {
  const emptyClipboard = steps.some(({ step }) => "expect" in step && step.expect === "clipboard");
  const player = new Player({ emptyClipboard });
  const stubs = steps.some(({ step }) => usesStub(step));
  if (stubs) app.stub.reset();
  try {
    return await work(player);
  } finally {
    if (stubs) app.stub.reset();
    if (steps.some(({ step }) => movesClock(step))) await app.rewindClock();
    await player.close();
  }
}

function runPart(
  id: string,
  part: Check,
  environment: CheckEnvironment,
  options: { screenshot?: boolean },
): Promise<CheckResult> {
  const steps = stepsOf(part, environment.flows);
  const start = performance.now();
  return withPlayer(steps, environment, async (player): Promise<CheckResult> => {
    const failed = await player.play(steps, environment);
    const common = {
      id,
      ms: Math.round(performance.now() - start),
      looks: player.state.looks,
      user: player.current?.name,
      touched: pathsAskedFor(player, environment.app.url),
    };
    if (!failed) {
      const screenshot = options.screenshot ? await screenshotOf(player) : undefined;
      return { ...common, result: "pass", message: `${plural(part.steps.length, "step")} passed`, screenshot };
    }
    const { hung, ...outcome } = failed;
    const evidence = [
      ...takePageErrors(player),
      section("The app's last log lines", environment.app.logs(LOG_BYTES)),
      hung ? "" : await outlineOf(player, OUTLINE_BYTES),
    ];
    const screenshot = hung ? undefined : await screenshotOf(player);
    return { ...common, ...outcome, evidence: evidence.filter(Boolean).join("\n"), screenshot };
  });
}

/** Whether replaying these checks will start the browser. */
export function needsBrowser(checks: Iterable<Check>, flows: Flows): boolean {
  return [...checks].some((check) => hasStep(check, flows, needsPage));
}

/** It stubs or restarts, which would disturb other checks on its instance, or could take their mail for its own. */
export function takesOverApp(check: Check, flows: Flows): boolean {
  const readsAnyMail = (step: PlainStep): boolean =>
    "expect" in step && step.expect === "mail" && !/\{\{\s*unique\s*\}\}/.test(`${step.to} ${step.subject}`);
  return hasStep(
    check,
    flows,
    (step) => usesStub(step) || readsAnyMail(step) || ("do" in step && step.do === "restart_app"),
  );
}

/** It needs empty data, or leaves data from another time that no other check may meet. */
export function needsNewApp(check: Check, flows: Flows): boolean {
  return check.fresh || hasStep(check, flows, movesClock);
}

/** The whole browser has one clipboard, which any other check could write to. */
export function readsClipboard(check: Check, flows: Flows): boolean {
  return hasStep(check, flows, (step) =>
    "expect" in step ? step.expect === "clipboard" : step.do === "press" && /\+\s*v$/i.test(step.key),
  );
}

function pathsAskedFor({ state }: Player, origin = ""): string[] {
  const addresses = [...state.users.values()].flatMap(({ context }) => [...(context?.log.requested ?? [])]);
  return addresses.flatMap((address) => (address.startsWith(`${origin}/`) ? address.slice(origin.length) : []));
}

/** Whether any step of the check, its flows included, passes `test`. */
function hasStep(check: Check, flows: Flows, test: (step: PlainStep) => boolean): boolean {
  return partsOf(check).some((part) => stepsOf(part, flows).some(({ step }) => test(step)));
}

/** The stubs of other sites belong to the check, not to the instance. */
function usesStub(step: PlainStep): boolean {
  return ("do" in step ? step.do === "stub" : step.expect === "received") && "path" in step && step.path !== undefined;
}
