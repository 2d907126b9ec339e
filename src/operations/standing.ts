import { Exit, type ExitCode } from "../platform/errors.ts";
import { dollars, oneLine, plural } from "../platform/text.ts";
import { FILES } from "../project/layout.ts";
import type { Project } from "../project/project.ts";
import { type Status, statusOf } from "../project/state.ts";
import { describeCost, describeCounts, estimateRemaining, flakesOf } from "../project/summary.ts";

const SHOWN_FEATURES = 30;
const WITHHELD = "With --review, lha lands no waiting work. Read its branch and merge it, or run without that flag.";

/** How a command that ran out of work, or met a limit, leaves the project, and the exit code of `run` for that. */
export function standingOf(status: Status, review = false): { exitCode: ExitCode; message: string } {
  const { needs, stopped, queue, complete, waiting, finalRound } = status;
  const isStuck = stopped !== undefined || (queue.length === 0 && !finalRound);
  const exitCode = complete && !finalRound && needs.length === 0 ? Exit.done : isStuck ? Exit.needsPerson : Exit.failed;
  const withheld = review && waiting.some(({ waits_for }) => waits_for === "edits");
  return { exitCode, message: describeStanding(status) + (withheld ? `\n${WITHHELD}` : "") };
}

function describeStanding(status: Status): string {
  const { counts, features, spend, complete, needs, queue, stopped, finalRound, outOfRounds } = status;
  const flaky = flakesOf(status).map(({ feature }) => feature);
  const tally = `${counts.passing} of ${plural(features.length, "feature")} pass`;
  const due = queue[0]?.id ?? (finalRound && `the ${finalRound}'s round`);
  const next = due && !stopped ? [`Next is ${oneLine(due)}. To go on: lha run`] : [];
  const isDone = complete && !finalRound && flaky.length === 0;
  return [
    `${isDone ? `Nothing is left to do: ${tally}` : `${tally} (${describeCounts(counts)})`}. Spent ${describeCost(spend)}.`,
    ...(flaky.length > 0 ? [`${plural(flaky.length, "flaky check")}: ${oneLine(flaky.join(", "))}`] : []),
    ...outOfRounds,
    ...needs.map(({ text }) => text),
    ...next,
  ].join("\n");
}

/** One line on a run's progress, with the time and cost that are left, set against the budget. */
export function describeOutlook(project: Project, budgetFlag: number | undefined, parallel: number): string {
  const status = statusOf(project);
  const budget = budgetFlag ?? project.config.limits.project_usd;
  const { features, cost_usd, minutes, rough } = estimateRemaining(project, status);
  const tally = `${status.counts.passing}/${status.features.length} pass, ${describeCost(status.spend)} of ${dollars(budget)} spent`;
  if (features === 0) return tally;
  const time = describeMinutes(minutes / Math.min(parallel, features));
  const over = status.spend.cost_usd + cost_usd > budget ? ", which is more than the budget allows" : "";
  return `${tally}. Left: ${plural(features, "feature")}, ${rough ? "very roughly" : "about"} ${time} and ${dollars(cost_usd)}${over}`;
}

/** The end of `init`: on a terminal the plan, and always a rough cost and the next step. */
export function describeNewPlan(project: Project, budget: number | undefined, showPlan: boolean): string {
  const { features } = project.plan;
  const shown = features.slice(0, SHOWN_FEATURES).map(({ id, description }) => `  ${id}  ${oneLine(description, 100)}`);
  const more = features.length > SHOWN_FEATURES ? [`  … and ${features.length - SHOWN_FEATURES} more`] : [];
  return [
    ...(showPlan ? ["", ...shown, ...more, ""] : []),
    `${describeOutlook(project, budget, 1)}.`,
    `Read ${FILES.spec} and ${FILES.plan}, edit them if you like, and then: lha run`,
  ].join("\n");
}

function describeMinutes(minutes: number): string {
  return minutes < 90 ? plural(Math.max(1, Math.round(minutes)), "minute") : plural(Math.round(minutes / 60), "hour");
}
