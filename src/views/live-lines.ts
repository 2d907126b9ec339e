import { oneLine, plural, printable } from "../platform/text.ts";
import type { EventOf, TraceEvent } from "../trace/events.ts";
import { type Activity, speaker } from "./activity.ts";
import { gistOf, textOf } from "./calls.ts";
import { type Colors, paintOutcome } from "./colors.ts";
import { duration, elapsed, spent } from "./units.ts";

const BAR_CELLS = 20;
/** Counts beyond this are bytes or the like, and read better as a share. */
const LARGEST_COUNT = 100_000;

/** The line that an event leaves in the log, if it deserves one. */
export function logLine(event: TraceEvent, activity: Activity, c: Colors): string | undefined {
  if (event.type === "warning") return `${c.yellow("warning:")} ${printable(event.message)}`;
  const text = describe(event, activity, c);
  return text && activity.label ? `${c.cyan(activity.label)} ${text}` : text;
}

function describe(event: TraceEvent, activity: Activity, c: Colors): string | undefined {
  const clock = elapsed(event.t - activity.started);
  switch (event.type) {
    case "session_started":
      return c.bold(activity.title);
    case "session_resumed":
      return `${c.bold(activity.title)} (resumed)`;
    case "session_paused":
      return `${c.yellow("paused")} ${c.dim(`after ${clock}, ${spent(activity.spend)}`)}`;
    case "session_finished": {
      const cost = spent({ ...activity.spend, cost_usd: event.cost_usd });
      return `${paintOutcome(event.outcome, c)} ${c.dim(`after ${plural(activity.step, "step")}, ${clock}, ${cost}`)}`;
    }
    case "phase":
      return oneLine(event.name);
    case "progress":
      return progressText(event);
    case "tool_started": {
      const call = `${speaker(event.agent)}${c.bold(oneLine(event.name, 40))} ${gistOf(event.input, 72)}`.trim();
      return `${c.dim(`step ${activity.step}`)} ${call} ${c.dim(`(${clock}, ${spent(activity.spend)})`)}`;
    }
    case "tool_result":
      if (!event.is_error) return undefined;
      return `  ${speaker(event.agent)}${c.red(`${oneLine(event.name, 40)} failed:`)} ${oneLine(textOf(event.content), 140)}`;
    case "retry":
      return `  ${c.yellow(`trying again in ${duration(event.wait_ms)}:`)} ${oneLine(event.reason)}`;
    case "compacted":
      return `  ${speaker(event.agent)}the conversation was summarised to fit the context`;
    case "agent_finished":
      if (event.outcome === "done" || event.agent === "main") return undefined;
      return `  ${speaker(event.agent)}${event.outcome} ${oneLine(event.reason ?? "")}`.trimEnd();
    case "gate_rule": {
      const rule = `${oneLine(event.name)} ${c.dim(`(${duration(event.ms)})`)}`;
      return event.ok
        ? `  gate ${c.green("✓")} ${rule}`
        : `  gate ${c.red("✗")} ${rule}: ${oneLine(event.detail, 240)}`;
    }
    default:
      return undefined;
  }
}

/** One session's part of the live block. No line is wider than `columns`, so the block does not jump as text changes. */
export function blockLines(activity: Activity, now: number, columns: number, c: Colors): string[] {
  const fit = (text: string, used: number): string => oneLine(text, Math.max(8, columns - used - 1));
  const lines: string[] = [];
  if (activity.label) {
    const helpers = activity.helpers.size > 1 ? [`${activity.helpers.size + 1} agents`] : [];
    const step = activity.step > 0 ? [`step ${activity.step}`] : [];
    const meter = [...step, elapsed(now - activity.started), spent(activity.spend), ...helpers].join(" · ");
    lines.push(
      `${c.cyan("●")} ${c.bold(activity.label)} ${fit(activity.title, activity.label.length + 3)}`,
      `  ${c.dim(`${meter} ·`)} ${fit(activity.doing || "starting", meter.length + 5)}`,
    );
  }
  const { progress } = activity;
  if (progress?.total) {
    const full = Math.floor(Math.max(0, progress.done / progress.total) * BAR_CELLS);
    const bar = `${c.cyan("━".repeat(full))}${c.dim("─".repeat(BAR_CELLS - full))}`;
    lines.push(`  ${bar} ${fit(progressText(progress), BAR_CELLS + 3)}`);
  } else if (progress) {
    lines.push(`  ${fit(progressText(progress), 2)}`);
  }
  return lines;
}

function progressText({ label, done, total }: EventOf<"progress">): string {
  if (!total) return `${oneLine(label)}: ${done}`;
  return `${oneLine(label)}: ${total > LARGEST_COUNT ? `${Math.floor((100 * done) / total)}%` : `${done} of ${total}`}`;
}
