// What `expectThat` can read.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Locator } from "@playwright/test";
import { squeeze } from "./compare.ts";
import { isSeen, type Reading } from "./expectations.ts";
import { placeIn, type User } from "./user.ts";

const SOON = { timeout: 1000 };

export const text =
  (target: Locator): Reading =>
  async () => {
    const texts = await target.evaluate(
      (element: HTMLInputElement) =>
        element.matches("input, textarea") ? [element.value] : [element.innerText, element.textContent],
      undefined,
      SOON,
    );
    if (texts[0]?.trim() && !(await isSeen(target))) throw new Error(`${target} is there, but a person cannot see it`);
    const [shown = "", written = ""] = texts.map((one) => squeeze(one ?? ""));
    // CSS may change the case of a text, which then reads both ways.
    return written.toLowerCase() === shown.toLowerCase() ? [shown, written] : [shown || written];
  };

export const value =
  (target: Locator): Reading =>
  () =>
    target.evaluate(
      (field: HTMLSelectElement) => [
        String(field.value ?? field.ariaValueNow ?? field.innerText),
        ...[...(field.selectedOptions ?? [])].map(({ label }) => label),
      ],
      undefined,
      SOON,
    );

export const count =
  (target: Locator): Reading =>
  async () => [String(await target.count())];

export const focused =
  (target: Locator): Reading =>
  async () => [String(await target.evaluate((element) => element.matches(":focus"), undefined, SOON))];

export const enabled =
  (target: Locator): Reading =>
  async () => [String(await target.isEnabled(SOON))];

export const checked =
  (target: Locator): Reading =>
  async () => {
    const stated = await target.evaluate((element) => element.ariaPressed ?? element.ariaSelected, undefined, SOON);
    return [stated ?? String(await target.isChecked(SOON))];
  };

export const attribute =
  (target: Locator, name: string): Reading =>
  async () =>
    [await target.getAttribute(name, SOON)].filter((found) => found !== null);

/** A colour also reads as `expected`, if that is the same one in another notation. */
export const style =
  (target: Locator, name: string, expected?: unknown): Reading =>
  async () => {
    const property = name.startsWith("--") ? name : name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    const found = await target.evaluate(
      (element, key) => getComputedStyle(element).getPropertyValue(key),
      property,
      SOON,
    );
    return (await isSameColor(target, found, String(expected), 1)) ? [found, String(expected)] : [found];
  };

export const box =
  (target: Locator, name: string): Reading =>
  async () => {
    const measures = await target.evaluate(
      (element) => {
        const rect = element.getBoundingClientRect();
        const pane = element.matches("html, body") ? (document.scrollingElement ?? element) : element;
        return {
          ...rect.toJSON(),
          center_x: rect.left + rect.width / 2,
          center_y: rect.top + rect.height / 2,
          scroll_top: pane.scrollTop,
          scroll_left: pane.scrollLeft,
          scroll_width: pane.scrollWidth,
          scroll_height: pane.scrollHeight,
          overflow_x: pane.scrollWidth - pane.clientWidth,
          overflow_y: pane.scrollHeight - pane.clientHeight,
        };
      },
      undefined,
      SOON,
    );
    return [String(Math.round(measures[name]))];
  };

export const pixel =
  (
    target: Locator,
    { at, equals = "", tolerance = 4 }: { at?: { x: number; y: number }; equals?: string; tolerance?: number },
  ): Reading =>
  async () => {
    const { x, y, inside } = await placeIn(target, at, SOON);
    if (!inside) throw new Error("The place is outside the element");
    const clip = { x: Math.round(x), y: Math.round(y), width: 1, height: 1 };
    const png = (await target.page().screenshot({ clip })).toString("base64");
    const found = await target.page().evaluate(async (png) => {
      const image = await createImageBitmap(new Blob([Uint8Array.from(atob(png), (byte) => byte.charCodeAt(0))]));
      const pen = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
      pen.drawImage(image, 0, 0);
      return `rgb(${pen.getImageData(0, 0, 1, 1).data.slice(0, 3).join(", ")})`;
    }, png);
    return (await isSameColor(target, found, equals, tolerance)) ? [found, equals] : [found];
  };

/** axe-core's serious and critical findings, by name. */
export const accessibilityFaults =
  (target: Locator): Reading =>
  async () => {
    const source = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
    for (const frame of target.page().frames()) await frame.evaluate(`${source};0`);
    const { violations } = await target.evaluate((element) =>
      Reflect.get(window, "axe").run(element.matches("html") ? document : element),
    );
    const grave = (violations as { id: string; impact: string }[]).filter(({ impact }) =>
      /serious|critical/.test(impact),
    );
    return [grave.map(({ id }) => id).join(", ")];
  };

export const url =
  (user: User): Reading =>
  () => {
    const { href, origin } = new URL(user.page.url());
    return [href.slice(origin.length), href, decodeURI(href.slice(origin.length))];
  };

export const title =
  (user: User): Reading =>
  async () => [await user.page.title()];

export const clipboard =
  (user: User): Reading =>
  async () => [await user.page.evaluate(() => navigator.clipboard.readText())];

export const dialog =
  (user: User): Reading =>
  () =>
    user.lastDialog === undefined ? [] : [user.lastDialog];

export const download =
  (user: User, name?: string): Reading =>
  async () => {
    const last = user.downloads.findLast((file) => name === undefined || file.suggestedFilename() === name);
    const content = last && readFileSync(await last.path(), "utf8");
    return last && content !== undefined ? [content, content.trim(), last.suggestedFilename()] : [];
  };

function isSameColor(target: Locator, ...compared: [found: string, expected: string, tolerance: number]) {
  return target.page().evaluate(([found, expected, tolerance]) => {
    if (![found, expected].every((css) => CSS.supports("color", css) && !/^(inherit|initial|unset)$/.test(css)))
      return false;
    const [a, b] = [found, expected].map((css) => {
      const pen = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
      pen.fillStyle = css;
      pen.fillRect(0, 0, 1, 1);
      return pen.getImageData(0, 0, 1, 1).data;
    });
    return a.every((channel, index) => Math.abs(channel - b[index]) <= tolerance);
  }, compared);
}
