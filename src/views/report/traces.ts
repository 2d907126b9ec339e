import { statSync } from "node:fs";
import { LhaError } from "../../platform/errors.ts";
import { maskSecrets } from "../../platform/secrets.ts";
import type { TraceEvent } from "../../trace/events.ts";
import { endOf, eventsOf, readTrace, traceFile } from "../../trace/read.ts";
import { Activity } from "../activity.ts";
import { storedTraces } from "../trace/stored.ts";
import { type Html, html } from "./html.ts";
import { Pictures } from "./pictures.ts";
import { outline, timeline } from "./timeline.ts";

/** A trace, as far as the page shows it. */
export interface DrawnTrace {
  timeline: Html;
  activity: Activity;
}

export interface Screenshots {
  /** The rule that took them passed. */
  ok: boolean;
  files: string[];
}

/** The traces on this machine. Each is read again only when it has grown, which keeps `lha ui` cheap beside a run. */
export class TraceCache {
  readonly pictures: Pictures;
  readonly #dir: string;
  readonly #secrets: readonly string[];
  #sessions = new Set<string>();
  readonly #ended = new Set<string>();
  readonly #drawn = new Map<string, { size: number; drawn: DrawnTrace }>();
  readonly #outlines = new Map<string, Html>();
  readonly #screenshots = new Map<string, Screenshots>();

  constructor(tracesDir: string, secrets: readonly string[], embedImages: boolean) {
    this.pictures = new Pictures(tracesDir, embedImages);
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

  /** From the gate's last run of the feature's check: each `look` and the end, or the place where it failed. */
  screenshots(session: string): Screenshots {
    const known = this.#screenshots.get(session);
    if (known) return known;
    // The pictures of the other rules are of the app before the work, or of other features.
    const { ok = false, screenshots = [] } =
      eventsOf(this.#dir, session, "gate_rule").findLast(({ rule }) => rule === 2) ?? {};
    const found = { ok, files: screenshots.filter((file) => this.pictures.has(session, file)) };
    if (this.#ended.has(session)) this.#screenshots.set(session, found);
    return found;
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
      return timeline(events, (file) => this.pictures.show(session, file, "A picture from this step"));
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
