import { createRequire } from "node:module";
import { maskSecrets } from "../platform/secrets.ts";
import { printable } from "../platform/text.ts";
import type { EventOf, TraceEvent } from "../trace/events.ts";
import { Activity } from "./activity.ts";
import { colorsFor } from "./colors.ts";
import { jsonLine } from "./json-line.ts";
import { blockLines, logLine } from "./live-lines.ts";

const require = createRequire(import.meta.url);

const FRAME_MS = 200;
const PROGRESS_EVERY_MS = 10_000;
const FEW_ITEMS = 20;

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
