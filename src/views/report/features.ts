import { oneLine, plural } from "../../platform/text.ts";
import type { SessionRecord } from "../../project/records.ts";
import type { FeatureStatus } from "../../project/state.ts";
import { addSpend, NO_SPEND } from "../../trace/spend.ts";
import { spent } from "../units.ts";
import { anchor, badge, block, type Html, html, items, type ListRow, prose, resultBlocks, time } from "./html.ts";
import { STATES } from "./overview.ts";
import { proof } from "./proof.ts";
import type { Report } from "./report.ts";
import type { Picture, TraceCache } from "./traces.ts";

/** Of the text in all the open rows. It is ample for 2,000 features of the usual length. */
const DETAIL_BYTES = 8e6;
const MAX_ATTEMPTS = 10;
/** Of the screenshots in a file, before base64. The newest come first. */
const EMBEDDED_BYTES = 9e6;
const LATEST = 4;
const FLAKY = html`<span class="badge" data-tone="warning">flaky</span> `;

/** A feature's screenshot. It has no `src` if the file had no room for it. */
export interface Shot {
  ok: boolean;
  src?: string;
}

export function featureRows(report: Report, shots: Map<FeatureStatus, Shot>): ListRow[] {
  let room = DETAIL_BYTES;
  return report.status.features.map((feature) => {
    const shot = shots.get(feature);
    const needsAttention = feature.state === "blocked" || feature.wait !== undefined || feature.flaky !== undefined;
    const body = room > 0 || needsAttention ? details(feature, report, shot) : leftOut(feature);
    room -= body.source.length - (shot?.src?.length ?? 0);
    const own = feature.history.filter((record) => record.feature === feature.id);
    const spend = own.reduce(addSpend, NO_SPEND);
    return {
      id: anchor("feature", feature.id),
      facets: html`data-state="${feature.state}" data-group="${categoryOf(feature)}"`,
      head: html`${badge(feature.state)}<span class="key">${oneLine(feature.id, 60)}</span>
        <span class="what">${feature.flaky && FLAKY}${oneLine(feature.description, 600)}</span><span class="tag">${categoryOf(feature)}</span>
        <span class="count">${feature.attempts > 0 && plural(feature.attempts, "attempt")}</span>
        <span class="amount">${spend.steps > 0 && spent(spend)}</span>`,
      body,
    };
  });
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

function details(feature: FeatureStatus, report: Report, shot: Shot | undefined): Html {
  const work = feature.history.filter((record) => record.feature === feature.id && record.kind !== "decision");
  const landed = work.findLast((record) => record.outcome === "passed" || record.outcome === "waiting");
  const link = (id: string): Html => html`<a href="#${anchor("feature", id)}">${oneLine(id, 60)}</a>`;
  const history = feature.history.toReversed();
  return html`<div>
      ${proof(feature, report)}
      ${block("Flaky", feature.flaky && html`<p>${prose(feature.flaky.evidence, 2000)}</p>`)}
      ${block("Depends on", feature.depends_on.length > 0 && html`<ul class="inline">${items(feature.depends_on, 30, link)}</ul>`)}
      ${block("Attempts", history.length > 0 && html`<ul class="attempts">${items(history, MAX_ATTEMPTS, (record) => attempt(record, feature, report))}</ul>`)}
    </div>
    <div>
      ${shot && block(shot.ok ? "Screenshot" : "Where the check failed", screenshot(shot, feature))}
      ${resultBlocks(work.findLast((record) => record.verdict)?.verdict, landed && report.commits.get(landed.id))}
    </div>`;
}

function screenshot({ src }: Shot, feature: FeatureStatus): Html {
  if (!src) return html`<p class="note">Left out to keep this file small. <code>lha ui</code> shows it.</p>`;
  return html`<button type="button" class="shot" title="Enlarge">
    <img loading="lazy" src="${src}" alt="The app during the check of ${oneLine(feature.id, 60)}"></button>`;
}

function attempt(record: SessionRecord, feature: FeatureStatus, report: Report): Html {
  const demotion = record.demoted?.find((one) => one.feature === feature.id);
  const when = report.listed.has(record.id)
    ? html`<a href="#${anchor("session", record.id)}">${time(record.ended)}</a>`
    : time(record.ended);
  const broken = demotion && html`<div>${badge("broken")}${when}</div><p>${prose(demotion.reason, 600)}</p>`;
  if (demotion && record.feature !== feature.id) return html`${broken}`;
  const facts = record.steps > 0 && html`<span class="aside">${plural(record.steps, "step")} · ${spent(record)}</span>`;
  const words = record.question ?? record.reflection ?? record.summary;
  return html`<div>${badge(record.outcome)}${when}${facts}</div>${words && html`<p>${prose(words, 600)}</p>`}${broken}`;
}

function leftOut(feature: FeatureStatus): Html {
  return html`<p class="note">Left out to keep this page small. See <code>lha feature show ${oneLine(feature.id, 60)}</code>.</p>`;
}

/** Each feature's screenshot from its last attempt, newest first: embedded for a file, by address when served. */
export function shotsOf({ status }: Report, traces: TraceCache, embed: boolean): Map<FeatureStatus, Shot> {
  const attempts = status.features.flatMap((feature) => {
    const record = feature.history.findLast(
      ({ kind, outcome, feature: id }) =>
        id === feature.id && kind !== "decision" && ["passed", "failed", "waiting"].includes(outcome),
    );
    return record && traces.has(record.id) ? [{ feature, record }] : [];
  });
  const shots = new Map<FeatureStatus, Shot>();
  let room = EMBEDDED_BYTES;
  for (const { feature, record } of attempts.sort((a, b) => b.record.seq - a.record.seq)) {
    const picture = traces.picture(record.id);
    if (!picture) continue;
    // The gallery holds a second copy of the first few.
    const bytes = embed ? picture.bytes * (latest(shots).length < LATEST ? 2 : 1) : 0;
    const fits = bytes <= room;
    if (fits) room -= bytes;
    shots.set(feature, { ok: picture.ok, src: fits ? sourceOf(picture, traces, embed) : undefined });
  }
  return shots;
}

function sourceOf({ session, file }: Picture, traces: TraceCache, embed: boolean): string | undefined {
  if (!embed) return `images/${encodeURIComponent(session)}/${file}`;
  const image = traces.image(session, file);
  return image && `data:${image.type};base64,${image.bytes.toString("base64")}`;
}

export function gallery(shots: Map<FeatureStatus, Shot>): Html {
  const cards = latest(shots).map(
    ([feature, { src }]) => html`<a class="card" href="#${anchor("feature", feature.id)}">
      <img src="${src}" alt=""><span><b>${oneLine(feature.id)}</b> ${oneLine(feature.description)}</span></a>`,
  );
  return html`${cards.length > 0 && html`<h2>Latest to pass</h2><div class="gallery">${cards}</div>`}`;
}

function latest(shots: Map<FeatureStatus, Shot>): [FeatureStatus, Shot][] {
  const found: [FeatureStatus, Shot][] = [];
  for (const [feature, shot] of shots) {
    if (found.length === LATEST) break;
    if (shot.src && shot.ok && feature.state === "passing") found.push([feature, shot]);
  }
  return found;
}
