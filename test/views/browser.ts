import { type BrowserContextOptions, type Browser as Chromium, chromium } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { locateBrowser } from "../../src/checks/chromium/launch.ts";
import { scratchSettings } from "../support/scratch.ts";

let started: Promise<Chromium> | undefined;
afterAll(async () => (await started)?.close());

/** Opens `url` in the real browser. An error in the page, or anything that its policy refuses, fails the test. */
export async function openPage(url: string, options: BrowserContextOptions = {}) {
  started ??= locateBrowser(scratchSettings(), () => {}).then((executablePath) => chromium.launch({ executablePath }));
  const page = await (await started).newPage({ viewport: { width: 1280, height: 800 }, locale: "en-GB", ...options });
  page.setDefaultTimeout(60_000);
  const faults: string[] = [];
  const requests: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => requests.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  const shownKeys = (list = "features") => page.locator(`#${list}-rows > :not([hidden]) .key`).allTextContents();
  return { page, requests, shownKeys };
}
