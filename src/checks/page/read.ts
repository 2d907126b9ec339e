// The page's half of the expectations.

import { holds, type ValueComparison } from "../compare.ts";
import type { BoxName } from "../steps.ts";
import type { Target } from "../target.ts";
import { capture } from "./capture.ts";
import { findAll, findOne, matcherFor, summaryOf } from "./find.ts";
import { encloses, openingFor, type Point, rectOf } from "./geometry.ts";
import { parseColor } from "./layers.ts";
import { hitAt, showPlace } from "./reach.ts";
import { readSeen, type VisibleText, whyUnseen } from "./sight.ts";
import { readingsOf, runsOf, textOf } from "./text.ts";
import { controlOf, frameOf, is, isEnabled, isInput, lineage, Miss, styleOf, tagOf } from "./tree.ts";

/** Of 255: what rounding and blending may do to a channel. */
const COLOR_TOLERANCE = 4;

export async function assertVisible(target: Target): Promise<void> {
  const element = findOne(target);
  const why = await whyHidden(element, target);
  if (why) throw new Miss(`${tagOf(element)} is there, but a person cannot see it: ${why}`);
}

export async function assertHidden(target: Target): Promise<void> {
  for (const element of findAll(target)) {
    if (!(await whyHidden(element, target))) throw new Miss(`a person can see ${summaryOf(element)}`);
  }
}

export function count(target: Target): { count: number; listed: string[] } {
  const found = findAll(target);
  return { count: found.length, listed: found.slice(0, 6).map(summaryOf) };
}

export async function text(target: Target, comparison: ValueComparison): Promise<VisibleText> {
  const element = findOne(target);
  const field = is(element, "input", "textarea", "select");
  const reading = field ? { readings: shownIn(element) } : await readSeen(element, (texts) => holds(comparison, texts));
  // "Does not contain" would hold for anything that cannot be seen at all.
  const vacuous = field || (textOf(element) !== "" && holds(comparison, [""]));
  const why = vacuous ? await whyUnseen(element) : undefined;
  if (why) throw new Miss(`${tagOf(element)} is there, but a person cannot see it: it is ${why}`);
  return reading;
}

export function value(target: Target): string[] {
  const field = controlOf(findOne(target));
  if (is(field, "select")) return [field.value, ...shownIn(field)];
  if (is(field, "input", "textarea", "output", "progress", "meter")) return [String(field.value)];
  if (field.matches(":read-write")) return readingsOf(runsOf(field));
  const stated = field.ariaValueNow ?? field.ariaValueText;
  if (stated === null) throw new Miss(`${tagOf(field)} is not a field, so it has no value: expect its "text"`);
  return [stated];
}

export function state(target: Target, name: "focused" | "checked" | "enabled"): { is: boolean; detail?: string } {
  const element = controlOf(findOne(target));
  if (name === "enabled") return { is: isEnabled(element) };
  if (name === "focused") return { is: hasFocus(element), detail: `the focus is on ${tagOf(focused(document))}` };
  if (isInput(element, "checkbox", "radio") || is(element, "option")) return { is: element.matches(":checked") };
  const stated = element.ariaChecked ?? element.ariaPressed ?? element.ariaSelected;
  if (stated === null) throw new Miss(`${tagOf(element)} is not something that can be checked`);
  return { is: stated === "true" };
}

/** A link in the head is never rendered, yet has attributes worth reading. */
export function attribute(target: Target, name: string): string[] {
  const found = findOne(target, (element) => element.closest("head") !== null).getAttribute(name);
  return found === null ? [] : [found];
}

/** A computed style. A colour also reads as `expected` if that is the same colour in another notation. */
export function style(target: Target, name: string, expected: unknown): string[] {
  const property = name.startsWith("--") ? name : name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  if (!CSS.supports(property, "inherit")) throw new Error(`"${name}" is not a CSS property`);
  const found = styleOf(findOne(target)).getPropertyValue(property);
  if (typeof expected !== "string" || ![found, expected].every(isColor)) return [found];
  const [a, b] = [parseColor(found), parseColor(expected)];
  const same = a.every((channel, index) => Math.abs(channel - (b[index] ?? 0)) <= (index < 3 ? 1 : 0.01));
  return same ? [found, expected] : [found];
}

/** The colour on the screen at a place in the target. It also reads as `expected` if no channel is further off. */
export async function pixel(
  target: Target,
  { at, equals, tolerance = COLOR_TOLERANCE }: { at?: Point; equals?: string; tolerance?: number },
): Promise<string[]> {
  if (equals !== undefined && !isColor(equals)) throw new Error(`"${equals}" is not a colour`);
  const element = findOne(target);
  const { width, height } = rectOf(element);
  const place = at ?? { x: width / 2 - element.clientLeft, y: height / 2 - element.clientTop };
  const { x, y } = showPlace(element, place, isUnderBar(element, showPlace(element, place)));
  const point = { x: Math.round(x), y: Math.round(y) };
  if (!encloses(openingFor(element, element), point))
    throw new Miss(`${tagOf(element)} is cut off or off screen there`);
  const found = [...(await capture({ ...point, width: 1, height: 1 })).slice(0, 3)];
  const reading = `rgb(${found.join(", ")})`;
  if (equals === undefined) return [reading];
  const wanted = parseColor(equals);
  if (wanted[3] < 1) throw new Error(`"${equals}" is transparent, and a pixel on the screen never is`);
  return found.every((channel, index) => Math.abs(channel - (wanted[index] ?? 0)) <= tolerance)
    ? [reading, equals]
    : [reading];
}

export function box(target: Target, name: BoxName): string[] {
  const element = findOne(target);
  const rect = rectOf(element);
  const pane = is(element, "html") || (is(element, "body") && styleOf(element).overflow === "visible");
  const scroller = (pane && element.ownerDocument.scrollingElement) || element;
  const { scrollTop, scrollLeft, scrollWidth, scrollHeight, clientWidth, clientHeight } = scroller;
  const measures: Record<BoxName, number> = {
    ...rect.toJSON(),
    center_x: rect.left + rect.width / 2,
    center_y: rect.top + rect.height / 2,
    scroll_top: scrollTop,
    scroll_left: scrollLeft,
    scroll_width: scrollWidth,
    scroll_height: scrollHeight,
    overflow_x: scrollWidth - clientWidth,
    overflow_y: scrollHeight - clientHeight,
  };
  return [String(Math.round(measures[name]))];
}

export function url(): string[] {
  const path = location.href.slice(location.origin.length);
  return [
    path,
    location.href,
    path.replace(/(%[0-9A-F]{2})+/gi, (code) => new URLSearchParams(`=${code}`).get("") ?? code),
  ];
}

export function title(): string[] {
  return [document.title];
}

export async function clipboard(): Promise<string[]> {
  return [await navigator.clipboard.readText()];
}

export function clearClipboard(): Promise<void> {
  return navigator.clipboard.writeText("");
}

/** For a `text` target, the very words have to show. */
async function whyHidden(element: Element, target: Target): Promise<string | undefined> {
  if (target.text === undefined) return whyUnseen(element).then((why) => why && `it is ${why}`);
  const matches = matcherFor(target.text, target.exact);
  const { readings, unseen } = await readSeen(element, matches);
  return matches(readings) ? undefined : (unseen ?? "its text changed");
}

/** A person would scroll it out from under a bar that stays in place. */
function isUnderBar(element: Element, point: Point): boolean {
  const above = lineage(hitAt(point, document) ?? element).filter((next) => !lineage(element).includes(next));
  return above.some((next) => /fixed|sticky/.test(styleOf(next).position));
}

function shownIn(field: HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement): string[] {
  return is(field, "select") ? [...field.selectedOptions].map((option) => option.label) : [field.value];
}

function hasFocus(element: Element): boolean {
  const frame = frameOf(element);
  return (element.getRootNode() as Document).activeElement === element && (!frame || hasFocus(frame));
}

function focused(root: Document | ShadowRoot): Element {
  const active = root.activeElement ?? document.documentElement;
  return active.shadowRoot?.activeElement ? focused(active.shadowRoot) : active;
}

function isColor(css: string): boolean {
  return CSS.supports("color", css) && !/^(inherit|initial|unset|revert|currentcolor|var\()/i.test(css);
}
