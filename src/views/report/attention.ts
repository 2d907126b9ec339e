import type { StatusReport } from "../../operations/status.ts";
import { clip, oneLine } from "../../platform/text.ts";
import type { Flake } from "../../project/records.ts";
import type { Need } from "../../project/state.ts";
import { flakesOf } from "../../project/summary.ts";
import { describeFleet } from "../fleet.ts";
import { describeStops, describeUnfinished } from "../stops.ts";
import { control, controls, remedyFor } from "./controls.ts";
import { anchor, type Html, html, items, line, prose, webLink } from "./html.ts";
import type { Report } from "./report.ts";

const MAX_ITEMS = 25;

/** Why nothing is running, in the words of `lha status`. */
export function stops(now: StatusReport): Html {
  const interrupted = now.unfinished.filter(({ running }) => !running).map(describeUnfinished);
  return card("Stopped", [...describeStops(now), ...interrupted], sentence);
}

export function fleet(now: StatusReport): Html {
  return card("Fleet", describeFleet(now.fleet), sentence);
}

export function attention(report: Report): Html {
  const { status, problems } = report;
  const needs = [...problems.map((text) => ({ key: text, text })), ...status.needs];
  const flake = ({ feature, evidence }: Flake): Html =>
    html`<a href="#${anchor("feature", feature)}">${oneLine(feature, 60)}</a> ${line(evidence, 300)}`;
  return html`${card("Needs a person", needs, (one) => need(one, report))}
    ${card("Flaky checks", flakesOf(status), flake)}${card("Warnings", status.outOfRounds, sentence)}`;
}

/** What every later session is told. */
export function notes(report: Report): Html {
  const list = report.notes.map(
    ({ id, text }) =>
      html`<li><p>${prose(text, 2000)}</p>${controls(report, control("Remove", { do: "remove_note", note: id }))}</li>`,
  );
  const add = controls(report, control("Add a note", { do: "note" }, "What should every later session know?"));
  return html`${list.length > 0 && html`<h3>Notes for every session</h3><ul>${list}</ul>`}${add}`;
}

function card<Item>(title: string, list: readonly Item[], show: (item: Item) => Html): Html {
  return html`${list.length > 0 && html`<div class="card attention"><h2>${title}</h2><ul>${items(list, MAX_ITEMS, show)}</ul></div>`}`;
}

function need({ text, feature: id, wait }: Need, report: Report): Html {
  const feature = report.status.features.find((one) => one.id === id);
  const href = `#${id === undefined ? anchor("session", wait?.id ?? "") : anchor("feature", id)}`;
  const isNamed = id !== undefined && text.startsWith(`${id} `);
  const isStop = !wait && id === undefined && text.endsWith("lha feature retry");
  const remedy = isStop ? control("Retry all", { do: "retry" }) : feature && remedyFor(feature);
  return html`${isNamed && html`<a href="${href}">${oneLine(id, 60)}</a>`}${sentence(isNamed ? text.slice(id.length) : text)}
    ${wait?.outcome === "waiting" && html` <a href="${href}">See the changes</a>`}${controls(report, remedy)}`;
}

/** Such a sentence ends in its command, or in an address. */
function sentence(text: string): Html {
  const [, words = text, end = ""] = /^(.*: )((?:lha |git |https?:\/\/).*)$/s.exec(text) ?? [];
  const last = end.startsWith("http") ? webLink(end) : end && html`<code>${clip(end, 400)}</code>`;
  return html`${words.startsWith(" ") && " "}${prose(words, 1500)}${last && html` ${last}`}`;
}
