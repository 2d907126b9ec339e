// What all actions on a page share: waiting until it allows them, and finding where to point.
import type { Frame, Located } from "../chromium/frame.ts";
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
export function pressOn(
  step: { target: Target; at?: Point },
  scope: StepScope,
  press: (tab: Tab, point: Point) => Promise<void>,
): Promise<void> {
  return eventually(async () => {
    const tab = await scope.tab();
    const { frame, point } = await aim(tab, step, "click");
    await press(tab, point).catch((error) => {
      if (!tab.closed) throw error;
    });
    // A press that took the page away did land.
    const missed = tab.page().then(() => frame.call("pressMissed"));
    if (await missed.catch(ignoreFailure)) throw new StepFailure("it keeps moving from under the pointer");
  }, scope);
}

/** Where to point at a target that a person would see. If they would not, the pointer goes there, as that may reveal it. */
export async function aim(
  tab: Tab,
  step: { target: Target; at?: Point },
  purpose: "click" | "hover",
): Promise<{ frame: Frame; point: Point }> {
  const { frame, target } = await tab.locate(step.target);
  const { problem, ...inFrame } = await frame.call("aim", target, purpose, step.at);
  const point = await frame.toWindow(inFrame);
  if (!problem) return { frame, point };
  await tab.mouse.move(point);
  throw new StepFailure(problem);
}

/** Where to take something that is being dragged. */
export async function dropPoint(tab: Tab, goal: Target, at?: Point): Promise<Point> {
  const { frame, target } = await tab.locate(goal);
  return frame.toWindow(await frame.call("dropPoint", target, at));
}

/** Finds a target for the keyboard. Its own frame cannot tell whether the page around it is in the way. */
export async function reach(tab: Tab, target: Target): Promise<Located> {
  const found = await tab.locate(target);
  if (!found.frame.isPage) await found.frame.toWindow(await found.frame.call("dropPoint", found.target));
  return found;
}

/** Lets the page take in an action, so that an exception is put down to the step that caused it. */
export async function flush(tab: Tab, until: "nextTask" | "nextFrame" = "nextTask"): Promise<void> {
  await tab.call(until).catch(ignoreFailure);
}

export function shifted(from: Point, by: Partial<Point>): Point {
  return { x: from.x + (by.x ?? 0), y: from.y + (by.y ?? 0) };
}

function ignoreFailure(error: unknown): undefined {
  if (!(error instanceof StepFailure)) throw error;
}
