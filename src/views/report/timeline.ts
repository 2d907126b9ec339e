import { clip, clipStart, oneLine } from "../../platform/text.ts";
import type { EventOf, Part, TraceEvent } from "../../trace/events.ts";
import { gistOf, inputText, textOf, wordsOf } from "../calls.ts";
import { gatherAgents, Nesting } from "../nesting.ts";
import { duration, elapsed, replyCost, tokens } from "../units.ts";
import { badge, type Html, html, line, prose } from "./html.ts";

const MAX_ENTRIES = 400;
const QUOTE_BYTES = 700;
const LANES = { reply: "model", tool_result: "tools", gate_finished: "gate" } as const;

type ToolResults = Map<string, EventOf<"tool_result">>;
type ShowPicture = (file: string) => Html;

/** Where a session's time went, then its steps, with subagents and the gate indented. */
export function timeline(events: readonly TraceEvent[], picture: ShowPicture): Html {
  const clock = workingClock(events);
  const results: ToolResults = new Map(
    events.flatMap((e) => (e.type === "tool_result" ? [[`${e.agent} ${e.id}`, e]] : [])),
  );
  const nesting = new Nesting();
  const places = new Map(events.map((event, index) => [event, index]));
  const entries = gatherAgents(events).flatMap((event) => {
    const depth = Math.min(nesting.depthOf(event), 3);
    const content = entry(event, results, picture);
    const at = html`<span class="at">${elapsed(clock.get(event) ?? 0)}</span>`;
    return content
      ? [html`<li data-key="${places.get(event)}" data-depth="${depth}">${at}<div class="entry">${content}</div></li>`]
      : [];
  });
  const extra = entries.length - MAX_ENTRIES;
  if (extra > 0) entries.splice(MAX_ENTRIES / 2, extra, html`<li class="rest">${extra} entries are left out</li>`);
  return html`${lanes(events, clock)}<ol class="timeline">${entries}</ol>`;
}

/** The lanes, and the main agent's calls in a line. It quotes nothing, so it stays small. */
export function outline(events: readonly TraceEvent[]): Html {
  const names = events.flatMap((event) =>
    event.type === "tool_started" && event.agent === "main" ? [event.name] : [],
  );
  const calls = names.filter((name, index) => name !== names[index - 1] && /^[a-z_]+$/.test(name)).join(" → ");
  return html`${lanes(events, workingClock(events))}<p>${clip(calls, QUOTE_BYTES)}</p>`;
}

/** The time of each event from the session's start, without the waits before a resume. */
function workingClock(events: readonly TraceEvent[]): Map<TraceEvent, number> {
  let total = 0;
  return new Map(
    events.map((event, index) => {
      if (event.type !== "session_resumed") total += Math.max(0, event.t - (events[index - 1]?.t ?? event.t));
      return [event, total];
    }),
  );
}

function lanes(events: readonly TraceEvent[], clock: Map<TraceEvent, number>): Html {
  const whole = Math.max(1, [...clock.values()].at(-1) ?? 0);
  const place = (ms: number): number => Math.round((1000 * Math.max(0, ms)) / whole);
  const rows = Object.entries(LANES).map(([type, name]) => {
    const spans = events.flatMap((event) =>
      // `submit` lasts as long as the gate, which has a lane of its own.
      event.type === type && "ms" in event && !("name" in event && event.name === "submit") ? [event] : [],
    );
    const marks = spans.map(
      (span) => `M${Math.min(997, place((clock.get(span) ?? 0) - span.ms))} 0h${Math.max(3, place(span.ms))}`,
    );
    return html`<span>${name}</span>
      <svg viewBox="0 -1 1000 2" preserveAspectRatio="none" aria-hidden="true"><path class="${name}" d="${[...new Set(marks)].join("")}"/></svg>
      <span>${duration(spans.reduce((sum, span) => sum + span.ms, 0))}</span>`;
  });
  return html`<div class="lanes">${rows}</div>`;
}

function entry(event: TraceEvent, results: ToolResults, picture: ShowPicture): Html | undefined {
  switch (event.type) {
    case "phase":
      return html`<span class="aside">${oneLine(event.name)}</span>`;
    case "warning":
      return html`${badge("warning")} ${line(event.message, 400)}`;
    case "retry":
      return html`${badge("retry")} ${oneLine(event.reason)}`;
    case "session_paused":
      return html`${badge("paused")} ${line(event.reason, 400)}`;
    case "session_resumed":
      return badge("resumed");
    case "session_finished":
      return html`${badge(event.outcome)} ${line(event.message, 400)}`;
    case "agent_started":
      return html`<b class="who">${oneLine(event.role)}</b> <span class="aside">${oneLine(event.parent ? `${event.agent} · ${event.model}` : event.model)}</span>`;
    case "agent_finished":
      return event.outcome === "done" ? undefined : html`${badge(event.outcome)} ${line(event.reason ?? "", 400)}`;
    case "message":
      return fold(html`<span class="aside">lha says</span>`, "", quoteParts(event.content, picture));
    case "compacted":
      return fold(html`<span class="aside">Starts again from a summary</span>`, "", quoteParts(event.content, picture));
    case "reply":
      return step(event);
    case "tool_started":
      return call(event, results.get(`${event.agent} ${event.id}`), picture);
    case "gate_started":
      return html`<b class="who">gate</b>`;
    case "gate_rule": {
      const mark = html`<b data-tone="${event.ok ? "passed" : "failed"}">${event.ok ? "✓" : "✗"}</b>`;
      // A rule whose result was known already took no time worth telling.
      const took = event.ms > 0 ? duration(event.ms) : "";
      return fold(
        html`${mark} ${oneLine(event.name)}`,
        took,
        html`${quote(event.detail)}${event.screenshots?.map(picture)}`,
      );
    }
    default:
      return undefined;
  }
}

function step(reply: EventOf<"reply">): Html {
  const words = wordsOf(reply.content, "text");
  const facts = [duration(reply.ms), tokens(reply.usage), replyCost(reply.cost_usd)].join(" · ");
  return html`<b>Step ${reply.step}</b> <span class="aside">${facts}</span> ${reply.discarded && badge("discarded")}
    ${words && html`<p>${prose(words, QUOTE_BYTES)}</p>`}`;
}

function call(start: EventOf<"tool_started">, result: EventOf<"tool_result"> | undefined, picture: ShowPicture): Html {
  const title = html`<code>${oneLine(start.name, 40)}</code> ${result?.is_error && badge("error")} ${gistOf(start.input, 120)}`;
  const body = html`${quote(inputText(start.input))}${result && quoteParts(result.content, picture)}`;
  return fold(title, result ? duration(result.ms) : "no result", body);
}

function fold(title: Html, facts: string, body: Html): Html {
  const head = html`<span class="gist">${title}</span><span class="aside">${facts}</span>`;
  return body.source
    ? html`<details><summary>${head}</summary>${body}</details>`
    : html`<div class="flat">${head}</div>`;
}

function quoteParts(parts: readonly Part[], picture: ShowPicture): Html {
  return html`${quote(textOf(parts, () => ""))}${parts.map((part) => part.type === "image" && picture(part.file))}`;
}

/** Long text keeps its start and its end. */
function quote(text: string): Html {
  const fits = Buffer.byteLength(text) <= QUOTE_BYTES;
  const shown = fits ? text : `${clip(text, QUOTE_BYTES * 0.6)}\n${clipStart(text, QUOTE_BYTES * 0.4)}`;
  return html`${shown.trim() && html`<pre>${shown.trimEnd()}</pre>`}`;
}
