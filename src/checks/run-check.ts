import { plural } from "../platform/text.ts";
import { needsPage, outlineOf, Player, screenshotOf, section, takePageErrors } from "./play/player.ts";
import type { CheckEnvironment } from "./play/scope.ts";
import type { CheckResult } from "./result.ts";
import type { Check } from "./schema.ts";
import { checkProblem, type Flows, type PlainStep, placeSteps } from "./suite.ts";

const LOG_BYTES = 1200;
const OUTLINE_BYTES = 1500;

/** One run on the app as it is: no retry and no fresh start. `screenshot` asks for one of a pass too, at its end. */
export async function runCheck(
  id: string,
  check: Check,
  environment: CheckEnvironment,
  options: { screenshot?: boolean } = {},
): Promise<CheckResult> {
  const placed = placeSteps(check, environment.flows);
  const problem = checkProblem(check, environment.flows);
  if (problem || "problem" in placed) return { id, result: "fail", message: problem ?? "", ms: 0, looks: [] };

  const start = performance.now();
  const player = new Player({
    emptyClipboard: placed.steps.some(({ step }) => "expect" in step && step.expect === "clipboard"),
  });
  const stubs = usesStub(check, environment.flows);
  if (stubs) environment.app.stub.reset();
  try {
    const failed = await player.play(placed.steps, environment);
    const common = {
      id,
      ms: Math.round(performance.now() - start),
      looks: player.state.looks,
      user: player.current?.name,
      touched: pathsAskedFor(player, environment.app.url),
    };
    if (!failed) {
      const screenshot = options.screenshot ? await screenshotOf(player) : undefined;
      return { ...common, result: "pass", message: `${plural(check.steps.length, "step")} passed`, screenshot };
    }
    const { hung, ...outcome } = failed;
    const evidence = [
      ...takePageErrors(player),
      section("The app's last log lines", environment.app.logs(LOG_BYTES)),
      hung ? "" : await outlineOf(player, OUTLINE_BYTES),
    ];
    const screenshot = hung ? undefined : await screenshotOf(player);
    return { ...common, ...outcome, evidence: evidence.filter(Boolean).join("\n"), screenshot };
  } finally {
    if (stubs) environment.app.stub.reset();
    await player.close();
  }
}

/** Whether replaying these checks will start the browser. */
export function needsBrowser(checks: Iterable<Check>, flows: Flows): boolean {
  return [...checks].some((check) => hasStep(check, flows, needsPage));
}

/** It stubs or restarts, which would disturb other checks on its instance. */
export function takesOverApp(check: Check, flows: Flows): boolean {
  return usesStub(check, flows) || hasStep(check, flows, (step) => "do" in step && step.do === "restart_app");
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
  const placed = placeSteps(check, flows);
  return "steps" in placed && placed.steps.some(({ step }) => test(step));
}

function usesStub(check: Check, flows: Flows): boolean {
  return hasStep(check, flows, (step) => ("do" in step ? step.do === "stub" : step.expect === "received"));
}
