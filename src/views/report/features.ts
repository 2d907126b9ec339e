import { clip, oneLine, plural } from "../../platform/text.ts";
import type { SessionRecord } from "../../project/records.ts";
import type { UnfinishedSession } from "../../project/spending.ts";
import type { FeatureStatus } from "../../project/state.ts";
import { type Cause, type Explanation, explain, spendOn } from "../explain.ts";
import { spent } from "../units.ts";
import { featureControls } from "./controls.ts";
import { anchor, badge, block, type Html, html, items, type ListRow, line, prose, time, verdictBlock } from "./html.ts";
import { STATES } from "./overview.ts";
import { proof } from "./proof.ts";
import type { Report } from "./report.ts";
import { landedWork, waitingWork } from "./work.ts";

/** Of the text in all the open rows, without pictures and diffs. It is ample for 2,000 features of the usual length. */
const DETAIL_BYTES = 8e6;
const MAX_ATTEMPTS = 10;
const FLAKY = html`<span class="badge" data-tone="warning">flaky</span> `;

export function featureRows(report: Report, shots: ReadonlyMap<string, Html>): ListRow[] {
  let room = DETAIL_BYTES;
  return report.status.features.map((feature) => {
    const why = explain(feature, report.demotions.get(feature.id));
    const needsAttention = feature.state === "blocked" || feature.wait !== undefined || feature.flaky !== undefined;
    const row = {
      id: anchor("feature", feature.id),
      facets: html`data-state="${feature.state}" data-group="${categoryOf(feature)}"`,
      head: head(feature, why, []),
    };
    if (room <= 0 && !needsAttention) return { ...row, body: leftOut(feature) };
    const text = details(feature, why, report);
    room -= text.source.length;
    const isProved = feature.state === "passing" || feature.wait?.outcome === "waiting";
    // An approval of work that has since broken, or been taken back, says nothing of the feature as it is.
    const reviewed = isProved ? feature.history.findLast(({ verdict }) => verdict) : undefined;
    const body = html`${text}<div>${shots.get(feature.id)}${verdictBlock(reviewed)}</div>
      <div class="wide">${waitingWork(feature.wait, report)}${landedWork(feature, report)}</div>`;
    return { ...row, body };
  });
}

/** The rows, with those that a session is at work on brought up to date. */
export function withOpenSessions(rows: ListRow[], report: Report, open: readonly UnfinishedSession[]): ListRow[] {
  return rows.map((row, index) => {
    const feature = report.status.features[index];
    const own = open.filter((session) => session.feature === feature?.id);
    if (!feature || own.length === 0) return row;
    return { ...row, head: head(feature, explain(feature, report.demotions.get(feature.id)), own) };
  });
}

function head(feature: FeatureStatus, { remark }: Explanation, open: readonly UnfinishedSession[]): Html {
  const spend = spendOn(feature, open);
  const activity = open.length > 0 && (open.some(({ running }) => running) ? "running" : "interrupted");
  const isUntried = remark === "not tried yet";
  const marks = [activity, !isUntried && remark].map((mark) => mark && html`${badge(mark)} `);
  return html`${badge(feature.state)}<span class="key">${oneLine(feature.id, 60)}</span>
    <span class="what">${marks}${feature.flaky && FLAKY}${line(feature.description, 600)}</span><span class="tag">${categoryOf(feature)}</span>
    <span class="count">${feature.attempts > 0 ? plural(feature.attempts, "attempt") : isUntried && !activity && remark}</span>
    <span class="amount">${spend.steps > 0 && spent(spend)}</span>`;
}

export function featureFilters({ status }: Report): Html {
  const chip = (value: string, name: string, count: number): Html =>
    html`<label class="chip" ${count === 0 && value !== "" && html`data-empty`}>
      <input type="radio" name="state" value="${value}" ${value === "" && html`checked`}>${name} <b>${count}</b></label>`;
  const options = [...new Set(status.features.map(categoryOf))]
    .filter(Boolean)
    .map((name) => html`<option value="${name}">${name}</option>`);
  return html`<div class="chips" role="radiogroup" aria-label="State">
      ${chip("", "all", status.features.length)}${STATES.map((state) => chip(state, state, status.counts[state]))}
    </div>
    <select name="group" aria-label="Category"><option value="">All categories</option>${options}</select>`;
}

function categoryOf(feature: FeatureStatus): string {
  return oneLine(feature.category, 60);
}

function details(feature: FeatureStatus, { meaning, causes }: Explanation, report: Report): Html {
  const link = (id: string): Html => html`<a href="#${anchor("feature", id)}">${oneLine(id, 60)}</a>`;
  const history = feature.history.toReversed();
  const question = feature.wait?.question;
  return html`<div class="wide why">
      <p>${meaning}</p>${question && html`<blockquote>${prose(question, 2000)}</blockquote>`}${causes.map(cause)}
      ${featureControls(feature, report)}
    </div>
    <div>
      ${proof(feature, report)}
      ${block("Flaky", feature.flaky && html`<p>${prose(feature.flaky.evidence, 2000)}</p>`)}
      ${block("Depends on", feature.depends_on.length > 0 && html`<ul class="inline">${items(feature.depends_on, 30, link)}</ul>`)}
      ${block("Attempts", history.length > 0 && html`<ul class="attempts">${items(history, MAX_ATTEMPTS, (record) => attempt(record, feature, report))}</ul>`)}
    </div>`;
}

function cause({ label, text, when, isOutput }: Cause): Html {
  const words = isOutput ? html`<pre>${clip(text.trimEnd(), 2000)}</pre>` : html`<p>${prose(text, 2000)}</p>`;
  return html`<div class="block"><h3>${oneLine(label)} · ${time(when)}</h3>${words}</div>`;
}

function attempt(record: SessionRecord, feature: FeatureStatus, report: Report): Html {
  const demotion = record.demoted?.find((one) => one.feature === feature.id);
  const when = report.listed.has(record.id)
    ? html`<a href="#${anchor("session", record.id)}">${time(record.ended)}</a>`
    : time(record.ended);
  const broken = demotion && html`<div>${badge("broken")}${when}</div><p>${prose(demotion.reason, 600)}</p>`;
  const facts = record.steps > 0 && html`<span class="aside">${plural(record.steps, "step")} · ${spent(record)}</span>`;
  const words = record.reflection ?? (record.summary || record.pull?.url);
  return html`<div>${badge(record.outcome)}${when}${facts}</div>${words && html`<p>${prose(words, 600)}</p>`}${broken}`;
}

function leftOut(feature: FeatureStatus): Html {
  return html`<p class="note">Left out to keep this page small. See <code>lha feature show ${oneLine(feature.id, 60)}</code>.</p>`;
}
