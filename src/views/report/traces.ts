import { lstatSync, readFileSync, statSync } from "node:fs";
import { LhaError } from "../../platform/errors.ts";
import { maskSecrets } from "../../platform/secrets.ts";
import type { TraceEvent } from "../../trace/events.ts";
import { endOf, eventsOf, imageFile, readTrace, traceFile } from "../../trace/read.ts";
import { Activity } from "../activity.ts";
import { storedTraces } from "../trace/stored.ts";
import { type Html, html } from "./html.ts";
import { outline, timeline } from "./timeline.ts";

const IMAGE_NAME = /^[\w-]+\.(png|jpg)$/;

/** A trace, as far as the page shows it. */
export interface DrawnTrace {
  timeline: Html;
  activity: Activity;
}

export interface Picture {
  session: string;
  file: string;
  /** The rule that took it passed. */
  ok: boolean;
  bytes: number;
}

/** The traces on this machine. Each is read again only when it has grown, which keeps `lha ui` cheap beside a run. */
export class TraceCache {
  readonly #dir: string;
  readonly #secrets: readonly string[];
  #sessions = new Set<string>();
  readonly #ended = new Set<string>();
  readonly #drawn = new Map<string, { size: number; drawn: DrawnTrace }>();
  readonly #outlines = new Map<string, Html>();
  readonly #pictures = new Map<string, Picture | undefined>();

  constructor(tracesDir: string, secrets: readonly string[]) {
    this.#dir = tracesDir;
    this.#secrets = secrets;
  }

  /** Looks at the folder again. Gives the number of traces, and the size of each that has not ended. */
  scan(): { count: number; unfinished: Map<string, number> } {
    this.#sessions = new Set(storedTraces(this.#dir));
    const unfinished = new Map<string, number>();
    for (const session of this.#sessions) {
      if (this.#ended.has(session) || endOf(this.#dir, session)) this.#ended.add(session);
      else unfinished.set(session, this.#sizeOf(session));
    }
    return { count: this.#sessions.size, unfinished };
  }

  /** An id from a record reaches the disk only if the folder's listing has it. */
  has(session: string): boolean {
    return this.#sessions.has(session);
  }

  whole(session: string): DrawnTrace {
    const size = this.#sizeOf(session);
    const known = this.#drawn.get(session);
    const drawn = known?.size === size ? known.drawn : this.#drawWhole(session);
    this.#drawn.set(session, { size, drawn });
    return drawn;
  }

  /** For an old session, whose whole timeline no longer fits the page and is let go. */
  outline(session: string): Html {
    this.#drawn.delete(session);
    const drawn = this.#outlines.get(session) ?? this.#draw(session, outline);
    this.#outlines.set(session, drawn);
    return drawn;
  }

  /** The end of the feature's check when the gate last ran it, or the place where it failed. */
  picture(session: string): Picture | undefined {
    if (!this.has(session)) return undefined;
    if (this.#pictures.has(session)) return this.#pictures.get(session);
    // The pictures of the other rules are of the app before the work, or of other features.
    const rule = eventsOf(this.#dir, session, "gate_rule").findLast((one) => one.rule === 2);
    const file = rule?.screenshots?.at(-1) ?? "";
    const bytes = this.#imageSize(session, file);
    const picture = rule && bytes > 0 ? { session, file, ok: rule.ok, bytes } : undefined;
    if (this.#ended.has(session)) this.#pictures.set(session, picture);
    return picture;
  }

  image(session: string, file: string): { type: string; bytes: Buffer } | undefined {
    if (this.#imageSize(session, file) === 0) return undefined;
    const bytes = readFileSync(imageFile(this.#dir, session, file));
    return { type: file.endsWith(".jpg") ? "image/jpeg" : "image/png", bytes };
  }

  #imageSize(session: string, file: string): number {
    if (!this.has(session) || !IMAGE_NAME.test(file)) return 0;
    const stats = lstatSync(imageFile(this.#dir, session, file), { throwIfNoEntry: false });
    return stats?.isFile() ? stats.size : 0;
  }

  #sizeOf(session: string): number {
    return statSync(traceFile(this.#dir, session), { throwIfNoEntry: false })?.size ?? 0;
  }

  #drawWhole(session: string): DrawnTrace {
    let activity = new Activity(Number.NaN);
    const drawn = this.#draw(session, (stored) => {
      const events = maskSecrets(stored, this.#secrets);
      activity = new Activity(events[0]?.t ?? Number.NaN);
      for (const event of events) activity.hear(event);
      return timeline(events);
    });
    return { timeline: drawn, activity };
  }

  /** One damaged trace must not cost the whole page. */
  #draw(session: string, draw: (events: TraceEvent[]) => Html): Html {
    try {
      return draw(readTrace(this.#dir, session));
    } catch (error) {
      if (!(error instanceof LhaError)) throw error;
      const cause = error.message.replace(traceFile(this.#dir, session), "trace.jsonl");
      return html`<p class="note">No timeline: ${cause}.</p>`;
    }
  }
}
