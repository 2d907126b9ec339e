// The last word on whether a thing can be seen: does the picture change when it is taken away?
import { type Clip, capture } from "./capture.ts";
import { rectsOf } from "./geometry.ts";
import type { Subject } from "./proof.ts";
import { everyElement, lineage, Miss, type Styled, styleOf } from "./tree.ts";

/** Of 255. #eee on white falls short, and #e6e6e6 does not. */
const LEGIBLE = 18;
/** A pale panel on a white page is still a panel. */
const NOTICEABLE = 3;
const MIN_PIXELS = 4;

const WITHOUT_TEXT = {
  "-webkit-text-fill-color": "#0000",
  "-webkit-text-stroke-color": "#0000",
  "text-shadow": "none",
};
const WITHOUT_SHAPE = { fill: "none", stroke: "none" };
const WITHOUT_BACKGROUND = { "background-image": "none", "background-color": "#0000" };

export async function showsInPixels(subject: Subject, rects: DOMRect[]): Promise<boolean> {
  const clip = boundsOf(rects);
  const place = (): string => JSON.stringify(rectsOf(subject.node)[0]);
  const resumeAnimations = pauseAnimations();
  try {
    const start = place();
    const before = await capture(clip);
    const restore = conceal(subject);
    const without = await capture(clip).finally(restore);
    const judge = (after: Uint8ClampedArray): boolean => {
      const ink = inkOf(before, without, after);
      if (subject.node !== subject.parent) return isLegible(ink, clip, rects);
      return ink.filter((amount) => amount >= NOTICEABLE).length >= MIN_PIXELS;
    };
    // A third picture tells the subject from a video or a canvas that changes anyway.
    if (judge(before) && (judge(await capture(clip)) || place() !== start)) return true;
    if (!subject.parent.isConnected || place() !== start)
      throw new Miss("the page kept changing while lha looked at it");
    return false;
  } finally {
    resumeAnimations();
  }
}

/** For each pixel, how much the subject adds to it, less what changed by itself. */
function inkOf(before: Uint8ClampedArray, without: Uint8ClampedArray, after: Uint8ClampedArray): Uint8ClampedArray {
  const change = (other: Uint8ClampedArray, at: number): number => {
    const channel = (offset: number): number => Math.abs((before[at + offset] ?? 0) - (other[at + offset] ?? 0));
    return Math.max(channel(0), channel(1), channel(2));
  };
  return new Uint8ClampedArray(before.length / 4).map((_, pixel) =>
    change(after, pixel * 4) > NOTICEABLE ? 0 : change(without, pixel * 4),
  );
}

/** Whether most of the text, taken a letter's width at a time, has ink with sharp edges. Blurred text has none. */
function isLegible(ink: Uint8ClampedArray, clip: Clip, rects: DOMRect[]): boolean {
  const cells = rects.flatMap((rect) => {
    const count = Math.max(1, Math.round(rect.width / rect.height));
    const width = rect.width / count;
    return Array.from({ length: count }, (_, index) => new DOMRect(rect.x + index * width, rect.y, width, rect.height));
  });
  const inked = cells.filter((cell) => {
    for (let y = Math.floor(cell.top) - clip.y; y < cell.bottom - clip.y; y++) {
      for (let x = Math.floor(cell.left) - clip.x; x < cell.right - clip.x; x++) {
        const at = y * clip.width + x;
        const beside = [x > 0 ? at - 1 : at, at - clip.width].map((other) => ink[other] ?? ink[at] ?? 0);
        if ((ink[at] ?? 0) >= LEGIBLE && (ink[at] ?? 0) - Math.min(...beside) >= LEGIBLE * 0.75) return true;
      }
    }
    return false;
  });
  return inked.length * 2 > cells.length;
}

function conceal({ node, parent }: Subject): () => void {
  if (node === parent) return override(parent, { opacity: "0" });
  const gradients = lineage(parent).filter((element) => styleOf(element).backgroundClip.includes("text"));
  const undo = [
    override(parent, { ...WITHOUT_TEXT, ...(parent.matches("svg *") ? WITHOUT_SHAPE : {}) }),
    ...gradients.map((element) => override(element, WITHOUT_BACKGROUND)),
  ];
  return () => {
    for (const restore of undo.reverse()) restore();
  };
}

/** Sets styles at once, with no transition either way, and gives the means to put the old ones back. */
function override(element: Element, styles: Record<string, string>): () => void {
  const { style } = element as Styled;
  const hadStyle = element.hasAttribute("style");
  const changes = Object.entries({ ...styles, "transition-duration": "0s", "transition-delay": "0s" });
  const old = changes.map(([name]) => [name, style.getPropertyValue(name), style.getPropertyPriority(name)] as const);
  const original = style.cssText;
  for (const [name, value] of changes) style.setProperty(name, value, "important");
  const changed = style.cssText;
  return () => {
    const untouched = style.cssText === changed;
    for (const [name, value, priority] of old) {
      style.setProperty(name, value, priority);
      element.getBoundingClientRect();
    }
    // A shorthand that holds a var() cannot be put back one property at a time.
    if (untouched) style.cssText = original;
    if (!hadStyle && element.getAttribute("style") === "") element.removeAttribute("style");
  };
}

function pauseAnimations(): () => void {
  const roots = new Set(everyElement().map((element) => element.getRootNode() as Document | ShadowRoot));
  const running = [...roots].flatMap((root) => root.getAnimations()).filter(({ playState }) => playState === "running");
  for (const animation of running) animation.pause();
  return () => {
    for (const animation of running) if (animation.playState === "paused") animation.play();
  };
}

function boundsOf(rects: DOMRect[]): Clip {
  const x = Math.floor(Math.min(...rects.map((rect) => rect.left)));
  const y = Math.floor(Math.min(...rects.map((rect) => rect.top)));
  const width = Math.ceil(Math.max(...rects.map((rect) => rect.right))) - x;
  return { x, y, width, height: Math.ceil(Math.max(...rects.map((rect) => rect.bottom))) - y };
}
