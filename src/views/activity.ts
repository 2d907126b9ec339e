import { oneLine } from "../platform/text.ts";
import type { EventOf, TraceEvent } from "../trace/events.ts";
import { addSpend, NO_SPEND, type Spend, spendOf } from "../trace/spend.ts";
import { gistOf } from "./calls.ts";

/** What one session is doing now. Events outside any session have one too, with no label. */
export class Activity {
  readonly started: number;
  /** The feature's id, or the kind of session. */
  label = "";
  title = "";
  step = 0;
  spend: Spend = NO_SPEND;
  doing = "";
  progress: EventOf<"progress"> | undefined;
  /** The agents at work, beside the main one. */
  readonly helpers = new Set<string>();

  constructor(started: number) {
    this.started = started;
  }

  hear(event: TraceEvent): void {
    if (event.type === "progress") {
      this.progress = event.total !== undefined && event.done >= event.total ? undefined : event;
      return;
    }
    // A bar that never reaches its end must not stay for ever.
    if (["phase", "gate_started", "gate_rule", "gate_finished"].includes(event.type)) this.progress = undefined;
    if (event.type === "session_started" || event.type === "session_resumed") {
      const kind = event.role ?? (event.type === "session_started" ? event.kind : "session");
      this.label = oneLine(event.feature ?? kind, 24);
      this.title = oneLine(titleOf(event));
      if (event.type === "session_resumed" && event.spend) [this.spend, this.step] = [event.spend, event.spend.steps];
    } else if (event.type === "reply") {
      this.step = Math.max(this.step, event.step);
      this.spend = addSpend(this.spend, spendOf([event]));
    } else if (event.type === "agent_started" && event.parent) {
      this.helpers.add(event.agent);
    } else if (event.type === "agent_finished") {
      this.helpers.delete(event.agent);
    }
    this.doing = doingAfter(event) ?? this.doing;
  }
}

function doingAfter(event: TraceEvent): string | undefined {
  switch (event.type) {
    case "phase":
      return oneLine(event.name);
    case "tool_started":
      return `${speaker(event.agent)}${oneLine(event.name, 40)} ${gistOf(event.input, 200)}`.trim();
    case "agent_started":
    case "message":
    case "compacted":
    case "tool_result":
      return `${speaker(event.agent)}waiting for the model`;
    case "retry":
      return `${speaker(event.agent)}waiting to try the model again`;
    case "gate_started":
    case "gate_rule":
      return "at the gate";
    default:
      return undefined;
  }
}

/** A session's title without its feature's id, which the views show apart. */
export function titleOf({ title, feature }: { title: string; feature?: string }): string {
  return feature && title.startsWith(`${feature}: `) ? title.slice(feature.length + 2) : title;
}

/** The main agent goes unnamed. */
export function speaker(agent: string): string {
  return agent === "main" ? "" : `${oneLine(agent, 40)}: `;
}
