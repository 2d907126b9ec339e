// A page's side of its frames of other origins, into which its script cannot look.
import type { Target } from "../target.ts";
import { type Clip, inPage } from "./capture.ts";
import { findAll, findOne } from "./find.ts";
import { bringIntoView, fromFrame, type Point } from "./geometry.ts";
import { MIN_OPACITY, opacityOf } from "./proof.ts";
import { hitAt } from "./reach.ts";
import { everyElement, is, isRendered, lineage, Miss, tagOf } from "./tree.ts";

/** Frames are named to the outside by their place here, which stays the same while the page changes. */
const known: HTMLIFrameElement[] = [];

export function framesOf(origin: "other" | "same", within?: Target): number[] {
  const scope = within ? findOne(within) : document.documentElement;
  return everyElement()
    .filter((element) => is(element, "iframe"))
    .filter((frame) => (frame.contentDocument === null) === (origin === "other") && isRendered(frame))
    .filter((frame) => lineage(frame).includes(scope))
    .map((frame) => (known.includes(frame) ? known.indexOf(frame) : known.push(frame) - 1));
}

export function frameAt(index: number): HTMLIFrameElement {
  const frame = known[index];
  if (!frame?.isConnected) throw new Miss("its frame has gone");
  return frame;
}

/** How many elements match here, and what is left of the target for each frame to find. */
export function survey(target: Target): { count: number; frames: { index: number; rest: Target }[] } {
  const frames = framesOf("other").map((index) => ({ index, rest: restOf(target, lineage(frameAt(index))) }));
  return { count: findAll(target).length, frames };
}

export function pointFromFrame(index: number, { x, y }: Point): Point {
  const frame = frameAt(index);
  if (opacityOf(frame) < MIN_OPACITY) throw new Miss(`its frame ${tagOf(frame)} is transparent`);
  let hit: Element | undefined;
  for (const centre of [false, true]) {
    const point = reveal(frame, new DOMRect(x, y, 1, 1), centre);
    hit = hitAt(point, document);
    if (hit === frame) return { x: point.x, y: point.y };
  }
  const covered = hit && !lineage(frame).includes(hit);
  throw new Miss(`its frame ${tagOf(frame)} is ${hit && covered ? `covered by ${tagOf(hit)}` : "cut off there"}`);
}

export function clipFromFrame(index: number, { x, y, width, height }: Clip): Clip {
  const rect = reveal(frameAt(index), new DOMRect(x, y, width, height), false);
  const whole = (length: number): number => Math.max(1, Math.round(length));
  return inPage({ x: Math.round(rect.x), y: Math.round(rect.y), width: whole(rect.width), height: whole(rect.height) });
}

/** Scrolls a part of a frame into view, and says where it is then. */
function reveal(frame: HTMLIFrameElement, part: DOMRect, centre: boolean): DOMRect {
  const place = (): DOMRect => fromFrame(part, frame);
  bringIntoView(frame, frame, centre, place);
  return place();
}

/** The target without the `within` that names the frame, or something around it. */
function restOf(target: Target, around: Element[]): Target {
  const { within, ...own } = target;
  if (!within || findAll(within).some((scope) => around.includes(scope))) return own;
  return { ...own, within: restOf(within, around) };
}
