import { createHash } from "node:crypto";
import { packageVersion, readTemplate } from "../../platform/paths.ts";
import type { Content } from "./content.ts";
import { ASKING } from "./controls.ts";
import { type Html, html, type ListRow, time, verbatim } from "./html.ts";

const STYLES = ["base", "overview", "lists", "timeline", "work", "controls"];
const SCRIPTS = ["page", "lists", "charts"];
/** The token leaves the address before the lists read it. */
const SERVED_SCRIPTS = ["actions", ...SCRIPTS, "live"];
/** Rows beyond these start hidden, so that the browser lays out a screenful and not thousands. */
const PAGE_ROWS = 50;
const ICON =
  "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Crect width='16' height='16' rx='4' fill='%2318794e'/%3E%3Cpath d='M3 12h3V8h4V4h3' fill='none' stroke='white' stroke-width='2'/%3E%3C/svg%3E";

/** The whole page, which needs no other file. With a `version` it is the served one, and asks for what changed since. */
export function renderPage({ title, regions, lists }: Content, version?: string): string {
  const style = STYLES.map((name) => readTemplate(`report/${name}.css`)).join("");
  const scripts = (version ? SERVED_SCRIPTS : SCRIPTS).map((name) => readTemplate(`report/${name}.js`));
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
    </div>${version && html`<p id="trouble" role="alert" hidden></p>`}</header>
    <main>
      ${version && html`<p id="read-only" class="note" hidden>To act on this page, open the address that <code>lha ui</code> printed.</p>`}
      <section id="overview">${region("stops")}${region("headline")}${region("attention")}${region("fleet")}${region("now")}${region("progress")}${region("gallery")}</section>
      <section id="features"><h2>Features</h2>${region("notes")}${region("categories")}${list("features", lists.features, region("filters"))}${region("flows")}</section>
      ${region("erosion")}
      <section id="sessions"><h2>Sessions</h2>${list("sessions", lists.sessions)}${region("older")}</section>
    </main>
    <footer>Written by lha ${packageVersion()}. A feature is passing only once lha itself has replayed its check.</footer>
    <dialog id="zoom" aria-label="Screenshot"><form method="dialog"><button aria-label="Close"></button></form></dialog>
    ${version && ASKING}
    ${scripts.map((script) => html`<script type="module">${verbatim(script)}</script>`)}
    </body></html>`.source;
}

export function renderRow({ id, facets, head, body }: ListRow, hidden = false): Html {
  return html`<details class="row" id="${id}" ${facets}${hidden && html` hidden`}><summary>${head}</summary><div class="body">${body}</div></details>`;
}

function list(name: string, rows: readonly ListRow[], filters?: Html): Html {
  return html`<div class="card list" data-list="${name}" data-page="${PAGE_ROWS}">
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
