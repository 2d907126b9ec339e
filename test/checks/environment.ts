import { readFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { Browser } from "../../src/checks/browser.ts";
import { Player } from "../../src/checks/play/player.ts";
import type { CheckEnvironment } from "../../src/checks/play/scope.ts";
import { runCheck } from "../../src/checks/run-check.ts";
import { type Check, parseSteps } from "../../src/checks/schema.ts";
import { placeSteps } from "../../src/checks/suite.ts";
import { App, type AppConfig } from "../../src/workspace/app.ts";
import { AppPool } from "../../src/workspace/pool.ts";
import { openWorkspace } from "../../src/workspace/workspace.ts";
import { scratch, scratchSettings, writeFiles } from "../support/scratch.ts";

export type TestEnvironment = Awaited<ReturnType<typeof openEnvironment>>;

/** For a step that should fail, so that it does not wait long. */
export const SOON = { timeout_ms: 0 };

/** A real browser, and server.cjs running in a real sandbox. */
export async function openEnvironment(config: AppConfig = { ready: "/", env: {}, start_seconds: 60 }, env = {}) {
  const settings = scratchSettings({ NODE_EXTRA_CA_CERTS: undefined, ...env });
  const root = scratch();
  const { gate } = await openWorkspace({ settings, root, dir: root, slot: 0, copy: [], notify: () => {} });
  await gate.reset(undefined, gate.repo);
  writeFiles(gate.dir, {
    "init.sh": config ? "exec node server.cjs" : "true",
    "server.cjs": readFileSync(join(import.meta.dirname, "server.cjs")),
  });
  const app = new App(gate.sandbox, config);
  const started = await app.start();
  if (!started.ok) throw new Error(started.reason);
  const environment: CheckEnvironment = {
    browser: new Browser(settings, () => {}),
    app,
    flows: new Map(),
    timeoutMs: 20_000,
  };

  let pages = 0;
  /** Serves `html`, and gives its path. */
  const page = (html: string) => {
    const path = `/page-${++pages}.html`;
    writeFiles(gate.dir, { [`public${path}`]: `<!doctype html>${html}` });
    return path;
  };
  const run = (steps: unknown[]) => runCheck("F001", checkOf(steps), environment);
  const replay = reusingTabs(environment);
  return {
    ...environment,
    pool: new AppPool(() => app, 1),
    page,
    run,
    /** Runs the steps on a page. They count from 2, since the first goes there. */
    on: (html: string, ...steps: unknown[]) => run([{ do: "goto", path: page(html) }, ...steps]),
    replay,
    /** As `on`, in a tab that other cases have used. */
    onOpenTab: (html: string, ...steps: unknown[]) => replay(checkOf([{ do: "goto", path: page(html) }, ...steps])),
    close: () => Promise.all([environment.browser.close(), app.close()]),
  };
}

/**
 * Plays checks in two tabs that stay open, since a new browser context costs more than most cases.
 * It gathers no evidence, and is for steps that change nothing but the page and its local storage.
 */
function reusingTabs(environment: CheckEnvironment) {
  const idle: Player[] = [];
  const limit = pLimit(2);
  return (check: Check) =>
    limit(async () => {
      const placed = placeSteps(check, environment.flows);
      if ("problem" in placed) throw new Error(placed.problem);
      const player = idle.pop() ?? new Player();
      const failed = await player.play(placed.steps, environment);
      const tab = await player.current?.tab();
      if (tab && !failed?.hung && !player.current?.context?.log.fault) {
        await Promise.all([tab.evaluate("localStorage.clear()"), tab.mouse.move({ x: -1, y: -1 })]);
        idle.push(player);
      } else await player.close();
      return failed ?? { result: "pass" as const, message: "" };
    });
}

/** Goes through the schema, as every real check does. */
export function checkOf(steps: unknown[], marks: Omit<Check, "steps"> = {}): Check {
  const parsed = parseSteps(steps);
  if ("problem" in parsed) throw new Error(parsed.problem);
  return { ...marks, steps: parsed.steps };
}

export function inParallel<Item, Result>(atOnce: number, items: Item[], work: (item: Item) => Promise<Result>) {
  const limit = pLimit(atOnce);
  return Promise.all(items.map((item) => limit(work, item)));
}
