// What lies over and under an element, read from the browser's own hit testing.
import { encloses, type Point, rectOf, toLocal } from "./geometry.ts";
import { descendants, everyElement, frameOf, lineage, styleOf } from "./tree.ts";

export interface Layers {
  point: Point;
  /** Whatever paints above the element at this point. */
  covers: Element[];
  /** The element and what lies under it, topmost first. */
  beneath: Element[];
}

/** Red, green and blue from 0 to 255, and alpha from 0 to 1. */
type Color = [number, number, number, number];

/** The least and the most that each channel of a background may be. */
type Span = [low: Color, high: Color];

export const PICTURES = "img, svg, canvas, video, iframe, object, embed, input, select, textarea, progress, meter";

const WIDE_PX = 24;
const ANY_COLOR: Span = [
  [0, 0, 0, 1],
  [255, 255, 255, 1],
];
const DARK_CANVAS: Color = [18, 18, 18, 1];

/** What paints where hit testing cannot find it. */
let survey: { wideShadows: boolean; inert: DOMRect[] } | undefined;

/** Runs `work` while hit testing also finds what has `pointer-events: none`. No frame is drawn meanwhile. */
export function withSolidPage<T>(work: () => T): T {
  if (survey) return work();
  const elements = everyElement();
  const roots = new Set(elements.map((element) => element.getRootNode() as Document | ShadowRoot));
  const undo = [...roots].map(solidify);
  const inert = elements
    .filter((element) => element.hasAttribute("inert"))
    .flatMap((root) => descendants(root, [root]));
  survey = { wideShadows: elements.some(castsWideShadow), inert: inert.filter(paints).map(rectOf) };
  try {
    return work();
  } finally {
    survey = undefined;
    for (const restore of undo) restore();
  }
}

/** The layers at a point, or nothing if hit testing cannot tell. Call it inside `withSolidPage`. */
export function layersAt(element: Element, point: Point): Layers | undefined {
  const { x, y } = toLocal(point, element);
  const root = element.getRootNode() as Document | ShadowRoot;
  const stack = root.elementsFromPoint(x, y);
  const index = stack.indexOf(element);
  if (index < 0 || survey?.wideShadows || survey?.inert.some((rect) => encloses(rect, point))) return undefined;

  const { body, documentElement } = element.ownerDocument;
  const line = lineage(element);
  // The backgrounds of these two fill the window, wherever their boxes end.
  const beneath = [...new Set([...stack.slice(index), body ?? documentElement, documentElement])];
  if (beneath.some((layer) => layer.shadowRoot && !line.some((next) => next === layer))) return undefined;
  const unlisted = line.filter((next) => next.ownerDocument === element.ownerDocument && !beneath.includes(next));
  if (unlisted.some((next) => next.getRootNode() !== root && paints(next))) return undefined;

  const covers = stack.slice(0, index).filter(paints);
  const frame = frameOf(element);
  const outer = frame ? layersAt(frame, point) : { covers: [], beneath: [] };
  return outer && { point, covers: [...covers, ...outer.covers], beneath: [...beneath, ...outer.beneath] };
}

/** What the background may be at a point with these layers. `line` is the text's element and its ancestors. */
export function backdropOf([layer, ...rest]: Element[], point: Point, line: Element[]): Span {
  if (!layer)
    return paintOver(
      [styleOf(document.documentElement).colorScheme === "dark" ? DARK_CANVAS : ANY_COLOR[1]],
      ANY_COLOR,
    );
  const style = styleOf(layer);
  const foreign =
    !line.includes(layer) && (style.opacity !== "1" || hasEffects(style) || layer.matches(`${PICTURES}, svg *`));
  if (foreign || pseudoPaints(layer, point) || hasWideShadow(style) || style.backgroundClip === "text")
    return ANY_COLOR;

  const color = parseColor(style.backgroundColor);
  const base = paintOver([color], color[3] === 1 ? ANY_COLOR : backdropOf(rest, point, line));
  if (style.backgroundImage === "none") return base;
  const stops = style.backgroundSize === "auto" ? gradientStops(style.backgroundImage) : [];
  return stops.length > 0 ? paintOver(stops, base) : ANY_COLOR;
}

/** Effects that change what shows in ways that only pixels tell. */
export function hasEffects(style: CSSStyleDeclaration): boolean {
  const filtered = style.filter !== "none" && !/^drop-shadow\((?:[^()]|\([^()]*\))*\)$/.test(style.filter);
  const cut = style.clipPath !== "none" || style.maskImage !== "none" || style.getPropertyValue("clip") !== "auto";
  return filtered || cut || style.mixBlendMode !== "normal";
}

/** A ::before or ::after that is lifted out of the flow can lie over or under any text. Hit testing does not say which. */
function pseudoPaints(element: Element, point?: Point): boolean {
  return pseudoStyles(element).some((style) => {
    if (!/absolute|fixed/.test(style.position) || !fills(style)) return false;
    const simple =
      style.position === "absolute" && /^(none)+$/.test(style.transform + style.translate + style.scale + style.rotate);
    if (!point || !simple || styleOf(element).position === "static" || element.scrollTop > 0) return true;
    const px = (...names: string[]): number =>
      names.reduce((sum, name) => sum + Number.parseFloat(style.getPropertyValue(name)), 0);
    const { left, top } = rectOf(element);
    const [x, y] = [
      left + element.clientLeft + px("left", "margin-left"),
      top + element.clientTop + px("top", "margin-top"),
    ];
    const width = px("width", "padding-left", "padding-right", "border-left-width", "border-right-width");
    const height = px("height", "padding-top", "padding-bottom", "border-top-width", "border-bottom-width");
    return Number.isNaN(x + y + width + height) || encloses(new DOMRect(x, y, width, height), point);
  });
}

export function pseudoStyles(element: Element): CSSStyleDeclaration[] {
  return [styleOf(element, "::before"), styleOf(element, "::after")].filter(
    ({ content }) => !/^(none|normal)$/.test(content),
  );
}

function paints(element: Element): boolean {
  const style = styleOf(element);
  if (style.opacity === "0") return false;
  return fills(style) || element.matches(`${PICTURES}, svg *`) || element.shadowRoot !== null || pseudoPaints(element);
}

function fills(style: CSSStyleDeclaration): boolean {
  const painted = parseColor(style.backgroundColor)[3] > 0 || style.backgroundImage !== "none";
  return painted || style.backdropFilter !== "none" || hasWideShadow(style) || widest(style.borderWidth) >= WIDE_PX / 3;
}

function castsWideShadow(element: Element): boolean {
  const style = styleOf(element);
  return hasWideShadow(style) || (style.outlineStyle !== "none" && widest(style.outlineWidth) >= WIDE_PX);
}

/** A shadow that spreads far covers things, and hit testing does not know. */
function hasWideShadow({ boxShadow }: CSSStyleDeclaration): boolean {
  return [...boxShadow.matchAll(/px (\S+px)(?:,|$| inset)/g)].some(([, spread = ""]) => widest(spread) >= WIDE_PX);
}

function widest(lengths: string): number {
  return Math.max(...lengths.split(" ").map(Number.parseFloat));
}

function solidify(root: Document | ShadowRoot): () => void {
  const view = (root.ownerDocument ?? root).defaultView ?? window;
  const sheet = new view.CSSStyleSheet();
  sheet.replaceSync("*, ::before, ::after { pointer-events: auto !important }");
  root.adoptedStyleSheets.push(sheet);
  return () => root.adoptedStyleSheets.pop();
}

export function parseColor(css: string): Color {
  const [, red, green, blue, alpha = "1"] = /^rgba?\((\d+), (\d+), (\d+)(?:, ([\d.]+))?\)$/.exec(css) ?? [];
  if (red) return [Number(red), Number(green), Number(blue), Number(alpha)];
  // A canvas knows every other notation, oklch() among them.
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  if (!context) return [0, 0, 0, 0];
  context.fillStyle = css;
  context.fillRect(0, 0, 1, 1);
  const [r = 0, g = 0, b = 0, a = 0] = context.getImageData(0, 0, 1, 1).data;
  return [r, g, b, a / 255];
}

/** What may show where any of `paints`, or a blend of them, lies over `under`. */
function paintOver(paints: Color[], under: Span): Span {
  const results = paints.flatMap((top) =>
    under.map((bottom) => bottom.map((at, index) => at + ((top[index] ?? 0) - at) * top[3])),
  );
  const extreme = (pick: (...values: number[]) => number): Color =>
    [0, 1, 2, 3].map((index) => pick(...results.map((result) => result[index] ?? 0))) as Color;
  return [extreme(Math.min), extreme(Math.max)];
}

/** How much, at the least, `ink` changes some channel of the background. */
export function leastContrast(ink: Color, [low, high]: Span): number {
  const gaps = ([0, 1, 2] as const).map((index) => Math.max(0, low[index] - ink[index], ink[index] - high[index]));
  return Math.max(...gaps) * ink[3];
}

/** The stops of a plain gradient. Any other image has none. */
function gradientStops(image: string): Color[] {
  const plain = /^(linear|radial|conic)-gradient\(/.test(image) && !/url\(|gradient\(.*gradient\(/.test(image);
  return (plain ? (image.match(/(rgba?|oklch|oklab|lch|lab|color)\([^()]*\)/g) ?? []) : []).map(parseColor);
}
