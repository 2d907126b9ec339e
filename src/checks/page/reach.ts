// Where a pointer lands on an element, and whether a person would know to point there.
import { bringIntoView, intersect, openingFor, type Point, pointIn, rectOf, rectsOf, toLocal } from "./geometry.ts";
import { layersAt, withSolidPage } from "./layers.ts";
import { MIN_OPACITY, opacityOf } from "./proof.ts";
import { whyUnseen } from "./sight.ts";
import { textOf } from "./text.ts";
import {
  boxOf,
  childrenOf,
  controlOf,
  is,
  isInput,
  isRendered,
  isText,
  labelsOf,
  lineage,
  Miss,
  tagOf,
} from "./tree.ts";

export interface Aim extends Point {
  element: Element;
}

const SPOTS = [0.5, 0.25, 0.75, 0.05, 0.95].flatMap((down, _, all) => all.map((across) => [across, down] as const));
const MIN_SIZE_PX = 2;

/** A point at which the pointer lands on the element, or on a label that stands in for it. */
export function aimAt(element: Element, at?: Point): Aim {
  if (at) return aimAtPlace(element, at);
  if (is(element, "option") && rectsOf(element).length === 0)
    throw new Miss('it is an option: use "select" on its list');
  const standIns = isInput(element, "checkbox", "radio", "file") ? labelsOf(element).filter(isRendered) : [];
  let obstacle: string | undefined;
  for (const candidate of [element, ...standIns]) {
    for (const centre of [false, true]) {
      const found = spotOn(candidate, centre);
      if (typeof found !== "string") return { ...found, element: candidate };
      obstacle ??= found;
    }
  }
  throw new Miss(`${tagOf(element)} cannot be reached: it is ${obstacle}`);
}

/** Why a person would not know to point there, though the pointer would land. */
export async function whyUnnoticed({ element, ...point }: Aim): Promise<string | undefined> {
  // Pages lay these, transparent, over a drawing of them.
  const overlaid = isInput(element, "checkbox", "radio", "file", "range", "color") || is(element, "select");
  if (opacityOf(overlaid ? (element.parentElement ?? element) : element) < MIN_OPACITY) return "transparent";
  if (overlaid || is(element, "html", "body")) return undefined;
  if (textOf(element) !== "") return whyUnseen(element);
  const covers = withSolidPage(() => layersAt(element, point))?.covers ?? [];
  return covers.some((cover) => !lineage(cover).includes(element)) ? whyUnseen(element) : undefined;
}

/** Whether a pointer event on `hit` counts as one on `element`. */
export function lands(hit: Element, element: Element): boolean {
  if (lineage(hit).includes(element) || (controlOf(hit) === element && element !== hit)) return true;
  // The caption of a button or a link often lets the pointer through to it. So does text in a slot, to its host.
  const passesOn =
    hit.matches("button, a, label, summary, [role]") && getComputedStyle(element).pointerEvents === "none";
  const slotted = hit.shadowRoot !== null && [...hit.childNodes].some((node) => isText(node) && node.assignedSlot);
  return (passesOn || slotted) && lineage(element).includes(hit);
}

/** Scrolls to a place in the element, which must be within it, and gives its point in the window. */
export function showPlace(element: Element, at: Point, centre = false): Point {
  const { width, height } = rectOf(element);
  if (at.x < 0 || at.y < 0 || at.x >= width || at.y >= height) {
    const size = `${Math.round(width)} by ${Math.round(height)} px`;
    throw new Miss(`the place ${at.x}, ${at.y} is outside ${tagOf(element)}, which is ${size}`);
  }
  return scrollToPlace(element, at, centre);
}

export function scrollToPlace(element: Element, at: Point, centre = false): Point {
  const place = (): DOMRect => {
    const { left, top } = rectOf(element);
    return new DOMRect(left + element.clientLeft + at.x, top + element.clientTop + at.y, 2, 2);
  };
  bringIntoView(element, element, centre, place);
  return pointIn(place(), 0, 0);
}

function aimAtPlace(element: Element, at: Point): Aim {
  let hit: Element | undefined;
  for (const centre of [false, true]) {
    const point = showPlace(element, at, centre);
    hit = hitAt(point, document);
    if (hit && lands(hit, element)) return { ...point, element };
  }
  const why =
    hit && !lineage(element).includes(hit) ? `covered by ${tagOf(hit)}` : "cut off, or takes no pointer events";
  throw new Miss(`${tagOf(element)} cannot be reached at ${at.x}, ${at.y}: it is ${why}`);
}

function spotOn(element: Element, centre: boolean): Point | string {
  const holder = boxOf(element);
  const node = holder === element ? element : (childrenOf(element).find((child) => rectsOf(child as Text)[0]) as Text);
  if (!node || rectsOf(node).length === 0) return "without any size";
  bringIntoView(node, holder, centre);
  const opening = openingFor(node, holder);
  const rects = rectsOf(node).map((rect) => intersect(rect, opening));
  let obstacle: string | undefined;
  for (const rect of rects.filter(({ width, height }) => Math.min(width, height) >= MIN_SIZE_PX)) {
    for (const [across, down] of SPOTS) {
      const point = pointIn(rect, across, down);
      const hit = hitAt(point, document);
      if (hit && lands(hit, holder)) return point;
      obstacle ??= hit && !lineage(element).includes(hit) ? `covered by ${tagOf(hit)}` : "not taking pointer events";
    }
  }
  return obstacle ?? "off screen, cut off or tiny";
}

export function hitAt(point: Point, root: Document | ShadowRoot): Element | undefined {
  const { x, y } = toLocal(point, "host" in root ? root.host : root.documentElement);
  const hit = root.elementFromPoint(x, y) ?? undefined;
  const inner = hit?.shadowRoot ?? (hit && is(hit, "iframe") ? hit.contentDocument : undefined);
  return (inner && inner !== root && hit?.getRootNode() === root && hitAt(point, inner)) || hit;
}
