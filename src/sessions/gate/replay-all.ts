import type { CheckEnvironment } from "../../checks/play/turn.ts";
import { replayChecks } from "../../checks/replay.ts";
import type { CheckResult } from "../../checks/result.ts";
import type { Check } from "../../checks/schema.ts";
import type { Site } from "../site.ts";

/** Replays checks as the config says, showing progress. */
export async function replayAll(
  site: Site,
  checks: Map<string, Check>,
  stage: CheckEnvironment,
  maxFailures?: number,
): Promise<CheckResult[]> {
  let done = 0;
  const results = await replayChecks(checks, stage, {
    concurrency: site.config.checks.concurrency,
    maxFailures,
    // Not through the trace, which would grow by a line for every check of every session.
    onResult: () => site.services.notify({ type: "progress", label: "Checks", done: ++done, total: checks.size }),
  });
  await assertCouldRun(site, results);
  return results;
}

/** An abort or a browser that will not start stops the session. Neither says anything about the code. */
export async function assertCouldRun({ services, config }: Site, results: readonly CheckResult[]): Promise<void> {
  services.stop.now.throwIfAborted();
  if (config.app !== false && results.some(({ result }) => result === "error")) await services.browser.ready();
}
