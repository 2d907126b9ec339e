// The page's half of the actions. The mouse and the keyboard themselves are the browser's, driven from outside.

import type { Do } from "../schema.ts";
import type { Target } from "../steps.ts";
import { fromBase64 } from "./capture.ts";
import { findOne, matcherFor } from "./find.ts";
import {
  bringIntoView,
  intersect,
  openingFor,
  type Point,
  pointIn,
  rectOf,
  rectsOf,
  scrollerOf,
  toLocal,
} from "./geometry.ts";
import { layersAt, withSolidPage } from "./layers.ts";
import { MIN_OPACITY, opacityOf } from "./proof.ts";
import { whyUnseen } from "./sight.ts";
import { textOf } from "./text.ts";
import {
  boxOf,
  childrenOf,
  controlOf,
  is,
  isEnabled,
  isInput,
  isRendered,
  isText,
  labelsOf,
  lineage,
  Miss,
  quoted,
  type Styled,
  tagOf,
} from "./tree.ts";

interface Aim extends Point {
  element: Element;
}

const PRESS_EVENTS = [
  "pointerdown",
  "mousedown",
  "pointerup",
  "mouseup",
  "click",
  "dblclick",
  "auxclick",
  "contextmenu",
];
const PICKED = ["color", "date", "datetime-local", "month", "range", "time", "week"];
const SPOTS = [0.5, 0.25, 0.75, 0.05, 0.95].flatMap((down, _, all) => all.map((across) => [across, down] as const));
const MIN_SIZE_PX = 2;

let fileInput: Element | undefined;
let guard: { missed?: boolean; stop: AbortController } | undefined;

/** Where to point. With a `problem`, the pointer should go there all the same, as that may reveal the element. */
export async function aim(target: Target, purpose: "click" | "hover"): Promise<Point & { problem?: string }> {
  const element = findOne(target);
  const spot = aimAt(element);
  const why = await whyUnnoticed(spot);
  if (why) return { x: spot.x, y: spot.y, problem: `${tagOf(element)} cannot be seen: it is ${why}` };
  if (purpose === "click") assertEnabled(element);
  // Looking may have scrolled.
  const { x, y, element: aimed } = aimAt(element);
  if (purpose === "click") watchPress(aimed);
  return { x, y };
}

/** Whether the press since `aim` went astray. If so, the page never got it. */
export async function pressMissed(): Promise<boolean> {
  guard?.stop.abort();
  await nextTask();
  return guard?.missed ?? false;
}

/** Where to let go of a dragged thing. A drop zone need not show, and the dragged thing may lie over it. */
export function dropPoint(target: Target): Point {
  const { x, y } = aimAt(findOne(target));
  return { x, y };
}

/** With no target, the focus stays where it is. */
export async function focus(target: Target | undefined): Promise<void> {
  if (!target) return;
  const element = controlOf((await reach(target)).element);
  const focusable = element.closest<HTMLElement>(
    "a, button, input, select, textarea, summary, [tabindex], [contenteditable]",
  );
  if (is(element, "html", "body")) (document.activeElement as Styled | null)?.blur();
  else (focusable ?? (element as Styled)).focus();
}

/** Selects a field's content, to be typed over. A field that is not typed into, such as a date, is set here. */
export async function startFill(target: Target, value: string): Promise<"type" | "done"> {
  const field = controlOf((await reach(target)).element) as Styled;
  if (is(field, "input") && PICKED.includes(field.type) && !field.readOnly) {
    field.focus();
    field.value = value;
    if (field.value !== value.toLowerCase() && field.value !== value)
      throw new Miss(`it does not take ${quoted(value)}`);
    announceChange(field);
    return "done";
  }
  if (!field.matches(":read-write")) {
    throw new Miss(
      `${tagOf(field)} ${is(field, "select") ? 'is a list: use "select"' : "is not a field that takes text"}`,
    );
  }
  field.focus();
  if (is(field, "input", "textarea")) field.select();
  else field.ownerDocument.getSelection()?.selectAllChildren(field);
  return "type";
}

/** Chooses in a native list by label or value. Any other kind is for the mouse. */
export async function select(target: Target, values: string[]): Promise<"done" | "custom"> {
  const list = controlOf((await reach(target)).element);
  if (!is(list, "select")) return "custom";
  const options = [...list.options];
  const chosen = values.map((value) => {
    const option =
      options.find((next) => next.value === value) ?? options.find((next) => matcherFor(value)([next.label]));
    if (!option) throw new Miss(`it has no such option, only ${options.map((next) => quoted(next.label)).join(", ")}`);
    assertEnabled(option);
    return option;
  });
  list.focus();
  for (const option of options) option.selected = chosen.includes(option);
  announceChange(list);
  return "done";
}

export async function scroll({ target, to }: Pick<Do<"scroll">, "target" | "to">): Promise<void> {
  const element = target ? findOne(target) : document.body;
  if (to === undefined || typeof to === "object") {
    const goal = to ? findOne(to) : element;
    bringIntoView(goal, goal, true);
  } else {
    const sideways = to === "left" || to === "right";
    const offset = typeof to === "number" ? to : to === "top" || to === "left" ? -1e9 : 1e9;
    const scroller = scrollerOf(element, sideways ? "x" : "y");
    if (!scroller && target) throw new Miss(`there is nothing to scroll in or around ${tagOf(element)}`);
    scroller?.scrollTo({ [sideways ? "left" : "top"]: offset, behavior: "instant" });
  }
  await nextFrame();
}

/** Whether the target is a file input or its label. Pages hide the input itself behind a label or a button. */
export function chooseFileInput(target: Target): boolean {
  const element = findOne(target, (hidden) => isInput(hidden, "file"));
  fileInput = controlOf(element);
  if (!isInput(fileInput, "file")) return false;
  assertEnabled(fileInput);
  const handle = [element, ...labelsOf(fileInput)].find((next) => isRendered(next) && rectOf(next).width > 2);
  if (handle) aimAt(handle);
  return true;
}

export function chosenFileInput(): Element | undefined {
  return fileInput;
}

export async function pasteFile(target: Target, file: { name: string; type: string; base64: string }): Promise<void> {
  const { element } = await reach(target);
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([fromBase64(file.base64)], file.name, { type: file.type }));
  (element as Styled).focus();
  element.dispatchEvent(
    new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true, composed: true }),
  );
}

/** Waits, for a second at most, until what is sliding or fading has come to rest. */
export async function restAnimations(): Promise<void> {
  const finite = document.getAnimations().filter(({ effect }) => Number.isFinite(effect?.getComputedTiming().endTime));
  const limit = new Promise((resolve) => setTimeout(resolve, 1000));
  await Promise.race([Promise.allSettled(finite.map((animation) => animation.finished)), limit]);
}

/** Lets the tasks that an action queued run, so that their exceptions are laid at its door. */
export function nextTask(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve));
}

export function nextFrame(): Promise<void> {
  return new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}

async function reach(target: Target): Promise<Aim> {
  const element = findOne(target);
  const spot = aimAt(element);
  const why = await whyUnnoticed(spot);
  if (why) throw new Miss(`${tagOf(element)} cannot be seen: it is ${why}`);
  assertEnabled(element);
  return spot;
}

function assertEnabled(element: Element): void {
  if (!isEnabled(element)) throw new Miss(`${tagOf(element)} is disabled`);
}

/** The page may shift between aiming and pressing. A press that lands elsewhere is swallowed, to be tried again. */
function watchPress(element: Element): void {
  guard?.stop.abort();
  const watch: NonNullable<typeof guard> = { stop: new AbortController() };
  guard = watch;
  const check = (event: Event): void => {
    if (!event.isTrusted) return;
    watch.missed ??= !lands(event.composedPath()[0] as Element, element);
    if (!watch.missed) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  for (const view of new Set([window, element.ownerDocument.defaultView])) {
    for (const type of PRESS_EVENTS) view?.addEventListener(type, check, { capture: true, signal: watch.stop.signal });
  }
}

function announceChange(field: Element): void {
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
}

/** A point at which the pointer lands on the element, or on a label that stands in for it. */
function aimAt(element: Element): Aim {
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
async function whyUnnoticed({ element, ...point }: Aim): Promise<string | undefined> {
  // Pages lay these, transparent, over a drawing of them.
  const overlaid = isInput(element, "checkbox", "radio", "file", "range", "color") || is(element, "select");
  if (opacityOf(overlaid ? (element.parentElement ?? element) : element) < MIN_OPACITY) return "transparent";
  if (overlaid || is(element, "html", "body")) return undefined;
  if (textOf(element) !== "") return whyUnseen(element);
  const covers = withSolidPage(() => layersAt(element, point))?.covers ?? [];
  return covers.some((cover) => !lineage(cover).includes(element)) ? whyUnseen(element) : undefined;
}

/** Whether a pointer event on `hit` counts as one on `element`. */
function lands(hit: Element, element: Element): boolean {
  if (lineage(hit).includes(element) || (controlOf(hit) === element && element !== hit)) return true;
  // The caption of a button or a link often lets the pointer through to it. So does text in a slot, to its host.
  const passesOn =
    hit.matches("button, a, label, summary, [role]") && getComputedStyle(element).pointerEvents === "none";
  const slotted = hit.shadowRoot !== null && [...hit.childNodes].some((node) => isText(node) && node.assignedSlot);
  return (passesOn || slotted) && lineage(element).includes(hit);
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

function hitAt(point: Point, root: Document | ShadowRoot): Element | undefined {
  const { x, y } = toLocal(point, "host" in root ? root.host : root.documentElement);
  const hit = root.elementFromPoint(x, y) ?? undefined;
  const inner = hit?.shadowRoot ?? (hit && is(hit, "iframe") ? hit.contentDocument : undefined);
  return (inner && inner !== root && hit?.getRootNode() === root && hitAt(point, inner)) || hit;
}
