// The page's half of the actions. The mouse and the keyboard themselves are the browser's, driven from outside.

import type { Do } from "../schema.ts";
import type { Target } from "../target.ts";
import { fromBase64 } from "./capture.ts";
import { findOne, matcherFor } from "./find.ts";
import { bringIntoView, type Point, rectOf, scrollerOf } from "./geometry.ts";
import { type Aim, aimAt, lands, scrollToPlace, whyUnnoticed } from "./reach.ts";
import { controlOf, is, isEnabled, isInput, isRendered, labelsOf, Miss, quoted, type Styled, tagOf } from "./tree.ts";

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

let fileInput: Element | undefined;
let guard: { missed?: boolean; stop: AbortController } | undefined;

/** Where to point. With a `problem`, the pointer should go there all the same, as that may reveal the element. */
export async function aim(
  target: Target,
  purpose: "click" | "hover",
  at?: Point,
): Promise<Point & { problem?: string }> {
  const element = findOne(target);
  const spot = aimAt(element, at);
  const why = await whyUnnoticed(spot);
  if (why) return { x: spot.x, y: spot.y, problem: `${tagOf(element)} cannot be seen: it is ${why}` };
  if (purpose === "click") assertEnabled(element);
  // Looking may have scrolled.
  const { x, y, element: aimed } = aimAt(element, at);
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
export function dropPoint(target: Target, at?: Point): Point {
  const { x, y } = at ? scrollToPlace(findOne(target), at) : aimAt(findOne(target));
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

/** Gives the focus to a field, with the caret at its end. One that has the focus keeps its caret. */
export async function startTyping(target: Target): Promise<void> {
  const field = controlOf((await reach(target)).element);
  if (field.matches(":focus")) return;
  await focus(target);
  if (!field.matches(":focus-within") && !field.closest(":focus:not(body)"))
    throw new Miss(`${tagOf(field)} does not take the focus; "click" it, then "type" with no target`);
  // This works where setSelectionRange does not, as in a field for an email address.
  if (field.matches(":read-write")) field.ownerDocument.getSelection()?.modify("move", "forward", "documentboundary");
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
export function chooseFileInput(target: Target, count: number): boolean {
  const element = findOne(target, (hidden) => isInput(hidden, "file"));
  fileInput = controlOf(element);
  if (!isInput(fileInput, "file")) return false;
  assertEnabled(fileInput);
  if (count > 1 && !fileInput.hasAttribute("multiple")) throw new Miss(`${tagOf(fileInput)} takes only one file`);
  const handle = [element, ...labelsOf(fileInput)].find((next) => isRendered(next) && rectOf(next).width > 2);
  if (handle) aimAt(handle);
  return true;
}

export function chosenFileInput(): Element | undefined {
  return fileInput;
}

export async function pasteFiles(
  target: Target,
  files: { name: string; type: string; base64: string }[],
): Promise<void> {
  const { element } = await reach(target);
  const clipboardData = new DataTransfer();
  for (const { name, type, base64 } of files) clipboardData.items.add(new File([fromBase64(base64)], name, { type }));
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
  return new Promise((resolve) => (mayLackTimers() ? resolve() : setTimeout(resolve)));
}

export function nextFrame(): Promise<void> {
  return new Promise((resolve) => (mayLackTimers() ? resolve() : requestAnimationFrame(() => setTimeout(resolve))));
}

/** A frame may be sandboxed without scripts, or out of sight and never drawn. */
function mayLackTimers(): boolean {
  return window !== top;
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
