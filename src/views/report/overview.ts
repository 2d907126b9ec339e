import { clip, dollars, oneLine, plural } from "../../platform/text.ts";
import type { Flake } from "../../project/records.ts";
import type { FeatureState, FeatureStatus, Status } from "../../project/state.ts";
import { type Category, categoriesOf, flakesOf } from "../../project/summary.ts";
import { type Spend, totalTokens } from "../../trace/spend.ts";
import { compact, elapsed } from "../units.ts";
import { charts, historyOf } from "./charts.ts";
import { anchor, type Html, html, items } from "./html.ts";
import type { Report } from "./report.ts";

export const STATES: readonly FeatureState[] = ["passing", "claimed", "waiting", "blocked", "skipped", "failing"];
const MAX_CATEGORIES = 12;

/** The top of the page: how far the project is, and what needs a person. */
export function headline({ name, status }: Report): Html {
  const [next] = status.queue;
  const total = status.features.length;
  const nextUp =
    next &&
    html`Next: <a href="#${anchor("feature", next.id)}">${oneLine(next.id)}</a> ${oneLine(next.description, 140)}`;
  const needs = html`<div class="card attention"><h2>Needs a person</h2>
    <ul>${items(status.needsPerson, 25, (sentence) => need(sentence, status.features))}</ul></div>`;
  return html`<div class="title">
      <div><h1>${oneLine(name)}</h1><p>${nextUp ?? (status.complete && "Nothing is left to do.")}</p></div>
      <p class="score"><b>${status.counts.passing}</b> of ${plural(total, "feature")} ${total === 1 ? "passes" : "pass"}</p>
    </div>
    ${status.needsPerson.length > 0 && needs}${flakyChecks(status)}`;
}

function flakyChecks(status: Status): Html {
  const flakes = flakesOf(status);
  const line = ({ feature, evidence }: Flake): Html =>
    html`<a href="#${anchor("feature", feature)}">${oneLine(feature, 60)}</a> ${oneLine(evidence, 300)}`;
  return html`${flakes.length > 0 && html`<div class="card attention"><h2>Flaky checks</h2><ul>${items(flakes, 25, line)}</ul></div>`}`;
}

/** Such a sentence begins with its feature and ends in its command. */
function need(sentence: string, features: readonly FeatureStatus[]): Html {
  const id = features.find((feature) => sentence.startsWith(`${feature.id} `))?.id ?? "";
  const [, words = sentence.slice(id.length), command] =
    /^(.*: )((?:lha|git) .*)$/s.exec(sentence.slice(id.length)) ?? [];
  const link = id && html`<a href="#${anchor("feature", id)}">${oneLine(id, 60)}</a>`;
  return html`${link}${clip(words, 1500)}${command && html`<code>${clip(command, 400)}</code>`}`;
}

/** `spend` includes the sessions that are under way. */
export function progress(report: Report, spend: Spend): Html {
  const { status } = report;
  const moments = historyOf(report);
  const legend = STATES.filter((state) => status.counts[state] > 0).map(
    (state) => html`<li data-tone="${state}"><b>${status.counts[state]}</b> ${state}</li>`,
  );
  return html`<div class="card summary">
      <div class="standing">${bar(status.counts)}<ul class="legend">${legend}</ul></div>
      <dl class="figures">${figures(report, spend, moments.at(-1)?.worked ?? 0)}</dl>
    </div>
    ${charts(moments)}`;
}

function figures({ status, records, project, estimate }: Report, spend: Spend, worked: number): Html[] {
  const { counts } = status;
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
    figure("Spent", dollars(spend.cost_usd), `of a ${dollars(project.config.limits.project_usd)} budget${unpriced}`),
    figure("Per passing feature", each, `${compact(totalTokens(spend.usage))} tokens in all`),
    figure("Sessions", String(status.sessions), `${failed} failed, ${elapsed(worked)} of work`),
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
