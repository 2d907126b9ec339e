import { renameSync, rmSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { Browser as Chromium } from "puppeteer-core";
import { LhaError, messageOf } from "../../platform/errors.ts";
import { withLock } from "../../platform/lock.ts";
import { findProgram, isProgram } from "../../platform/programs.ts";
import { type Settings, secretsIn } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import type { Notify } from "../../trace/events.ts";
import { downloadProgress } from "../../trace/notices.ts";

const FLAGS = [
  "--no-startup-window",
  // Puppeteer's own flags stop most background traffic, and these the rest.
  "--disable-component-update",
  "--disable-domain-reliability",
  "--no-pings",
  // Headless Chromium claims to have no mouse, and styles behind (hover: hover) would never apply.
  "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
  "--disable-smooth-scrolling",
  "--disable-gpu",
  // Frames of other sites stay in their page's process, as they do in the headless shell, so that targets reach them.
  "--disable-site-isolation-trials",
  // A spare renderer serves one context only, so with a context for each check most would be started in vain.
  "--disable-features=SpareRendererForSitePerProcess,BackForwardCache,RenderDocument,PaintHolding,IsolateSandboxedIframes",
];

/** The headless shell first: it opens a page about four times as fast as a whole browser. */
const COMMANDS = [
  "chromium-headless-shell",
  "chrome-headless-shell",
  "chromium",
  "chromium-browser",
  "google-chrome-stable",
  "google-chrome",
];
const MAC_APPS = ["Chromium", "Google Chrome"].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);

const INSTALL_HINT =
  "Install Chromium or Chrome (on Debian: sudo apt-get install chromium-headless-shell), or set LHA_BROWSER to one.";

/** Chromium talks over a pipe and quits when that closes, so it dies with lha however lha dies. */
export async function launch(path: string, settings: Settings, flags: string[] = []): Promise<Chromium> {
  const { default: puppeteer } = await import("puppeteer-core");
  const secrets = secretsIn(settings.env);
  const unconfined = process.getuid?.() === 0 || settings.sandbox === "off";
  try {
    return await puppeteer.launch({
      executablePath: path,
      headless: /headless.shell/.test(basename(path)) ? "shell" : true,
      args: [...FLAGS, ...flags, ...(unconfined ? ["--no-sandbox"] : [])],
      ignoreDefaultArgs: ["about:blank"],
      env: Object.fromEntries(Object.entries(settings.env).filter(([, value = ""]) => !secrets.includes(value))),
      pipe: true,
      waitForInitialPage: false,
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
      protocolTimeout: 60_000,
    });
  } catch (error) {
    const confinement = unconfined
      ? ""
      : " Where Chromium's own sandbox cannot start, LHA_SANDBOX=off does without it.";
    throw new LhaError(
      `the browser ${path} did not start: ${oneLine(messageOf(error), 400)}`,
      INSTALL_HINT + confinement,
    );
  }
}

/** The path of the browser to use: LHA_BROWSER, else an installed one, else one downloaded into lha's cache. */
export async function locateBrowser(settings: Settings, notify: Notify): Promise<string> {
  const { browser, env } = settings;
  if (!browser) {
    const installed = [...COMMANDS.flatMap((name) => findProgram(name, env) ?? []), ...MAC_APPS].find(isProgram);
    return installed ?? download(settings, notify);
  }
  const named = browser.includes("/") ? [resolve(browser)].find(isProgram) : findProgram(browser, env);
  if (named) return named;
  throw new LhaError(
    `LHA_BROWSER is ${browser}, which is not a program that can be run`,
    "Set it to the path of a Chromium or Chrome, or unset it to let lha find a browser.",
  );
}

async function download({ dirs, env }: Settings, notify: Notify): Promise<string> {
  if (process.platform === "linux" && process.arch !== "x64") {
    throw new LhaError(
      `no browser is installed, and the one that lha could download does not run on ${process.arch}`,
      "Install one (on Debian: sudo apt-get install chromium-headless-shell; elsewhere the package is chromium), or set LHA_BROWSER to one.",
    );
  }
  const { Browser, computeExecutablePath, install } = await import("@puppeteer/browsers");
  const { PUPPETEER_REVISIONS } = await import("puppeteer-core/internal/revisions.js");
  const build = { browser: Browser.CHROMEHEADLESSSHELL, buildId: PUPPETEER_REVISIONS["chrome-headless-shell"] };
  const cacheDir = join(dirs.cache, `browser-${build.buildId}`);
  // Unpacked beside its place and then moved, so that a download that was killed is never taken for a browser.
  const partial = `${cacheDir}.partial`;
  try {
    const path = computeExecutablePath({ ...build, cacheDir });
    await withLock(`${cacheDir}.lock`, async () => {
      if (isProgram(path)) return;
      for (const folder of [partial, cacheDir]) rmSync(folder, { recursive: true, force: true });
      const baseUrl = env.PUPPETEER_DOWNLOAD_BASE_URL || undefined;
      await install({
        ...build,
        cacheDir: partial,
        baseUrl,
        downloadProgressCallback: downloadProgress("a browser", notify),
      });
      renameSync(partial, cacheDir);
    });
    return path;
  } catch (error) {
    throw new LhaError(
      `no browser is installed, and downloading one failed: ${oneLine(messageOf(error), 400)}`,
      INSTALL_HINT,
    );
  }
}
