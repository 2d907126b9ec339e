// What Playwright's own matchers do not say: that a person can see a thing, that it stays so, and comparisons that narrow.
import { setTimeout as sleep } from "node:timers/promises";
import { type Locator, test } from "@playwright/test";
import { holds, squeeze, type ValueComparison, valueToSave } from "./compare.ts";

interface Patience {
  timeout?: number;
  /** Once true, it must stay true this long. */
  forMs?: number;
}

/** A thing may read in several ways, as an address does with or without its host. One that agrees is enough. */
export type Reading = () => Promise<string[]> | string[];

/** Matches a whole name or text, whatever its case and spacing. */
export function whole(text: string) {
  return new RegExp(`^\\s*${literally(squeeze(text)).replaceAll(" ", "\\s+")}\\s*$`, "i");
}

export function literally(text: string) {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

/** A body or an output reads with or without the white space around it. */
export function bothWays(text: string) {
  return [text.trim(), text];
}

/** Gives the value that was read, narrowed by `field` or `pick`. */
export async function expectThat(read: Reading, comparison: ValueComparison = {}, patience: Patience = {}) {
  let value = "";
  await until(`expect ${JSON.stringify(comparison)}`, patience, async () => {
    const readings = await read();
    if (!holds(comparison, readings))
      throw new Error(`Expected ${JSON.stringify(comparison)}, but read ${JSON.stringify(readings)}`);
    const agreeing = readings.filter((reading) => holds({ ...comparison, not: false }, [reading]));
    value = valueToSave(comparison, [...agreeing, ...readings]) ?? "";
  });
  return value;
}

/** Stricter than `toBeVisible`: what is covered, transparent, clipped or drawn in its background's colour fails. */
export function expectSeen(target: Locator, patience: Patience = {}) {
  return until(`expect ${target} to be seen`, patience, async () => {
    const count = await target.count();
    if (count !== 1) throw new Error(`${count} elements match ${target}`);
    if (!(await isSeen(target))) throw new Error(`${target} is there, but a person cannot see it`);
  });
}

export function expectUnseen(target: Locator, patience: Patience = {}) {
  return until(`expect ${target} not to be seen`, patience, async () => {
    for (const match of await target.all()) if (await isSeen(match)) throw new Error(`A person can see ${match}`);
  });
}

/** Of 255: what text must stand out by, and anything else. */
const [LEGIBLE, NOTICEABLE] = [18, 3];
const WITHOUT = {
  field:
    "[data-probed] { background: #f0f !important; outline: 9px solid #f0f !important; outline-offset: -9px !important }",
  text: "[data-probed], [data-probed] * { -webkit-text-fill-color: #0000 !important; text-shadow: none !important; fill: none !important; transition: none !important }",
  box: "[data-probed] { opacity: 0 !important; transition: none !important }",
};

/** Whether the picture of the page changes when the element, or its text, is taken away. */
export async function isSeen(target: Locator) {
  const page = target.page();
  const kind = await target.evaluate(scrollAsAPerson, undefined, { timeout: 1000 });
  const box = await target.boundingBox({ timeout: 1000 });
  const { width = 0, height = 0 } = page.viewportSize() ?? {};
  if (!box || kind === "tiny" || box.x >= width || box.y >= height || box.x + box.width <= 0 || box.y + box.height <= 0)
    return false;
  const shoot = (style?: string) => page.screenshot({ clip: box, animations: "disabled", style });
  const pictures = [await shoot(), await shoot(WITHOUT[kind])].map((png) => png.toString("base64"));
  return (await page.evaluate(greatestDifference, pictures)) >= (kind === "text" ? LEGIBLE : NOTICEABLE);
}

/** Runs in the page. Gives by how much two pictures differ in any channel of any pixel. */
async function greatestDifference(pictures: string[]) {
  const [one = [], other = []] = await Promise.all(
    pictures.map(async (base64) => {
      const image = await createImageBitmap(new Blob([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))]));
      const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
      canvas?.drawImage(image, 0, 0);
      return canvas?.getImageData(0, 0, image.width, image.height).data;
    }),
  );
  let greatest = 0;
  for (const [at, value] of one.entries()) greatest = Math.max(greatest, Math.abs(value - (other[at] ?? 0)));
  return greatest;
}

/** Runs in the page. A person cannot scroll what has `overflow: hidden`. */
function scrollAsAPerson(element: HTMLElement) {
  const stiff: [Element, number, number][] = [];
  for (let next = element.parentElement; next; next = next.parentElement)
    if (/^(hidden|clip)$/.test(getComputedStyle(next).overflow)) stiff.push([next, next.scrollLeft, next.scrollTop]);
  element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  for (const [pane, left, top] of stiff) pane.scrollTo({ left, top, behavior: "instant" });
  for (const other of document.querySelectorAll("[data-probed]")) other.removeAttribute("data-probed");
  element.setAttribute("data-probed", "");
  if (element.matches("input, select, textarea, [contenteditable]")) return "field";
  if (!(element.innerText ?? element.textContent).trim()) return "box";
  const sizes = [element, ...element.querySelectorAll("*")].map((part) =>
    Number.parseFloat(getComputedStyle(part).fontSize),
  );
  return Math.max(...sizes) < 5 ? "tiny" : "text";
}

function until(title: string, { timeout, forMs = 0 }: Patience, attempt: () => Promise<void>) {
  const limit = timeout ?? (test.info().config.metadata.stepTimeout as number);
  const work = async () => {
    for (const start = Date.now(); ; await sleep(25)) {
      const last = Date.now() - start >= limit;
      const error = await attempt().catch((thrown: Error) => thrown);
      if (!error) break;
      if (last) throw error;
    }
    for (const start = Date.now(); Date.now() - start < forMs; await sleep(20)) await attempt();
  };
  return test.step(title, work, { box: true });
}
