import { statSync } from "node:fs";
import { join } from "node:path";
import { withUnfinished } from "../../operations/status.ts";
import { lockOwner } from "../../platform/lock.ts";
import { maskSecrets } from "../../platform/secrets.ts";
import type { Settings } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import { FILES } from "../../project/layout.ts";
import type { Repository } from "../../repo/repository.ts";
import { findRepository } from "../waiting.ts";
import { attention, fleet, notes, stops } from "./attention.ts";
import { erosionCharts, historyOf } from "./charts.ts";
import { featureFilters, featureRows, withOpenSessions } from "./features.ts";
import { type Html, html, type ListRow } from "./html.ts";
import { categories, headline, progress } from "./overview.ts";
import { flows } from "./proof.ts";
import { type Report, readReport } from "./report.ts";
import { screenshotsOf } from "./screenshots.ts";
import { nowRunning, sessionRows } from "./sessions.ts";
import { TraceCache } from "./traces.ts";

const WATCHED = [FILES.plan, FILES.progress, FILES.config, FILES.records, FILES.checks, FILES.notes];
/** In git's folder: what changes with a commit, and with a branch of waiting work. */
const WATCHED_IN_GIT = ["logs/HEAD", "refs/heads/lha/review", "refs/heads/lha/waiting"];
/** A file that is edited in place does not touch its folder, and is noticed only this late. */
const REREAD_MS = 30_000;
/** Of the sessions that have not ended, the newest get a row. */
const MAX_OPEN = 32;

type SettledRegion = "attention" | "gallery" | "notes" | "categories" | "filters" | "flows" | "erosion" | "older";

/** All of the page that depends on the project, in parts that can be replaced one by one. */
export interface Content {
  title: string;
  regions: Record<SettledRegion | "stops" | "fleet" | "headline" | "now" | "progress", Html>;
  lists: Record<"features" | "sessions", ListRow[]>;
}

/** The parts that change only when a session ends, or a person acts. */
interface Settled {
  stamp: string;
  report: Report;
  regions: Record<SettledRegion, Html>;
  features: ListRow[];
}

/** Draws a project's page, and on later calls only as much again as has changed. */
export class ContentSource {
  readonly traces: TraceCache;
  readonly #dir: string;
  readonly #settings: Settings;
  readonly #isServed: boolean;
  #repository: Repository | undefined;
  #settled: Settled | undefined;
  #latest: { stamp: string; content: Content } | undefined;

  constructor(dir: string, settings: Settings, { embedImages }: { embedImages: boolean }) {
    this.traces = new TraceCache(join(dir, FILES.traces), settings.secrets, embedImages);
    this.#dir = dir;
    this.#settings = settings;
    this.#isServed = !embedImages;
  }

  /** The same object as before, if nothing has changed. */
  async read(): Promise<Content> {
    const [dir, settings] = [this.#dir, this.#settings];
    this.#repository ??= await findRepository({ dir, env: settings.env });
    let { stamp, sizes } = this.#look();
    if (this.#settled?.stamp !== stamp) {
      let report = await readReport(dir, this.#repository, settings, this.#isServed);
      const after = this.#look();
      // A session that has ended meanwhile would be neither on record nor under way, and its row would vanish.
      if (after.stamp !== stamp) report = await readReport(dir, this.#repository, settings, this.#isServed);
      ({ stamp, sizes } = after);
      this.#settled = { stamp, report, ...drawSettled(report, this.traces) };
    }
    const isRunning = lockOwner(join(dir, FILES.lock)) !== undefined;
    const liveStamp = [stamp, isRunning, ...sizes, changedAt(dir, FILES.lastRun), changedAt(dir, FILES.fleet)].join();
    if (this.#latest?.stamp !== liveStamp)
      this.#latest = { stamp: liveStamp, content: this.#drawLive(this.#settled, isRunning) };
    return this.#latest.content;
  }

  /** Only a diff that the page names. */
  async diff(name: string): Promise<Html | undefined> {
    return this.#settled?.report.diffs.draw(name);
  }

  #look(): { stamp: string; sizes: number[] } {
    const { count, unfinished } = this.traces.scan();
    const gitDir = this.#repository?.commonDir;
    const times = [
      ...WATCHED.map((path) => changedAt(this.#dir, path)),
      ...WATCHED_IN_GIT.map((path) => gitDir && changedAt(gitDir, path)),
    ];
    const period = this.#isServed && Math.floor(performance.now() / REREAD_MS);
    return { stamp: [...times, count, ...unfinished.keys(), period].join(), sizes: [...unfinished.values()] };
  }

  #drawLive({ report, regions, features }: Settled, isRunning: boolean): Content {
    const status = withUnfinished(this.#dir, report.facts, this.#settings);
    const { halt, upNext, unfinished } = status;
    const now = { ...status, ...maskSecrets({ halt, upNext, unfinished }, this.#settings.secrets) };
    const open = now.unfinished.slice(-MAX_OPEN).reverse();
    return {
      title: `${oneLine(now.name)}: ${now.counts.passing} of ${now.features.length} pass · lha`,
      regions: {
        ...regions,
        stops: isRunning ? html`` : stops(now),
        headline: headline(now),
        fleet: fleet(now),
        now: nowRunning(open, this.traces, report.isServed && isRunning),
        progress: progress(report, now),
      },
      lists: { features: withOpenSessions(features, report, open), sessions: sessionRows(report, this.traces, open) },
    };
  }
}

function drawSettled(report: Report, traces: TraceCache): Pick<Settled, "regions" | "features"> {
  const { shots, gallery } = screenshotsOf(report, traces);
  const older = report.records.length - report.listed.size;
  const regions = {
    attention: attention(report),
    gallery,
    notes: notes(report),
    categories: categories(report),
    filters: featureFilters(report),
    flows: flows(report),
    erosion: erosionCharts(historyOf(report)),
    older: html`${older > 0 && html`<p class="note">The ${older} oldest are left out. Their records are in <code>${FILES.records}</code>.</p>`}`,
  };
  return { regions, features: featureRows(report, shots) };
}

function changedAt(folder: string, path: string): number | undefined {
  try {
    return statSync(join(folder, path), { throwIfNoEntry: false })?.ctimeMs;
  } catch {
    // A file stands where a folder was expected, as a branch called "lha" does.
    return undefined;
  }
}
