// Settles from styles and hit testing whether a thing can be seen. What stays in doubt goes to pixels.ts.

import { bringIntoView, intersect, openingFor, pointIn, rectsOf } from "./geometry.ts";
import { backdropOf, hasEffects, type Layers, layersAt, leastContrast, parseColor, withSolidPage } from "./layers.ts";
import { boxOf, is, lineage, styleOf, tagOf } from "./tree.ts";

/** A text node with the element that styles it, or an element by itself. */
export interface Subject {
  node: Element | Text;
  parent: Element;
}

/** `why` ends the sentence "it is…": as a fact if unseen, and as the likely cause if in doubt. */
export type Visibility =
  { is: "seen" } | { is: "unseen"; why: string } | { is: "doubtful"; why: string; rects: DOMRect[] };

export const TOO_SMALL = "too small to read";
export const MIN_OPACITY = 0.05;

/** Of 255. Well above what pixels.ts asks for, since this is an estimate. */
const CLEAR_CONTRAST = 30;
const MIN_LINE_PX = 6;
const MIN_BOX_PX = 3;
const SLIVER_PX = 12;
const LINES_SAMPLED = 4;
const LOST = "lost against its background, or masked";

/** Scrolls to the subject if need be. */
export function prove(subject: Subject): Visibility {
  return withSolidPage(() => {
    const holder = boxOf(subject.parent);
    bringIntoView(subject.node, holder);
    const visibility = proveInPlace(subject, holder);
    if (visibility.is !== "doubtful" || !visibility.why.startsWith("covered")) return visibility;
    bringIntoView(subject.node, holder, true);
    return proveInPlace(subject, holder);
  });
}

export function opacityOf(element: Element): number {
  return lineage(element).reduce((product, next) => product * Number(styleOf(next).opacity), 1);
}

function proveInPlace(subject: Subject, holder: Element): Visibility {
  const isText = subject.node !== subject.parent;
  const opacity = opacityOf(holder);
  if (opacity < MIN_OPACITY) return { is: "unseen", why: "transparent" };
  const all = rectsOf(subject.node);
  if (all.length === 0) return { is: "unseen", why: "without any size" };
  if (isText ? isTiny(all, subject.parent) : all.every((rect) => Math.max(rect.width, rect.height) < MIN_BOX_PX)) {
    return { is: "unseen", why: TOO_SMALL };
  }

  const opening = openingFor(subject.node, holder);
  const rects = all.filter((rect) => showsEnough(rect, opening, isText)).map((rect) => intersect(rect, opening));
  if (rects.length === 0) {
    const inWindow = all.some((rect) => showsEnough(rect, new DOMRect(0, 0, innerWidth, innerHeight), isText));
    return { is: "unseen", why: inWindow ? "cut off by an ancestor's overflow" : "off screen, beyond any scrolling" };
  }

  const sampled = rects.slice(0, LINES_SAMPLED);
  const points = sampled.flatMap((rect) => [0.15, 0.5, 0.85].map((across) => pointIn(rect, across)));
  const layers = points.map((point) => layersAt(holder, point));
  const cover = layers.flatMap((at) => at?.covers ?? []).find((next) => isText || !lineage(next).includes(holder));
  if (cover) return { is: "doubtful", why: `covered by ${tagOf(cover)}`, rects: sampled };

  const line = lineage(holder);
  const plain = !line.some((next) => hasEffects(styleOf(next)));
  const clear = (at?: Layers): boolean =>
    at !== undefined &&
    (isText ? contrastOf(subject.parent, at, line) * opacity >= CLEAR_CONTRAST : isControl(holder, opacity));
  if (plain && layers.every(clear)) {
    // From inside a frame of another origin, only pixels tell what the page around it does to it.
    return window === top
      ? { is: "seen" }
      : { is: "doubtful", why: "hidden by the page around its frame", rects: sampled };
  }
  return { is: "doubtful", why: isText ? LOST : "drawing nothing that shows", rects: sampled };
}

function isTiny(lines: DOMRect[], parent: Element): boolean {
  const small = Number.parseFloat(styleOf(parent).fontSize) < MIN_LINE_PX - 1 && !parent.matches("svg *");
  return small || lines.every((rect) => rect.height < MIN_LINE_PX || rect.width < 1);
}

/** A line that ends in an ellipsis shows enough; a sliver of one does not. */
function showsEnough(rect: DOMRect, opening: DOMRect, isText: boolean): boolean {
  const { width, height } = intersect(rect, opening);
  if (!isText) return width >= Math.min(rect.width / 2, SLIVER_PX) && height >= Math.min(rect.height / 2, SLIVER_PX);
  return width >= Math.min(rect.width / 2, rect.height * 2) && height >= Math.min(rect.height / 2, 40);
}

/** The least contrast that the text can have at a point; 0 if styles cannot tell. */
function contrastOf(parent: Element, { beneath, point }: Layers, line: Element[]): number {
  // SVG has its own way to paint.
  if (parent.matches("svg *")) return 0;
  return leastContrast(parseColor(styleOf(parent).webkitTextFillColor), backdropOf(beneath, point, line));
}

/** An empty field without a border is still there for a person, who sees its caret. */
function isControl(element: Element, opacity: number): boolean {
  return (
    opacity > 0.3 && (is(element, "input", "select", "textarea") || element.matches("[contenteditable]:read-write"))
  );
}
