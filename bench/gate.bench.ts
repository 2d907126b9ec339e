// What the gate costs on an app with Vite, React and SQLite, beside the first release. All of it takes hours, so choose:
//
//   SIZES         passing checks: 20,200,1000
//   MEASURES      warm-up and land (each size), parallel (20), idle (200), reject (200). `reject@20` moves one
//   OLD_MEASURES  fewer of them for the first release, which is slow. A measure whose size is not in SIZES is left out
//   VERSIONS      old,now. `plain` is this checkout without app.build and app.start
//   BASELINE      a built checkout of the first release. Without it, one is made from git
//   VOUCHED=1     a record says that the checks pass, so the warm-up replays them once and not twice
//   PARALLEL_FEATURES=8  IDLE_FEATURES=5  WORK_SECONDS=120  REGRESSIONS=7  SEED=1
//
// Each version gets one project of each size. A first `lha code` warms it up, and the measures follow in that order.
import { makeSkeleton } from "./gate/history.ts";
import { type Figures, idle, land, parallel, reject } from "./gate/measures.ts";
import { makeProject, type Project } from "./gate/project.ts";
import { FIRST_RELEASE, VERSIONS } from "./gate/versions.ts";

interface Measure {
  size?: number;
  /** How many open features it takes. */
  features: number;
  run: (project: Project) => Promise<Figures>;
}

const { env } = process;
const PARALLEL_FEATURES = Number(env.PARALLEL_FEATURES ?? 8);
const IDLE_FEATURES = Number(env.IDLE_FEATURES ?? 5);
const WORK_MS = Number(env.WORK_SECONDS ?? 120) * 1000;
const REGRESSIONS = Number(env.REGRESSIONS ?? 7);

const MEASURES: Record<string, Measure> = {
  "warm-up": { features: 1, run: land },
  land: { features: 1, run: land },
  parallel: { size: 20, features: PARALLEL_FEATURES, run: (project) => parallel(project, PARALLEL_FEATURES) },
  idle: { size: 200, features: IDLE_FEATURES, run: (project) => idle(project, IDLE_FEATURES, WORK_MS) },
  reject: { size: 200, features: 1, run: (project) => reject(project, REGRESSIONS, env.SEED ?? "1") },
};

const TARGETS: [row: RegExp, target: string][] = [
  [/^land .*: builds by the gate/, "1"],
  [/^land .*: replays/, "1"],
  [/^land at 200: submit to landed/, "4x faster"],
  [/^parallel .*: replays/, "0.5 or less"],
  [/^idle at 200: no model works/, "under 10"],
  [/^reject at 200: median over/, "0.1 or less"],
];

export default async function () {
  const wanted = choose(env.MEASURES ?? Object.keys(MEASURES).join(), MEASURES);
  const wantedOfOld = env.OLD_MEASURES ? choose(env.OLD_MEASURES, MEASURES) : wanted;
  const names = choose(env.VERSIONS ?? "old,now", VERSIONS).map(([name]) => name);
  const versions = await Promise.all(names.map(async (name) => ({ name, ...(await VERSIONS[name]()) })));
  const skeleton = await makeSkeleton();
  const table: Record<string, Record<string, number | string>> = {};

  try {
    for (const size of (env.SIZES ?? "20,200,1000").split(",").map(Number)) {
      for (const version of versions) {
        const measures = measuresAt(size, version.name === "old" ? wantedOfOld : wanted);
        if (measures.length === 0) continue;
        if (measures[0][0] !== "warm-up") measures.unshift(["warm-up", MEASURES["warm-up"]]);
        const open = measures.reduce((sum, [, { features }]) => sum + features, 0);
        const project = await makeProject(version, skeleton, { size, open, rejections: REGRESSIONS + 1 });
        for (const [name, { run }] of measures) {
          const figures = Object.entries(await run(project)).map(([what, value]) => [what, round(value)] as const);
          console.log(`${version.title}, ${name} at ${size}: ${figures.map((pair) => pair.join(" ")).join("; ")}`);
          for (const [what, value] of figures) {
            const row = `${name} at ${size}: ${what}`;
            table[row] = { ...table[row], [version.title]: value };
          }
        }
        project.counter.close();
      }
    }
  } finally {
    print(table);
  }
}

/** Splits a list such as `land,reject@20` into names and sizes. */
function choose(list: string, known: object) {
  const chosen = list.split(",").map((entry) => entry.split("@"));
  const unknown = chosen.find(([name]) => !Object.hasOwn(known, name));
  if (unknown) throw new Error(`"${unknown[0]}" is not one of ${Object.keys(known).join(", ")}`);
  return chosen;
}

function measuresAt(size: number, chosen: string[][]) {
  return Object.entries(MEASURES).filter(([name, measure]) =>
    chosen.some(([one, at]) => one === name && Number(at ?? measure.size ?? size) === size),
  );
}

function print(table: Record<string, Record<string, number | string>>) {
  const titles = [...new Set(Object.values(table).flatMap(Object.keys))];
  for (const [name, row] of Object.entries(table)) {
    const { [FIRST_RELEASE]: old, now } = row;
    if (name.endsWith(", s") && old && now) row["speed-up"] = round(Number(old) / Number(now));
    const target = TARGETS.find(([pattern]) => pattern.test(name))?.[1];
    if (target) row.target = target;
  }
  console.table(table, [...titles, "speed-up", "target"]);
}

function round(value: number) {
  return Number(value.toFixed(value < 10 ? 2 : 1));
}
