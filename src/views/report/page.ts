import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { lockOwner } from "../../platform/lock.ts";
import { packageVersion, readTemplate } from "../../platform/paths.ts";
import type { Settings } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import { FILES } from "../../project/layout.ts";
import { findUnfinished, totalSpend } from "../../project/spending.ts";
import { featureFilters, featureRows, gallery, shotsOf } from "./features.ts";
import { type Html, html, type ListRow, time, verbatim } from "./html.ts";
import { categories, headline, progress } from "./overview.ts";
import { flows } from "./proof.ts";
import { type Report, readReport } from "./report.ts";
import { nowRunning, sessionRows } from "./sessions.ts";
import { TraceCache } from "./traces.ts";

const STYLES = ["base", "overview", "lists", "timeline"];
const SCRIPTS = ["page", "lists", "charts"];
/** Rows beyond these start hidden, so that the browser lays out a screenful and not thousands. */
const PAGE_ROWS = 50;
const ICON =
  "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Crect width='16' height='16' rx='4' fill='%2318794e'/%3E%3Cpath d='M3 12h3V8h4V4h3' fill='none' stroke='white' stroke-width='2'/%3E%3C/svg%3E";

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

/** The whole page, which needs no other file. With a `version` it is the served one, and asks for what changed since. */
export function renderPage({ title, regions, lists }: Content, version?: string): string {
  const style = STYLES.map((name) => readTemplate(`report/${name}.css`)).join("");
  const scripts = [...SCRIPTS, ...(version ? ["live"] : [])].map((name) => readTemplate(`report/${name}.js`));
  const region = (id: keyof typeof regions): Html => html`<div id="${id}">${regions[id]}</div>`;
  const age = version
    ? html`<span id="link" class="badge" role="status" data-tone="live">live</span>`
    : time(Date.now());
  return html`<!doctype html><html lang="en"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy(style, scripts, version !== undefined)}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${title}</title><link rel="icon" href="${ICON}"><style>${verbatim(style)}</style></head>
    <body data-version="${version}">
    <header><div>
      <a class="brand" href="#overview" aria-label="lha: to the top"><img src="${ICON}" alt="">lha</a>
      <nav aria-label="Sections"><a href="#features">Features</a><a href="#sessions">Sessions</a></nav>
      ${age}<button type="button" id="theme" aria-label="Switch between light and dark"></button>
    </div></header>
    <main>
      <section id="overview">${region("headline")}${region("now")}${region("progress")}${region("gallery")}</section>
      <section id="features"><h2>Features</h2>${region("categories")}${list("features", lists.features, region("filters"))}${region("flows")}</section>
      <section id="sessions"><h2>Sessions</h2>${list("sessions", lists.sessions)}${region("older")}</section>
    </main>
    <footer>Written by lha ${packageVersion()}. A feature is passing only once lha itself has replayed its check.</footer>
    <dialog id="zoom" aria-label="Screenshot"><form method="dialog"><button aria-label="Close"></button></form></dialog>
    ${scripts.map((script) => html`<script type="module">${verbatim(script)}</script>`)}
    </body></html>`.source;
}

export function renderRow({ id, facets, head, body }: ListRow, hidden = false): Html {
  return html`<details class="row" id="${id}" ${facets}${hidden && html` hidden`}><summary>${head}</summary><div class="body">${body}</div></details>`;
}

function list(name: string, rows: readonly ListRow[], filters?: Html): Html {
  return html`<div class="card list" data-page="${PAGE_ROWS}">
    <form role="search" aria-label="Filter ${name}" autocomplete="off">
      <input type="search" name="query" placeholder="Search ${name}" aria-label="Search ${name}">${filters}
    </form>
    <div class="rows" id="${name}-rows">${rows.map((row, index) => renderRow(row, index >= PAGE_ROWS))}</div>
    <div class="foot"><span role="status"></span><button type="button" hidden>Show more</button></div>
  </div>`;
}

/** Were text ever to become markup, it still could not run, restyle the page or load anything. */
function policy(style: string, scripts: string[], served: boolean): string {
  // A browser hashes the text as it has parsed it, and git may have checked the templates out with CRLF.
  const hash = (text: string): string =>
    `'sha256-${createHash("sha256").update(text.replaceAll("\r\n", "\n")).digest("base64")}'`;
  const sources = served ? "img-src data: 'self'; connect-src 'self'" : "img-src data:";
  return `default-src 'none'; base-uri 'none'; form-action 'none'; ${sources}; style-src ${hash(style)}; script-src ${scripts.map(hash).join(" ")}`;
}
