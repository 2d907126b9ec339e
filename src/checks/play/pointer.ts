// The actions of the mouse.
import type { Tab } from "../chromium/tab.ts";
import type { Point } from "../page/geometry.ts";
import { StepFailure } from "../result.ts";
import type { Do } from "../schema.ts";
import { isTarget, type Target } from "../target.ts";
import { eventually } from "../waiting.ts";
import { aim, dropPoint, flush, onPage, pressOn, shifted } from "./on-page.ts";
import type { StepScope } from "./scope.ts";

/** Further than any library asks the pointer to move before it starts a drag. */
const NUDGE_PX = 12;

export function click(step: Omit<Do<"click">, "do">, scope: StepScope, times = 1): Promise<void> {
  return pressOn(step, scope, ({ mouse }, point) =>
    mouse.holding(step.modifiers, () => mouse.click(point, times, step.button)),
  );
}

export function hover(step: Do<"hover">, scope: StepScope): Promise<void> {
  return onPage(scope, async (tab) => {
    const { point } = await aim(tab, step, "hover");
    await tab.mouse.holding(step.modifiers, () => tab.mouse.move(point));
  });
}

export async function mouseDown(step: Do<"mouse_down">, scope: StepScope): Promise<void> {
  const tab = await scope.tab();
  if (tab.mouse.isDown) throw new StepFailure('a button is down already; "mouse_up" lets go of it');
  await tab.mouse.down((await startOf(step, scope)) ?? tab.mouse.at, step.button, step.modifiers);
  await flush(tab);
}

export async function mouseMove({ target, at, by, modifiers }: Do<"mouse_move">, scope: StepScope): Promise<void> {
  const tab = await scope.tab();
  const { mouse } = tab;
  const goal = target ? await eventually(() => dropPoint(tab, target, at), scope) : (at ?? shifted(mouse.at, by ?? {}));
  await mouse.holding(modifiers, () => mouse.glide(goal));
  await flush(tab);
}

export async function mouseUp(_: Do<"mouse_up">, scope: StepScope): Promise<void> {
  const tab = await scope.tab();
  if (!tab.mouse.isDown) throw new StepFailure('no button is down: "mouse_down" comes first');
  await tab.mouse.up();
  await flush(tab);
}

export async function wheel(step: Do<"wheel">, scope: StepScope): Promise<void> {
  const point = (await startOf(step, scope)) ?? (await middleOf(scope));
  const tab = await scope.tab();
  // The browser routes a wheel by what it last drew.
  await flush(tab, "nextFrame");
  await tab.mouse.holding(step.modifiers, () => tab.mouse.wheel(point, step.by));
  await flush(tab, "nextFrame");
}

export async function drag(step: Do<"drag">, scope: StepScope): Promise<void> {
  const { target, to, to_at, modifiers } = step;
  const [at, ...path] = [...(step.at ? [step.at] : []), ...(step.path ?? [])];
  const from = (await startOf({ target, at }, scope)) as Point;
  const tab = await scope.tab();
  const { mouse } = tab;
  await mouse.down(from, "left", modifiers);
  try {
    // Where places are given the line matters, as on a canvas, and a nudge would show.
    if (!at && !to_at) for (const x of [NUDGE_PX / 2, NUDGE_PX]) await mouse.move(shifted(from, { x }));
    for (const place of path)
      await mouse.glide(shifted(from, { x: place.x - (at?.x ?? 0), y: place.y - (at?.y ?? 0) }));
    if (to && !isTarget(to)) await mouse.glide(shifted(path.length > 0 ? mouse.at : from, to));
    else if (to || to_at) await mouse.glide(await eventually(() => dropPoint(tab, to ?? target, to_at), scope));
  } catch (error) {
    await mouse.cancelDrag();
    throw error;
  } finally {
    await mouse.up();
  }
  await flush(tab);
}

/** Where a gesture begins, once what slides has come to rest. With no target, `at` is a place in the window. */
export function startOf({ target, at }: { target?: Target; at?: Point }, scope: StepScope): Promise<Point | undefined> {
  return onPage(scope, async (tab: Tab) => {
    await tab.call("restAnimations");
    return target ? (await aim(tab, { target, at }, "hover")).point : at;
  });
}

export async function middleOf(scope: StepScope): Promise<Point> {
  const { width, height } = (await scope.context()).emulation;
  return { x: width / 2, y: height / 2 };
}
