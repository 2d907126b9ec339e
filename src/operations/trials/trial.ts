import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { LhaError } from "../../platform/errors.ts";
import type { Settings } from "../../platform/settings.ts";
import { App } from "../../workspace/app.ts";
import type { Confinement } from "../../workspace/confinement.ts";
import { removeTree } from "../../workspace/folders.ts";
import type { RunResult, Sandbox } from "../../workspace/sandbox.ts";
import { borrowCheckout } from "../../workspace/workspace.ts";

/** A throwaway project, on which `lha doctor` tries what the sandbox promises. */
export interface Trial {
  /** It stands for the user's repository. */
  root: string;
  sandbox: Sandbox;
  run(command: string): Promise<RunResult>;
  /** Starts a Node program as the app, the way that a session would. Its argument is the port. */
  serve(program: string): Promise<App>;
}

const SECONDS = 60;

export async function withTrial<T>(
  settings: Settings,
  confinement: Confinement,
  work: (trial: Trial) => Promise<T>,
): Promise<T> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "lha-doctor-")));
  const litter = [root];
  const apps: App[] = [];
  try {
    const { checkout, release } = await borrowCheckout({
      settings,
      root,
      dir: root,
      copy: [],
      confinement,
      notify() {},
    });
    release();
    const { sandbox } = checkout;
    litter.push(dirname(sandbox.area.base));
    const serve = async (program: string): Promise<App> => {
      const app = new App(sandbox, {
        start: 'exec node -e "$PROGRAM" $PORT',
        ready: "/",
        env: { PROGRAM: program },
        start_seconds: SECONDS,
      });
      apps.push(app);
      const started = await app.start();
      if (started.ok) return app;
      throw new LhaError(
        `a server does not start in the sandbox: ${started.reason}`,
        "Check that bash and node are on PATH, and that LHA_WORK_DIR has room and lets programs run. LHA_SANDBOX=off does without a sandbox.",
      );
    };
    return await work({ root, sandbox, serve, run: (command) => sandbox.run(command, { timeoutMs: SECONDS * 1000 }) });
  } finally {
    await Promise.all(apps.map((app) => app.close()));
    for (const folder of litter) removeTree(folder);
  }
}

/** Throws if any of these is untrue. Each is keyed by what is the case if it is. */
export function assertKept(promises: Record<string, boolean>): void {
  const broken = Object.keys(promises).filter((fault) => !promises[fault]);
  if (broken.length > 0)
    throw new LhaError(broken.join("; "), "Do not leave lha unattended on this machine, and report this.");
}
