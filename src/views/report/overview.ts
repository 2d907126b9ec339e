import type { StatusReport } from "../../operations/status.ts";
import { dollars, oneLine, plural } from "../../platform/text.ts";
import type { FeatureState, Status } from "../../project/state.ts";
import { type Category, categoriesOf } from "../../project/summary.ts";
import { totalTokens } from "../../trace/spend.ts";
import { MEANINGS } from "../explain.ts";
import { compact, elapsed } from "../units.ts";
import { courseCharts, historyOf } from "./charts.ts";
import { anchor, type Html, html, items, line } from "./html.ts";
import type { Report } from "./report.ts";

export const STATES: readonly FeatureState[] = ["passing", "claimed", "waiting", "blocked", "skipped", "failing"];
const MAX_CATEGORIES = 12;

/** How far the project is, and what comes after the work that is under way. */
export function headline({ name, counts, features, upNext, complete, finalRound }: StatusReport): Html {
  const total = features.length;
  const next = upNext
    ? html`Next: <a href="#${anchor("feature", upNext.id)}">${oneLine(upNext.id)}</a> ${line(upNext.title, 140)}`
    : finalRound
      ? `Next: the ${oneLine(finalRound, 40)} goes over the finished plan.`
      : complete && "Nothing is left to do.";
  return html`<div class="title">
      <div><h1>${oneLine(name)}</h1><p>${next}</p></div>
      <p class="score"><b>${counts.passing}</b> of ${plural(total, "feature")} ${total === 1 ? "passes" : "pass"}</p>
    </div>`;
}

export function progress(report: Report, now: StatusReport): Html {
  const { counts, spend } = now;
  const moments = historyOf(report, spend);
  const legend = STATES.filter((state) => counts[state] > 0).map(
    (state) => html`<li data-tone="${state}"><b>${counts[state]} ${state}</b>: ${MEANINGS[state]}</li>`,
  );
  return html`<div class="card summary">
      <div class="standing">${bar(counts)}<ul class="legend">${legend}</ul></div>
      <dl class="figures">${figures(report, now, moments.at(-1)?.worked ?? 0)}</dl>
    </div>
    ${courseCharts(moments)}`;
}

function figures(
  { records }: Report,
  { counts, spend, estimate, limits, sessions }: StatusReport,
  worked: number,
): Html[] {
  const figure = (name: string, value: string, note: string): Html =>
    html`<div><dt>${name}</dt><dd><b>${value}</b>${note}</dd></div>`;
  const failed = records.filter((record) => record.outcome === "failed").length;
  const unpriced = spend.unpriced_tokens > 0 ? `, plus ${compact(spend.unpriced_tokens)} unpriced tokens` : "";
  const each = counts.passing > 0 && spend.cost_usd > 0 ? dollars(spend.cost_usd / counts.passing) : "–";
  const time =
    estimate.minutes < 59.5
      ? `${Math.max(1, Math.round(estimate.minutes))}m`
      : elapsed(estimate.minutes * 60_000 + 30_000);
  const remaining = `${plural(estimate.features, "feature")}, ${estimate.rough ? "very roughly" : "about"} ${time}`;
  return [
    figure("Spent", dollars(spend.cost_usd), `of a ${dollars(limits.project_usd)} budget${unpriced}`),
    figure("Per passing feature", each, `${compact(totalTokens(spend.usage))} tokens in all`),
    figure("Sessions", String(sessions), `${failed} failed, ${elapsed(worked)} of work`),
    estimate.features > 0
      ? figure("Estimate to finish", dollars(estimate.cost_usd), remaining)
      : figure("Steps", String(spend.steps), "replies of the model"),
  ];
}

/** Progress by category, the largest first. One category says nothing that the total does not. */
export function categories({ status }: Report): Html {
  const groups = categoriesOf(status.features).sort((a, b) => b.total - a.total);
  const row = (group: Category): Html =>
    html`<span>${oneLine(group.name, 60) || "no category"}</span><span>${group.passing} / ${group.total}</span>${bar(group)}`;
  return html`${groups.length > 1 && html`<ul class="categories" aria-label="By category">${items(groups, MAX_CATEGORIES, row)}</ul>`}`;
}

function bar(counts: Status["counts"]): Html {
  let start = 0;
  const parts = STATES.map((state) => {
    const count = counts[state];
    start += count;
    return count > 0 && html`<rect data-tone="${state}" x="${start - count}" width="${count}" height="1"/>`;
  });
  return html`<svg class="bar" viewBox="0 0 ${start || 1} 1" preserveAspectRatio="none" aria-hidden="true">${parts}</svg>`;
}
