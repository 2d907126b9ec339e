import { oneLine, plural } from "../../platform/text.ts";
import type { SessionRecord } from "../../project/records.ts";
import type { UnfinishedSession } from "../../project/spending.ts";
import { subjectOf } from "../../project/summary.ts";
import type { Spend } from "../../trace/spend.ts";
import { elapsed, spent, tokens } from "../units.ts";
import { control } from "./controls.ts";
import { anchor, badge, block, type Html, html, items, type ListRow, line, prose, time, verdictBlock } from "./html.ts";
import { lengthOf, type Report } from "./report.ts";
import type { DrawnTrace, TraceCache } from "./traces.ts";
import { waitingWork } from "./work.ts";

/** Of the full timelines on the page. The newest come first, and the rest get an outline. */
const TIMELINE_BYTES = 3e6;

const KINDS: Record<SessionRecord["kind"], string> = {
  init: "Plan and set up the project",
  add: "Extend the plan",
  feature: "Build a feature",
  repair: "Repair a feature",
  startup: "Make the app start again",
  specialist: "A specialist's session",
  decision: "A decision",
};

/** Sessions under way, then those on record, newest first. */
export function sessionRows(report: Report, traces: TraceCache, open: readonly UnfinishedSession[]): ListRow[] {
  const descriptions = new Map(report.status.features.map((feature) => [feature.id, feature.description]));
  // A feature's waiting work is in the feature's row.
  const waits = new Map(report.status.waiting.flatMap((wait) => (wait.feature === undefined ? [[wait.id, wait]] : [])));
  let room = TIMELINE_BYTES;
  // Pictures have a limit of their own.
  const embedded = traces.pictures.embeddedLength;
  const timelineOf = ({ id, kind }: SessionRecord): Html | undefined => {
    if (kind === "decision") return undefined;
    if (!traces.has(id)) return html`<p class="note">No timeline: the trace was pruned, or is on another machine.</p>`;
    if (room + traces.pictures.embeddedLength - embedded <= 0) {
      const note = html`<p class="note">Shortened to keep this page small. See <code>lha trace ${id}</code>.</p>`;
      return block("Timeline", html`${traces.outline(id)}${note}`);
    }
    const { timeline } = traces.whole(id);
    room -= timeline.source.length;
    return block("Timeline", timeline);
  };
  const recordedRow = (record: SessionRecord): ListRow => {
    const title = descriptions.get(record.feature ?? "") ?? KINDS[record.kind];
    return {
      id: anchor("session", record.id),
      facets: html`data-state="${record.outcome}"`,
      head: head(record.outcome, subjectOf(record), title, record.started, record),
      body: html`${account(record, report, descriptions)}<div class="wide">${waitingWork(waits.get(record.id), report)}</div><div class="wide">${timelineOf(record)}</div>`,
    };
  };
  // The record of a session that was paused is out of date once it has been resumed.
  const recorded = [...report.listed.values()].filter((record) => !open.some(({ id }) => id === record.id));
  return [...open.map((session) => openRow(session, traces.whole(session.id))), ...recorded.map(recordedRow)];
}

/** What is being worked on at this moment. */
export function nowRunning(open: readonly UnfinishedSession[], traces: TraceCache, canStop: boolean): Html {
  const card = ({ id, spend }: UnfinishedSession): Html => {
    const { label, title, step, doing } = traces.whole(id).activity;
    return html`<a class="card now" href="#${anchor("session", id)}">
      ${badge("running")}<span class="what"><b>${label}</b> ${line(title)}</span>
      <span class="aside">${step > 0 && `step ${step} · ${spent(spend)}`}</span><span class="doing">${doing || "starting"}</span></a>`;
  };
  const stop = html`<div class="controls" data-key="stop">
    ${control("Stop after this step", { do: "stop", urgency: "soon" })}${control("Stop now", { do: "stop", urgency: "now" })}</div>`;
  return html`${open.filter(({ running }) => running).map(card)}${canStop && stop}`;
}

function openRow({ id, running, spend }: UnfinishedSession, { activity, timeline }: DrawnTrace): ListRow {
  const state = running ? "running" : "interrupted";
  return {
    id: anchor("session", id),
    facets: html`data-state="${state}"`,
    head: head(state, activity.label, activity.title, activity.started, spend),
    // The same parts as a finished row, so that what the reader has opened stays open when it ends.
    body: html`<div></div><div></div><div class="wide"></div><div class="wide">${block("Timeline", timeline)}</div>`,
  };
}

function head(state: string, key: string, title: string, started: string | number, spend: Spend): Html {
  return html`${badge(state)}<span class="key">${oneLine(key, 60)}</span><span class="what">${line(title)}</span>
    <span class="tag">${time(started)}</span><span class="count">${spend.steps > 0 && plural(spend.steps, "step")}</span>
    <span class="amount">${spend.steps > 0 && spent(spend)}</span>`;
}

function account(record: SessionRecord, report: Report, descriptions: ReadonlyMap<string, string>): Html {
  const words = (title: string, text: string | undefined): Html =>
    block(title, text && html`<p>${prose(text, 1200)}</p>`);
  const list = (title: string, lines: string[] = []): Html =>
    block(title, lines.length > 0 && html`<ul>${items(lines, 5, (one) => prose(one, 400))}</ul>`);
  const facts = [
    html`<code>${oneLine(record.id, 80)}</code> ${record.kind}, ${elapsed(lengthOf(record))}`,
    record.feature && html`Feature <a href="#${anchor("feature", record.feature)}">${oneLine(record.feature, 60)}</a>`,
    record.at_end && "Ran because the plan was complete",
    record.steps > 0 && `Tokens: ${tokens(record.usage)}`,
    record.rejections ? `Turned back by the gate ${plural(record.rejections, "time")}` : "",
    record.added?.length ? `Added ${plural(record.added.length, "feature")}` : "",
    record.branch && html`Branch <code>${oneLine(record.branch)}</code>`,
    record.timing &&
      `The check of ${oneLine(record.timing.feature, 60)} went from ${record.timing.before_ms} ms to ${record.timing.after_ms} ms`,
  ];
  const demoted = record.demoted?.map(({ feature, reason }) => `${feature}: ${reason}`);
  const amended = record.amendments?.map(({ target, reason }) => `${target}: ${reason}`);
  const { journeys = [] } = record;
  const commit = report.commits.get(record.id);
  const journey = (id: string): Html =>
    html`<a href="#${anchor("feature", id)}">${oneLine(id, 60)}</a> ${line(descriptions.get(id) ?? "")}`;
  return html`<div>
      ${words("Summary", record.summary)}${words("Question", record.question)}${words("What went wrong", record.reflection)}
      ${list("Lessons", record.lessons)}${list("Found broken", demoted)}${list("Amended", amended)}
      ${block("Journeys stored", journeys.length > 0 && html`<ul>${items(journeys, 20, journey)}</ul>`)}
    </div>
    <div>
      ${block("Session", html`${facts.map((fact) => fact && html`<p>${fact}</p>`)}`)}
      ${verdictBlock(record)}
      ${block("Commit", commit && html`<p><code>${commit.hash.slice(0, 7)}</code> ${line(commit.subject)}</p>`)}
    </div>`;
}
