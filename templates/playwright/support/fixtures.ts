import { randomInt } from "node:crypto";
import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { type APIResponse, type BrowserContextOptions, test as base, expect } from "@playwright/test";
import { App, type Settings } from "./app.ts";
import { User } from "./user.ts";

/** What a test and its flows work with. */
export interface World {
  app: App;
  /** `options` count when the user is first named. */
  user(name: string, options?: BrowserContextOptions): Promise<User>;
  /** Values that steps have saved, and `unique`, which is new for each run. */
  saved: Record<string, string>;
  last: { response?: APIResponse };
  /** Lets every page finish what it is saving. */
  rest(): Promise<void>;
}

export const test = base.extend<World & { users: Map<string, User>; appSettings: Settings }>({
  appSettings: [{ root: "", env: {} }, { option: true }],

  launchOptions: async ({ launchOptions, browserName, playwright }, use) => {
    const installed = browserName === "chromium" && findChromium(playwright.chromium.executablePath());
    await use(installed ? { executablePath: installed, ...launchOptions } : launchOptions);
  },

  app: [
    async ({ appSettings }, use, { retry }) => {
      const app = new App(appSettings);
      await app.open();
      // Tests share the app and its data. One that fails there gets a second try on empty data.
      if (retry > 0) await app.restart({ keepData: false });
      await use(app);
      app.close();
    },
    { auto: true },
  ],

  users: async ({ app: _ }, use) => {
    await use(new Map());
  },

  user: async ({ browser, baseURL, app, users }, use) => {
    await use(async (name, options) => {
      if (!users.has(name)) {
        const user = new User(name, await browser.newContext(options), app, baseURL as string);
        users.set(name, user);
        await user.begin();
      }
      return users.get(name) as User;
    });
    for (const { page } of users.values())
      await page?.evaluate("new Promise((done) => setTimeout(done))").catch(() => {});
    for (const { context } of users.values()) await context.close();
    expect([...users.values()].flatMap(({ faults }) => faults)).toEqual([]);
  },

  saved: async ({ baseURL }, use) => {
    const values = { unique: `u${randomInt(36 ** 7, 36 ** 8).toString(36)}`, app: baseURL as string };
    const get = (all: Record<string, string>, name: string | symbol) => {
      if (typeof name === "string" && name !== "then" && !(name in all)) throw new Error(`No step has saved ${name}`);
      return all[name as string];
    };
    await use(new Proxy<Record<string, string>>(values, { get }));
  },

  last: async ({ app: _ }, use) => {
    await use({});
  },

  rest: async ({ users }, use) => {
    await use(async () => {
      for (const user of users.values()) await user.rest();
    });
  },
});

/** A step that could not be exported. Write it anew, or take the test out. */
export function noEqual(step: string): never {
  throw new Error(`This step has no equal in Playwright: ${step}`);
}

/** Playwright's own browser if it has been downloaded, or else the machine's. */
function findChromium(own: string) {
  const names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];
  const onPath = names.flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)));
  const found = [process.env.LHA_BROWSER ?? "", own, ...onPath].find((path) => {
    try {
      return accessSync(path, constants.X_OK) === undefined;
    } catch {
      return false;
    }
  });
  return found === own ? undefined : found;
}
