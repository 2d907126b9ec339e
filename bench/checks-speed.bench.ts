// The same check on TodoMVC's vanillajs app, by lha and by playwright-core: one browser program, a fresh context each.
// The two take turns in blocks, so that a change in the machine's load falls on both. CHECKS=N makes a shorter run.
import { type Browser, chromium } from "playwright-core";
import { locateBrowser } from "../src/checks/chromium/launch.ts";
import { replayChecks } from "../src/checks/replay.ts";
import { inParallel, openEnvironment } from "../test/checks/environment.ts";
import { addingCheck, serveTodoMvc } from "../test/checks/todomvc.ts";
import { scratchSettings } from "../test/support/scratch.ts";

const CHECKS = Number(process.env.CHECKS ?? 200);
const BLOCK = 20;

export default async function speed() {
  const environment = await openEnvironment();
  const path = serveTodoMvc(environment, "vanillajs");
  const playwright = await chromium.launch({ executablePath: await locateBrowser(scratchSettings(), () => {}) });
  const ids = Array.from({ length: BLOCK }, (_, index) => `F${index}`);
  const drivers = {
    async lha(concurrency: number) {
      const results = await replayChecks(new Map(ids.map((id) => [id, addingCheck(path)])), environment, {
        concurrency,
      });
      const bad = results.find(({ result, warning }) => result !== "pass" || warning);
      if (bad) throw new Error(bad.warning ?? bad.message);
    },
    playwright: (concurrency: number) =>
      inParallel(concurrency, ids, (id) => inPlaywright(playwright, environment.app.url + path, id)),
  };
  try {
    console.log(await environment.browser.ready());
    for (const warmUp of Object.values(drivers)) await warmUp(3);
    for (const concurrency of [1, 3]) {
      const ms = { lha: 0, playwright: 0 };
      for (let block = 0; block < CHECKS / BLOCK; block++) {
        for (const name of block % 2 ? (["lha", "playwright"] as const) : (["playwright", "lha"] as const)) {
          const start = performance.now();
          await drivers[name](concurrency);
          ms[name] += performance.now() - start;
        }
      }
      const each = (total: number) => `${(total / 1000).toFixed(1)} s (${Math.round(total / CHECKS)} ms each)`;
      const ratio = (ms.lha / ms.playwright).toFixed(2);
      console.log(
        `${CHECKS} checks, ${concurrency} at once: lha ${each(ms.lha)}, Playwright ${each(ms.playwright)}: ${ratio}x (target: 1.0x or less)`,
      );
    }
  } finally {
    await Promise.all([environment.close(), playwright.close()]);
  }
}

async function inPlaywright(browser: Browser, url: string, id: string) {
  const context = await browser.newContext();
  const page = await context.newPage();
  await page.goto(url);
  const field = page.getByPlaceholder("What needs to be done?");
  await field.fill(`buy milk ${id}`);
  await field.press("Enter");
  await page.getByText(`buy milk ${id}`, { exact: true }).waitFor();
  if ((await field.inputValue()) !== "") throw new Error("the field was not cleared");
  await context.close();
}
