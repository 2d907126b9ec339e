import { readdirSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { locateBrowser } from "../../src/checks/chromium/launch.ts";
import { scratch, scratchSettings } from "../support/scratch.ts";

test("on Linux arm64 no browser is downloaded, and the package to install is named", async () => {
  const spies = [
    vi.spyOn(process, "platform", "get").mockReturnValue("linux"),
    vi.spyOn(process, "arch", "get").mockReturnValue("arm64"),
  ];
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
  });
  const empty = scratch();
  const env = { PATH: empty, XDG_CACHE_HOME: empty, PUPPETEER_DOWNLOAD_BASE_URL: "http://127.0.0.1:9" };
  await expect(locateBrowser(scratchSettings({ ...env, LHA_BROWSER: undefined }), () => {})).rejects.toMatchObject({
    message: expect.stringContaining("does not run on arm64"),
    hint: expect.stringContaining("apt-get install chromium-headless-shell"),
  });
  expect(readdirSync(empty)).toEqual([]);
});
