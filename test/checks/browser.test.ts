import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, join } from "node:path";
import { execa } from "execa";
import { expect, test, vi } from "vitest";
import { Browser } from "../../src/checks/browser.ts";
import { locateBrowser } from "../../src/checks/chromium/launch.ts";
import { bundle } from "../support/bundle.ts";
import { scratch, scratchEnv, scratchSettings } from "../support/scratch.ts";
import { openEnvironment } from "./environment.ts";
import { passes } from "./shared-environment.ts";

const locate = (env: Record<string, string | undefined>, notify = () => {}) =>
  locateBrowser(scratchSettings({ LHA_BROWSER: undefined, ...env }), notify);

function programs(scripts: Record<string, string>) {
  const dir = scratch(
    Object.fromEntries(Object.entries(scripts).map(([name, text]) => [name, `#!/bin/sh\n${text}\n`])),
  );
  for (const name of Object.keys(scripts)) chmodSync(join(dir, name), 0o755);
  return dir;
}

/** The real browser behind a script that notes the id of its process group. */
async function watchedBrowser() {
  const real = await locateBrowser(scratchSettings(), () => {});
  const dir = programs({ [basename(real)]: `echo $$ > "$0.pid"; exec "${real}" "$@"` });
  const path = join(dir, basename(real));
  return { path, pid: () => Number(readFileSync(`${path}.pid`, "utf8")) };
}

test("LHA_BROWSER comes first, then the headless shell, then a whole browser", async () => {
  const [whole, shell] = [programs({ chromium: "" }), programs({ "chromium-headless-shell": "" })];
  const PATH = `${whole}:${shell}`;
  expect(await locate({ PATH })).toBe(join(shell, "chromium-headless-shell"));
  expect(await locate({ PATH: whole })).toBe(join(whole, "chromium"));
  expect(await locate({ PATH, LHA_BROWSER: "chromium" })).toBe(join(whole, "chromium"));
});

test("a wrong LHA_BROWSER is an error, though another browser is installed", async () => {
  const ready = (LHA_BROWSER: string) => new Browser(scratchSettings({ LHA_BROWSER }), () => {}).ready();
  await expect(ready("/nonexistent")).rejects.toMatchObject({
    message: expect.stringContaining("LHA_BROWSER is /nonexistent"),
    exitCode: 2,
  });
  await expect(ready(scratch())).rejects.toThrow(/not a program/);
  await expect(ready(join(programs({ quits: "exit 1" }), "quits"))).rejects.toThrow(/did not start/);
});

test("with none installed, one is downloaded once, and a failure leaves nothing behind", async () => {
  const shells = ["linux64", "mac-x64", "mac-arm64"].map(
    (platform) => `chrome-headless-shell-${platform}/chrome-headless-shell`,
  );
  const dir = programs(Object.fromEntries(shells.map((path) => [path, "exit"])));
  await execa("git", ["init", "--quiet"], { cwd: dir });
  await execa("git", ["add", "."], { cwd: dir });
  const { stdout: tree } = await execa("git", ["write-tree"], { cwd: dir });
  await execa("git", ["archive", "--output=shell.zip", tree], { cwd: dir });

  const answers = [Buffer.from("not a zip file"), readFileSync(join(dir, "shell.zip"))];
  const mirror = createServer((_, response) => response.end(answers.shift())).listen(0, "127.0.0.1");
  await once(mirror, "listening");
  const PUPPETEER_DOWNLOAD_BASE_URL = `http://127.0.0.1:${(mirror.address() as AddressInfo).port}`;
  const env = { PATH: "", XDG_CACHE_HOME: scratch(), PUPPETEER_DOWNLOAD_BASE_URL };
  const notify = vi.fn();
  vi.stubEnv("no_proxy", "127.0.0.1");

  await expect(locate(env)).rejects.toMatchObject({
    message: expect.stringContaining("downloading one failed"),
    exitCode: 2,
  });
  const paths = await Promise.all([locate(env, notify), locate(env, notify)]);
  mirror.close();
  expect(paths.map((path) => readFileSync(path, "utf8"))).toEqual(["#!/bin/sh\nexit\n", "#!/bin/sh\nexit\n"]);
  expect(notify.mock.calls).toEqual([[expect.objectContaining({ type: "progress", done: 1 })]]);
});

test("a crash is an error, never a failure, and the next check gets a new browser", async () => {
  const { path, pid } = await watchedBrowser();
  const environment = await openEnvironment(undefined, { LHA_BROWSER: path });
  const home = [{ expect: "title", equals: "Home" }];
  await passes(environment.run(home));
  const waiting = environment.run([...home, { expect: "title", equals: "Never", timeout_ms: 200_000 }]);
  setTimeout(() => process.kill(-pid(), "SIGKILL"), 700);
  expect((await waiting).result).toBe("error");
  await passes(environment.run(home));
  await environment.close();
});

test("the browser dies with a process that is killed", async () => {
  const { path, pid } = await watchedBrowser();
  const script = `import { Browser } from "./src/checks/browser.ts"; import { readSettings } from "./src/platform/settings.ts";
    await new Browser(readSettings(process.env, "/nonexistent"), () => {}).ready(); process.kill(process.pid, "SIGKILL");`;
  const cwd = scratch({ "start.mjs": bundle(script) });
  const options = { cwd, env: scratchEnv({ LHA_BROWSER: path, TMPDIR: scratch() }), reject: false };
  const { signal } = await execa(process.execPath, ["start.mjs"], options);
  expect(signal).toBe("SIGKILL");
  const living = async () =>
    (await execa("ps", ["-axo", "pgid=,stat="])).stdout.match(new RegExp(`^ *${pid()} +[^Z ]`, "m"));
  await expect.poll(living, { timeout: 60_000, interval: 200 }).toBeNull();
});
