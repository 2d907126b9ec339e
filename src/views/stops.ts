import type { StatusReport } from "../operations/status.ts";
import { Exit } from "../platform/errors.ts";
import { oneLine, plural } from "../platform/text.ts";
import type { UnfinishedSession } from "../project/spending.ts";
import { spent } from "./units.ts";

/** Why no run is at work although work is left. Each sentence ends in its command. */
export function describeStops(report: StatusReport): string[] {
  const { halt, complete, finalRound, queue, unfinished } = report;
  if (report.fleet) return [];
  // A session that is running may have been given a higher `--budget`.
  if ((complete && !finalRound && queue.length === 0) || unfinished.some(({ running }) => running)) return [];
  const budget = describeBudget(report);
  if (!halt) return budget ? [budget] : [];
  const stopped = `The last run stopped: ${oneLine(halt.cause, 600)}. ${oneLine(halt.hint, 600)}`;
  return budget && halt.exitCode !== Exit.budgetSpent ? [stopped, budget] : [stopped];
}

export function describeUnfinished({ kind, feature, title, running, reason, spend }: UnfinishedSession): string {
  const what = `${oneLine(feature ?? kind, 40)} (${oneLine(title, 80)})`;
  const soFar = `${plural(spend.steps, "step")}, ${spent(spend)}`;
  if (running) return `${what} is running: ${soFar} so far. Watch it with: lha trace --follow`;
  const why = reason ? ` (${oneLine(reason)})` : "";
  return `${what} was interrupted after ${soFar}${why}. Resume it with: lha ${kind === "init" || kind === "add" ? kind : "code"}`;
}

function describeBudget({ limits, spend }: StatusReport): string | undefined {
  if (spend.cost_usd >= limits.project_usd) {
    return `The budget is spent. Go on with a higher one: lha run --budget ${Math.ceil(spend.cost_usd * 1.5)}`;
  }
  return spend.unpriced_tokens >= limits.project_tokens
    ? "The tokens are spent. Raise limits.project_tokens in .lha/config.json."
    : undefined;
}
