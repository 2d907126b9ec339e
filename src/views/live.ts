import { createRequire } from "node:module";
import { maskSecrets } from "../platform/secrets.ts";
import type { Env } from "../platform/settings.ts";
import { oneLine, plural, printable } from "../platform/text.ts";
import type { EventOf, Notify, TraceEvent } from "../trace/events.ts";
import { outsideSession } from "../trace/notices.ts";
import { Activity, speaker } from "./activity.ts";
import { gistOf, textOf } from "./calls.ts";
import { type Colors, colorsFor, jsonLine, paintOutcome } from "./terminal.ts";
import { duration, elapsed, spent } from "./units.ts";

const require = createRequire(import.meta.url);

const FRAME_MS = 200;
const PROGRESS_EVERY_MS = 10_000;
const FEW_ITEMS = 20;
const BAR_CELLS = 20;
/** Counts beyond this are bytes or the like, and read better as a share. */
const LARGEST_COUNT = 100_000;

/** Something that shows or sends events as they happen. Several sessions may be heard at once. */
export interface View {
  listener(event: TraceEvent): void;
  close(): Promise<void>;
}

export interface LiveOptions {
  json: boolean;
  /** Masked in replies, which the trace keeps as they came. */
  secrets?: readonly string[];
  /** Keeps to plain lines on a terminal too, as for TERM=dumb. */
  plain?: boolean;
}

export interface LiveView extends View {
  /** Writes a line to stdout while sessions are running, without tearing the live block. */
  print(line: string): void;
}

/** Shows running sessions on stderr, or with `json` writes their events to stdout. */
export function liveView(options: LiveOptions, screen: NodeJS.WriteStream = process.stderr): LiveView {
  const print = (line: string): void => void process.stdout.write(`${printable(line)}\n`);
  if (options.json) {
    const listener = (event: TraceEvent): void => print(jsonLine(maskSecrets(event, options.secrets ?? [])));
    return { listener, print, close: async () => {} };
  }
  const colors = colorsFor(screen);
  const running = new Map<string, Activity>();
  const block = screen.isTTY && screen.columns > 0 && !options.plain ? liveBlock(screen, running) : undefined;
  const isDue = progressThinner();
  const above = (write: () => void): void => {
    block?.clear();
    write();
    block?.draw();
  };
  return {
    listener(event) {
      const activity = running.get(event.session) ?? new Activity(event.t);
      running.set(event.session, activity);
      activity.hear(event);
      if (event.type === "session_finished" || event.type === "session_paused") running.delete(event.session);
      if (event.session !== "" && event.type !== "progress") running.delete("");
      if (event.type === "progress" && (block || !isDue(event, activity))) {
        // The command may print next, so a bar that has ended goes at once.
        if (!activity.progress) block?.draw();
        return;
      }
      const line = logLine(event, activity, colors);
      if (line) above(() => screen.write(`${line}\n`));
    },
    print: (line) => above(() => print(line)),
    async close() {
      running.clear();
      block?.stop();
    },
  };
}

/** Runs work that belongs to no session, and shows its phases, progress and warnings on stderr meanwhile. */
export async function withNotices<T>(
  env: Env,
  work: (notify: Notify, onEvent: (event: TraceEvent) => void) => Promise<T>,
): Promise<T> {
  const view = liveView({ json: false, plain: env.TERM === "dumb" });
  try {
    return await work((event) => view.listener(outsideSession(event)), view.listener);
  } finally {
    await view.close();
  }
}

function liveBlock(screen: NodeJS.WriteStream, running: Map<string, Activity>) {
  // It is slow to load, and only a terminal needs it.
  const { createLogUpdate } = require("log-update") as typeof import("log-update");
  // Hiding the cursor would install signal handlers, and leave it hidden after a kill.
  const update = createLogUpdate(screen, { showCursor: true });
  const colors = colorsFor(screen);
  const draw = (): void => {
    const lines = [...running.values()].flatMap((one) => blockLines(one, Date.now(), screen.columns, colors));
    if (lines.length === 0) update.clear();
    else update(["", ...lines].join("\n"));
  };
  const timer = setInterval(draw, FRAME_MS).unref();
  const stop = (): void => {
    clearInterval(timer);
    update.clear();
  };
  return { draw, clear: update.clear, stop };
}

/** In a log, progress gets a line at each quarter of a long job, at its end, and now and then if it is slow. */
function progressThinner(): (event: EventOf<"progress">, activity: Activity) => boolean {
  const shown = new WeakMap<Activity, Map<string, { t: number; quarter: number }>>();
  return ({ label, done, total, t }, activity) => {
    const jobs = shown.get(activity) ?? new Map<string, { t: number; quarter: number }>();
    shown.set(activity, jobs);
    const last = jobs.get(label);
    if (total !== undefined && done >= total) {
      jobs.set(label, { t, quarter: 4 });
      return total > 1 && (last?.quarter !== 4 || total < FEW_ITEMS);
    }
    const quarter = total !== undefined && total >= FEW_ITEMS ? Math.floor((4 * done) / total) : 0;
    const isNew = !last || quarter < last.quarter;
    const due = isNew ? total === undefined || quarter > 0 : quarter > last.quarter || t - last.t >= PROGRESS_EVERY_MS;
    if (due || isNew) jobs.set(label, { t, quarter });
    return due;
  };
}

/** The line that an event leaves in the log, if it deserves one. */
function logLine(event: TraceEvent, activity: Activity, c: Colors): string | undefined {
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
      const rule = oneLine(event.name) + (event.ms > 0 ? ` ${c.dim(`(${duration(event.ms)})`)}` : "");
      return event.ok
        ? `  gate ${c.green("✓")} ${rule}`
        : `  gate ${c.red("✗")} ${rule}: ${oneLine(event.detail, 240)}`;
    }
    case "gate_finished":
      return (
        event.advice &&
        `  gate ${c.yellow("!")} ${plural(event.advice.length, "finding")} for the coder: ${oneLine(event.advice.join(" "), 240)}`
      );
    default:
      return undefined;
  }
}

/** One session's part of the live block. No line is wider than `columns`, so the block does not jump as text changes. */
function blockLines(activity: Activity, now: number, columns: number, c: Colors): string[] {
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
