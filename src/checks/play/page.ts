import { move } from "../chromium/mouse.ts";
import type { Tab } from "../chromium/tab.ts";
import type { Point } from "../page/geometry.ts";
import { StepFailure } from "../result.ts";
import type { Target } from "../target.ts";
import { eventually } from "../waiting.ts";
import type { StepScope } from "./scope.ts";

/** Does `work` on the user's page as soon as the page allows it. */
export async function onPage<T>(scope: StepScope, work: (tab: Tab) => Promise<T>): Promise<T> {
  const value = await eventually(async () => work(await scope.tab()), scope);
  await flush(await scope.tab());
  return value;
}

/** Presses on a target, and again if the page shifted so that the press went astray. */
export function clickOn(
  target: Target,
  scope: StepScope,
  click: (tab: Tab, point: Point) => Promise<void>,
): Promise<void> {
  return eventually(async () => {
    const tab = await scope.tab();
    await click(tab, await pointAt(tab, target, "click")).catch((error) => {
      if (!tab.closed) throw error;
    });
    // A press that took the page away did land.
    if (await tab.call("pressMissed").catch(ignoreFailure))
      throw new StepFailure("it keeps moving from under the pointer");
  }, scope);
}

export async function pointAt(tab: Tab, target: Target, purpose: "click" | "hover"): Promise<Point> {
  const { problem, ...point } = await tab.call("aim", target, purpose);
  if (!problem) return point;
  await move(tab.session, point);
  throw new StepFailure(problem);
}

/** Lets the page take in an action, so that an exception is put down to the step that caused it. */
export async function flush(tab: Tab, until: "nextTask" | "nextFrame" = "nextTask"): Promise<void> {
  await tab.call(until).catch(ignoreFailure);
}

function ignoreFailure(error: unknown): undefined {
  if (!(error instanceof StepFailure)) throw error;
}
