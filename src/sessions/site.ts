import type { CheckEnvironment } from "../checks/play/turn.ts";
import { readSuite, type Suite } from "../checks/suite.ts";
import type { Repo } from "../platform/git.ts";
import type { Config } from "../project/config.ts";
import type { Emit } from "../trace/events.ts";
import { App } from "../workspace/app.ts";
import { openWorkspace, type Workspace } from "../workspace/workspace.ts";
import type { Services } from "./services.ts";

/** A workspace, with all that it takes to try a commit there. */
export interface Site {
  services: Services;
  config: Config;
  workspace: Workspace;
  secrets: string[];
  emit: Emit;
}

/** A commit in the gate's checkout, with its app. */
export interface Trial {
  stage: CheckEnvironment;
  /** The checks and flows that the commit holds. */
  suite: Suite;
  /** Why the app does not start, if it does not. */
  startFailure?: string;
}

export async function openSite(services: Services, slot: number): Promise<Site> {
  const { settings, repository, notify } = services;
  const config = services.config();
  const { root, dir } = repository;
  const workspace = await openWorkspace({ settings, root, dir, slot, copy: config.copy, notify });
  return { services, config, workspace, secrets: [...settings.secrets, ...workspace.secrets], emit: notify };
}

/** Checks `commit` out in the gate's checkout, starts its app on empty data, and stops it after `work`. */
export async function tryCommit<T>(
  site: Site,
  commit: string | undefined,
  work: (trial: Trial) => Promise<T>,
  from: Repo = site.services.repository,
): Promise<T> {
  const { gate } = site.workspace;
  await gate.reset(commit, from);
  // Read before any of the commit's own code has run.
  const suite = readSuite(gate.dir);
  const app = new App(gate.sandbox, site.config.app);
  try {
    const start = await app.start({ signal: site.services.stop.now });
    const stage = stageOf(site, app, suite.flows);
    return await work({ stage, suite, startFailure: start.ok ? undefined : start.reason });
  } finally {
    await app.close();
  }
}

export function stageOf({ services, config }: Site, app: App, flows: Suite["flows"]): CheckEnvironment {
  return { browser: services.browser, app, flows, timeoutMs: config.checks.timeout_ms, signal: services.stop.now };
}
