// The actions of a finger, as the browser's own events.
import { setTimeout as sleep } from "node:timers/promises";
import type { Protocol } from "puppeteer-core";
import { lineBetween } from "../chromium/mouse.ts";
import type { Tab } from "../chromium/tab.ts";
import type { Point } from "../page/geometry.ts";
import { StepFailure } from "../result.ts";
import type { Do } from "../schema.ts";
import { isTarget } from "../target.ts";
import { eventually } from "../waiting.ts";
import { dropPoint, flush, pressOn, shifted } from "./on-page.ts";
import { middleOf, startOf } from "./pointer.ts";
import type { StepScope } from "./scope.ts";

const SWIPE_PX = 200;
const DIRECTIONS = { left: { x: -SWIPE_PX }, right: { x: SWIPE_PX }, up: { y: -SWIPE_PX }, down: { y: SWIPE_PX } };

export async function tap(step: Do<"tap">, scope: StepScope): Promise<void> {
  await assertTouchScreen(scope);
  await pressOn(step, scope, async (tab, point) => {
    // Sent together, the two stay a tap on a busy machine too.
    const down = touch(tab, "touchStart", point);
    if (step.hold_ms) await down.then(() => sleep(step.hold_ms, undefined, { signal: scope.signal }));
    await Promise.all([down, touch(tab, "touchEnd")]);
    await flush(tab, "nextFrame");
  });
}

export async function swipe(step: Do<"swipe">, scope: StepScope): Promise<void> {
  await assertTouchScreen(scope);
  const from = (await startOf(step, scope)) ?? (await middleOf(scope));
  const tab = await scope.tab();
  const to = typeof step.to === "string" ? DIRECTIONS[step.to] : step.to;
  const goal = isTarget(to) ? await eventually(() => dropPoint(tab, to), scope) : shifted(from, to);
  await flush(tab, "nextFrame");
  await touch(tab, "touchStart", from);
  for (const point of lineBetween(from, goal)) await touch(tab, "touchMove", point);
  await touch(tab, "touchEnd");
  await flush(tab, "nextFrame");
}

/** A page decides as it loads whether there is a touch screen, so one is never switched on behind the check's back. */
async function assertTouchScreen(scope: StepScope): Promise<void> {
  if (!(await scope.context()).emulation.touch)
    throw new StepFailure('this user has no touch screen. Begin with {"do": "emulate", "touch": true}');
}

async function touch(tab: Tab, type: Protocol.Input.DispatchTouchEventRequest["type"], point?: Point): Promise<void> {
  await tab.session.send("Input.dispatchTouchEvent", { type, touchPoints: point ? [point] : [] });
}
