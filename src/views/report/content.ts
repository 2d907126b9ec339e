import { statSync } from "node:fs";
import { join } from "node:path";
import { lockOwner } from "../../platform/lock.ts";
import type { Settings } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import { FILES } from "../../project/layout.ts";
import { findUnfinished, totalSpend } from "../../project/unfinished.ts";
import { featureFilters, featureRows, flows } from "./features.ts";
import { type Html, html, type ListRow } from "./html.ts";
import { categories, headline, progress } from "./overview.ts";
import { gallery, shotsOf } from "./pictures.ts";
import { type Report, readReport } from "./report.ts";
import { nowRunning, sessionRows } from "./sessions.ts";
import { TraceCache } from "./traces.ts";

const WATCHED = [FILES.plan, FILES.progress, FILES.config, FILES.records, FILES.checks];
/** A file that is edited in place does not touch its folder, and is noticed only this late. */
const REREAD_MS = 30_000;
/** Of the sessions that have not ended, the newest get a row. */
const MAX_OPEN = 32;

/** All of the page that depends on the project, in parts that can be replaced one by one. */
export interface Content {
  title: string;
  regions: Record<"headline" | "now" | "progress" | "gallery" | "categories" | "filters" | "flows" | "older", Html>;
  lists: Record<"features" | "sessions", ListRow[]>;
}

/** Draws a project's page, and on later calls only as much again as has changed. */
export class ContentSource {
  readonly traces: TraceCache;
  readonly #dir: string;
  readonly #settings: Settings;
  readonly #embed: boolean;
  #settled: { stamp: string; report: Report; content: Content } | undefined;
  #latest: { stamp: string; content: Content } | undefined;

  constructor(dir: string, settings: Settings, options: { embedImages: boolean }) {
    this.traces = new TraceCache(join(dir, FILES.traces), settings.secrets);
    this.#dir = dir;
    this.#settings = settings;
    this.#embed = options.embedImages;
  }

  /** The same object as before, if nothing has changed. */
  async read(): Promise<Content> {
    const { count, unfinished } = this.traces.scan();
    const times = WATCHED.map((path) => statSync(join(this.#dir, path), { throwIfNoEntry: false })?.ctimeMs);
    const stamp = [...times, count, ...unfinished.keys(), Math.floor(performance.now() / REREAD_MS)].join();
    if (this.#settled?.stamp !== stamp) {
      const report = await readReport(this.#dir, this.#settings);
      this.#settled = { stamp, report, content: this.#drawSettled(report) };
    }
    const liveStamp = [stamp, lockOwner(join(this.#dir, FILES.lock))?.pid, ...unfinished.values()].join();
    if (this.#latest?.stamp !== liveStamp) {
      const { report, content } = this.#settled;
      const open = findUnfinished(report.project);
      const shown = open.slice(-MAX_OPEN).reverse();
      const regions = {
        ...content.regions,
        now: nowRunning(shown, this.traces),
        progress: progress(report, totalSpend(report.project, open)),
      };
      const lists = { ...content.lists, sessions: sessionRows(report, this.traces, shown) };
      this.#latest = { stamp: liveStamp, content: { ...content, regions, lists } };
    }
    return this.#latest.content;
  }

  /** The parts that change only when a session ends. */
  #drawSettled(report: Report): Content {
    const shots = shotsOf(report, this.traces, this.#embed);
    const older = report.records.length - report.listed.size;
    return {
      title: `${oneLine(report.name)}: ${report.status.counts.passing} of ${report.status.features.length} pass · lha`,
      regions: {
        headline: headline(report),
        now: html``,
        progress: html``,
        gallery: gallery(shots),
        categories: categories(report),
        filters: featureFilters(report),
        flows: flows(report),
        older: html`${older > 0 && html`<p class="note">The ${older} oldest are left out. Their records are in <code>${FILES.records}</code>.</p>`}`,
      },
      lists: { features: featureRows(report, shots), sessions: [] },
    };
  }
}
