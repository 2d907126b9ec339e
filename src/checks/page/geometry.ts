// Every rectangle and point here is in the coordinates of the top window.
import { frameOf, lineage, parentOf, styleOf } from "./tree.ts";

export interface Point {
  x: number;
  y: number;
}

/** Something that cuts off its content, and that a person may be able to scroll. */
interface Pane {
  scroller: Element;
  area(): DOMRect;
  x: string;
  y: string;
}

const FAR = 1e7;

export function rectOf(element: Element): DOMRect {
  return toTop(element.getBoundingClientRect(), element);
}

/** The boxes of an element, or the lines of a text. */
export function rectsOf(node: Element | Text): DOMRect[] {
  const range = new Range();
  range.selectNodeContents(node);
  const rects = "getClientRects" in node ? node.getClientRects() : range.getClientRects();
  return [...rects].filter((rect) => rect.width > 0 && rect.height > 0).map((rect) => toTop(rect, node));
}

/** A point of the top window, as the document of `node` knows it. */
export function toLocal({ x, y }: Point, node: Node): Point {
  const unit = toTop(new DOMRect(0, 0, 1, 1), node);
  return { x: (x - unit.x) / unit.width, y: (y - unit.y) / unit.height };
}

export function intersect(a: DOMRect, b: DOMRect): DOMRect {
  const [left, top] = [Math.max(a.left, b.left), Math.max(a.top, b.top)];
  const [width, height] = [Math.min(a.right, b.right) - left, Math.min(a.bottom, b.bottom) - top];
  return new DOMRect(left, top, Math.max(0, width), Math.max(0, height));
}

export function encloses(rect: DOMRect, { x, y }: Point): boolean {
  return x >= rect.left && x < rect.right && y >= rect.top && y < rect.bottom;
}

export function pointIn(rect: DOMRect, across = 0.5, down = 0.5): Point {
  return { x: rect.left + rect.width * across, y: rect.top + rect.height * down };
}

/** The part of the window in which `node`, held by `holder`, can show just now. */
export function openingFor(node: Element | Text, holder: Element): DOMRect {
  return panesOf(holder, node !== holder).reduce(
    (opening, { area, x, y }) => {
      const { left, top, width, height } = area();
      const [freeX, freeY] = [x === "visible", y === "visible"];
      const cut = new DOMRect(
        freeX ? -FAR : left,
        freeY ? -FAR : top,
        freeX ? 2 * FAR : width,
        freeY ? 2 * FAR : height,
      );
      return intersect(opening, cut);
    },
    new DOMRect(0, 0, innerWidth, innerHeight),
  );
}

/**
 * Scrolls `node` into view as far as a person could: unlike scrollIntoView, it leaves `overflow: hidden` alone.
 * `centre` moves it to the middle even if it is in view, and so from under a sticky bar. `part` is what must show.
 */
export function bringIntoView(
  node: Element | Text,
  holder: Element,
  centre = false,
  part = (): DOMRect | undefined => rectsOf(node)[0],
): void {
  let rect = part();
  for (const pane of panesOf(holder, node !== holder)) {
    if (!rect) return;
    const area = pane.area();
    const left = scrolls(pane.x) ? distance(rect.left, rect.width, area.left, area.width, centre) : 0;
    const top = scrolls(pane.y) ? distance(rect.top, rect.height, area.top, area.height, centre) : 0;
    if (left !== 0 || top !== 0) pane.scroller.scrollBy({ left, top, behavior: "instant" });
    const moved = part();
    const shown = moved && intersect(moved, area);
    rect = shown?.width && shown.height ? shown : moved;
  }
}

/** The nearest thing that a wheel over `element` would scroll. */
export function scrollerOf(element: Element, axis: "x" | "y"): Element | undefined {
  const inner = (element as HTMLIFrameElement).contentDocument?.body ?? element;
  return panesOf(inner, true).find(({ scroller, ...overflow }) => {
    const room =
      axis === "y" ? scroller.scrollHeight - scroller.clientHeight : scroller.scrollWidth - scroller.clientWidth;
    return scrolls(overflow[axis]) && room > 0;
  })?.scroller;
}

function scrolls(overflow: string): boolean {
  return overflow === "auto" || overflow === "scroll";
}

function distance(start: number, size: number, areaStart: number, areaSize: number, centre: boolean): number {
  const shown = Math.min(start + size, areaStart + areaSize) - Math.max(start, areaStart);
  if (!centre && shown >= Math.min(size, areaSize / 2) - 1) return 0;
  return size > areaSize ? start - areaStart : start + size / 2 - (areaStart + areaSize / 2);
}

/** Innermost first. A positioned element escapes the panes between it and its containing block. */
function panesOf(element: Element, itselfToo: boolean): Pane[] {
  const panes: Pane[] = [];
  let position = "static";
  for (const next of lineage(element)) {
    const style = styleOf(next);
    const { documentElement, body } = next.ownerDocument;
    if (next === documentElement) {
      panes.push(viewportOf(next.ownerDocument, position === "fixed" || position === "top"));
      position = "static";
    } else if (style.display !== "contents" && holdsPositioned(style, position)) {
      const lent = next === body && styleOf(documentElement).overflow === "visible";
      const cuts = style.overflow !== "visible" && style.display !== "inline" && !lent && !isFrame(next, element);
      if (cuts && (itselfToo || next !== element)) {
        panes.push({ scroller: next, area: () => rectOf(next), x: style.overflowX, y: style.overflowY });
      }
      position = next.matches(":modal, :popover-open") && style.position === "fixed" ? "top" : style.position;
    }
  }
  return panes;
}

function isFrame(candidate: Element, inner: Element): boolean {
  return candidate.localName === "iframe" && candidate.ownerDocument !== inner.ownerDocument;
}

function holdsPositioned(style: CSSStyleDeclaration, position: string): boolean {
  if (position === "top") return false;
  if (position !== "fixed" && (position !== "absolute" || style.position !== "static")) return true;
  const effects = [
    style.transform,
    style.translate,
    style.scale,
    style.filter,
    style.backdropFilter,
    style.perspective,
  ];
  return effects.some((effect) => effect !== "none") || /paint|layout|strict|content/.test(style.contain);
}

/** The window takes its overflow from the root, or else from the body. */
function viewportOf({ documentElement, body, scrollingElement, defaultView }: Document, fixed: boolean): Pane {
  const style = styleOf(styleOf(documentElement).overflow === "visible" && body ? body : documentElement);
  const used = (overflow: string): string => (fixed ? "hidden" : overflow.replace("visible", "auto"));
  return {
    scroller: scrollingElement ?? documentElement,
    area: () => toTop(new DOMRect(0, 0, defaultView?.innerWidth, defaultView?.innerHeight), documentElement),
    x: used(style.overflowX),
    y: used(style.overflowY),
  };
}

function toTop(rect: DOMRect, node: Node): DOMRect {
  const frame = frameOf(node) as HTMLElement | undefined;
  return frame && parentOf(frame) ? fromFrame(rect, frame) : rect;
}

/** Where a rectangle of a frame's own window lies. */
export function fromFrame(rect: DOMRect, frame: HTMLElement): DOMRect {
  const outer = rectOf(frame);
  const scale = outer.width / frame.offsetWidth || 1;
  const { paddingLeft, paddingTop } = styleOf(frame);
  const left = outer.left + (frame.clientLeft + Number.parseFloat(paddingLeft) + rect.left) * scale;
  const top = outer.top + (frame.clientTop + Number.parseFloat(paddingTop) + rect.top) * scale;
  return new DOMRect(left, top, rect.width * scale, rect.height * scale);
}
