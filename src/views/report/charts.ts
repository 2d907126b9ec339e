import { dollars, oneLine, plural } from "../../platform/text.ts";
import type { Size } from "../../project/records.ts";
import { compact } from "../units.ts";
import { type Html, html, time } from "./html.ts";
import { lengthOf, type Report } from "./report.ts";

/** The plots are drawn on a square and stretched; their labels are HTML, which stays legible at any width. */
const SIDE = 1000;
/** More would not show in a chart. */
const MAX_MOMENTS = 200;

/** The project after one record. */
export interface Moment {
  /** Working time so far. Idle time is left out, or a weekend would flatten a night's work. */
  worked: number;
  when: string;
  passing: number;
  planned: number;
  cost_usd: number;
  /** As of the last landing that was measured. */
  size?: Size;
}

type MeasuredMoment = Required<Moment>;

interface Series<Point extends Moment = Moment> {
  kind: "passing" | "cost" | "size" | "largest" | "duplicated";
  title: string;
  value(moment: Point): number;
  /** A dashed line to measure the value against. */
  target?(moment: Point): number;
  tick(value: number): string;
  reading(moment: Point): string;
}

const PASSING: Series = {
  kind: "passing",
  title: "Features passing",
  value: (moment) => moment.passing,
  target: (moment) => moment.planned,
  tick: String,
  reading: (moment) => `${moment.passing} of ${moment.planned}`,
};

const COST: Series = {
  kind: "cost",
  title: "Cost",
  value: (moment) => moment.cost_usd,
  tick: (value) => (Number.isInteger(value) ? `$${value}` : dollars(value)),
  reading: (moment) => dollars(moment.cost_usd),
};

const EROSION: Series<MeasuredMoment>[] = [
  {
    kind: "size",
    title: "Size of the code",
    value: ({ size }) => size.lines,
    tick: compact,
    reading: ({ size }) => `${plural(size.lines, "line")} in ${plural(size.files, "file")}`,
  },
  {
    kind: "largest",
    title: "Largest file",
    value: ({ size }) => size.largest.lines,
    tick: compact,
    reading: ({ size: { largest } }) => `${plural(largest.lines, "line")} in ${oneLine(largest.path, 100)}`,
  },
  {
    kind: "duplicated",
    title: "Duplicated code",
    value: ({ size }) => 100 * size.duplicated,
    tick: (value) => `${value}%`,
    reading: ({ size }) => `${(100 * size.duplicated).toFixed(1)}% of the lines`,
  },
];

export function courseCharts(moments: readonly Moment[]): Html {
  return row("course", [PASSING, COST], moments);
}

export function erosionCharts(moments: readonly Moment[]): Html {
  const measured = moments.filter((moment): moment is MeasuredMoment => moment.size !== undefined);
  return html`${measured.length > 0 && html`<section><h2>The code</h2>${row("erosion", EROSION, measured)}</section>`}`;
}

function row<Point extends Moment>(name: string, all: Series<Point>[], moments: readonly Point[]): Html {
  const last = moments.at(-1);
  return html`${last && html`<div class="charts ${name}">${all.map((series) => chart(series, moments, last))}</div>`}`;
}

function chart<Point extends Moment>(series: Series<Point>, moments: readonly Point[], last: Point): Html {
  const highest = Math.max(...moments.map((moment) => Math.max(series.value(moment), series.target?.(moment) ?? 0)));
  const ticks = ticksUpTo(highest, series.kind === "cost" ? 0.01 : 1);
  const start = moments[0]?.worked ?? 0;
  const share = ({ worked }: Point, index: number): number =>
    last.worked > start ? (worked - start) / (last.worked - start) : index / (moments.length - 1);
  const xs = moments.map((moment, index) => (moment === last ? SIDE : Math.round(SIDE * share(moment, index))));
  const y = (value: number): number => Math.round(SIDE * (1 - value / (ticks[0] ?? 1)));
  const path = (value: (moment: Point) => number, stepped: boolean): string =>
    moments
      .map((moment, i) =>
        i === 0 ? `M0 ${y(value(moment))}` : `${stepped ? `H${xs[i]}V` : `L${xs[i]} `}${y(value(moment))}`,
      )
      .join("");
  const line = `${path(series.value, series.kind !== "cost")}H${SIDE}`;
  const points = moments.map((moment, index) => [
    xs[index],
    y(series.value(moment)),
    series.reading(moment),
    moment.when,
  ]);
  const label = `${series.title} over working time, ending at ${series.reading(last)}. The arrow keys read earlier values.`;
  return html`<figure class="card chart ${series.kind}" data-points="${JSON.stringify(points)}">
    <figcaption><h2>${series.title}</h2>${series.target && html`<span class="dashed">planned</span>`}<output>${series.reading(last)}</output></figcaption>
    <div class="y-axis" aria-hidden="true">${ticks.map((tick) => html`<span>${series.tick(tick)}</span>`)}</div>
    <div class="plot" tabindex="0" role="img" aria-label="${label}">
      <svg viewBox="0 0 ${SIDE} ${SIDE}" preserveAspectRatio="none">
        <path class="grid" d="${ticks.map((tick) => `M0 ${y(tick)}H${SIDE}`).join("")}"/>
        <path class="area" d="${line}V${SIDE}H0Z"/>
        ${series.target && html`<path class="target" d="${path(series.target, true)}"/>`}
        <path class="line" d="${line}"/>
        <path class="cursor" d="M${SIDE} ${y(series.value(last))}h0"/>
      </svg>
    </div>
    <div class="x-axis">${time(moments[0]?.when ?? "")}<span>idle time left out</span>${time(last.when)}</div>
  </figure>`;
}

/** At most five round numbers, from the highest down to 0. */
function ticksUpTo(highest: number, least: number): number[] {
  const rough = Math.max(least, highest / 4);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const count = Math.max(1, Math.ceil(highest / step));
  return Array.from({ length: count + 1 }, (_, index) => Number(((count - index) * step).toFixed(2)));
}

/**
 * The project's course, replayed from its records. It ends on today's figures, which a person's edits and the sessions
 * that have no final record may have moved.
 */
export function historyOf({ records, status }: Pick<Report, "records" | "status">, spend = status.spend): Moment[] {
  const [first] = records;
  if (!first) return [];
  const inPlan = new Set(status.features.map((feature) => feature.id));
  const notYetPlanned = new Set(records.flatMap((record) => record.added ?? []).filter((id) => inPlan.has(id)));
  for (const id of first.added ?? []) notYetPlanned.delete(id);
  const passing = new Set<string>();
  let last: Moment = {
    worked: 0,
    when: first.started,
    passing: 0,
    planned: inPlan.size - notYetPlanned.size,
    cost_usd: 0,
  };
  const moments = [last];
  for (const record of records) {
    for (const id of record.added ?? []) notYetPlanned.delete(id);
    for (const { feature } of record.demoted ?? []) passing.delete(feature);
    if (record.outcome === "passed" && record.feature && inPlan.has(record.feature)) passing.add(record.feature);
    if (record.outcome === "undone" || record.outcome === "changed") passing.delete(record.feature ?? "");
    for (const id of record.journeys ?? []) if (inPlan.has(id)) passing.add(id);
    // Parallel sessions overlap, and their time counts once.
    const sinceLast = Math.max(0, Date.parse(record.ended) - Date.parse(last.when)) || 0;
    last = {
      worked: last.worked + Math.min(sinceLast, lengthOf(record)),
      when: record.ended,
      passing: passing.size,
      planned: inPlan.size - notYetPlanned.size,
      cost_usd: last.cost_usd + record.cost_usd,
      size: record.size ?? last.size,
    };
    moments.push(last);
  }
  Object.assign(last, { passing: status.counts.passing, cost_usd: spend.cost_usd });
  const stride = Math.ceil(moments.length / MAX_MOMENTS);
  return moments.filter((moment, index) => index % stride === 0 || moment === last);
}
