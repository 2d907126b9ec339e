// Run with `npx playwright test`, and add --browser=firefox, webkit or all for other browsers.
import { randomInt } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { defineConfig } from "@playwright/test";

/** `root` leads from this folder to the project's. An app with no server has no `ready`. */
const project = {};

// Every worker reads this file again, and must find the same ports.
process.env.FIRST_PORT ??= String(27_000 + 4 * randomInt(1000));
const port = Number(process.env.FIRST_PORT);
const root = join(import.meta.dirname, project.root);
const baseURL = new URL(project.url ?? `http://localhost:${port}`).origin;

const instance: Record<string, string> = {
  PORT: new URL(baseURL).port,
  PORT_2: String(port + 1),
  STUB_URL: `http://127.0.0.1:${port + 2}`,
  CONTROL_PORT: String(port + 3),
  DATA_DIR: join(tmpdir(), `playwright-data-${port}`),
};
// Those for mail and sign-in come from whoever runs the tests.
const expand = (value: string) =>
  value.replace(/\$\{(\w+)\}|\$(\w+)/g, (whole, braced, bare) => {
    const name = braced ?? bare;
    return instance[name] ?? (/^(SMTP|OIDC)_/.test(name) ? (process.env[name] ?? "") : whole);
  });
const env = {
  ...Object.fromEntries(Object.entries<string>(project.env).map(([name, value]) => [name, expand(value)])),
  ...instance,
  APP_BUILD: project.build ?? "",
  APP_START: project.start,
  APP_READY: project.ready ? baseURL + project.ready : "",
};

export default defineConfig({
  testDir: "tests",
  // The tests share one app, which some of them restart.
  workers: 1,
  retries: 1,
  timeout: 300_000,
  expect: { timeout: project.stepTimeout },
  metadata: { stepTimeout: project.stepTimeout },
  use: { baseURL, actionTimeout: project.stepTimeout, navigationTimeout: 15_000, appSettings: { root, env } },
  webServer: {
    command: `node ${JSON.stringify(join(import.meta.dirname, "support/serve.js"))}`,
    cwd: root,
    env,
    url: `http://127.0.0.1:${instance.CONTROL_PORT}/`,
    timeout: project.startTimeout,
    gracefulShutdown: { signal: "SIGTERM", timeout: 5000 },
  },
});
