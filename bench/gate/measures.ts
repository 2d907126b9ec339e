// The scenarios. Each throws unless lha did the right thing, so a broken run gives no figure.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { planOf, write } from "../../test/support/project.ts";
import { call, type StandInReply } from "../../test/support/stand-in.ts";
import { checkOf, type Feature } from "./features.ts";
import { type Project, type Run, runLha } from "./project.ts";
import { drawRegressions } from "./regressions.ts";
import { modulesOf } from "./source.ts";

export type Figures = Record<string, number>;

const WRITE_MS = 8000;
const MEND_MS = 2000;

/** One `lha code`, on a feature that passes first time. */
export async function land(project: Project): Promise<Figures> {
  const [feature] = project.open.splice(0, 1);
  let landed = Number.NaN;
  const watch = setInterval(() => {
    if (!landed && existsSync(join(project.dir, `.lha/checks/${feature.id}.json`))) landed = performance.now();
  }, 20);
  const run = await runLha(project, ["code"], new Map([[feature.id, building(feature)]]));
  clearInterval(watch);
  assertLanded(project, run, [feature]);
  const submitted = run.exchanges.findLast(({ role }) => role === "coder")?.closed ?? Number.NaN;
  project.replayMs = run.events.findLast(({ type, rule }) => type === "gate_rule" && rule === 3)?.ms;
  const inSession = run.counts.filter(({ at }) => at > run.exchanges[0].opened);
  return {
    ...countsOf(project, run, 1),
    "builds by the gate": inSession.filter(({ what }) => what === "build").length,
    "submit to landed, s": (landed - submitted) / 1000,
    "rule 3, s": (project.replayMs ?? Number.NaN) / 1000,
    "whole command, s": run.ms / 1000,
  };
}

export async function parallel(project: Project, count: number): Promise<Figures> {
  const run = await runFeatures(project, count, ["--parallel", "4"], building);
  return { ...countsOf(project, run, count), "whole command, s": run.ms / 1000 };
}

/** `lha run` with a coder whose six replies take `workMs` in all. */
export async function idle(project: Project, count: number, workMs: number): Promise<Figures> {
  const run = await runFeatures(project, count, [], (feature) => {
    const [check, code, submit] = building(feature);
    const look = (command: string) => call("bash", { command });
    const replies = [look("ls src/pages"), check, look("cat server/router.js"), code, look("git status"), submit];
    return replies.map((reply) => ({ ...reply, delayMs: workMs / replies.length }));
  });
  let [busyMs, until] = [0, 0];
  for (const { opened, closed } of run.exchanges) {
    busyMs += Math.max(0, closed - Math.max(opened, until));
    until = Math.max(until, closed);
  }
  return {
    ...countsOf(project, run, count),
    "no model works, %": 100 * (1 - busyMs / run.ms),
    "the same up to the last reply, %": 100 * (1 - busyMs / (until - run.exchanges[0].opened)),
    "whole command, s": run.ms / 1000,
  };
}

/** One session in which each submission mends the last regression and plants the next. It is left interrupted. */
export async function reject(project: Project, count: number, seed: string): Promise<Figures> {
  const [feature] = project.open.splice(0, 1);
  const regressions = drawRegressions(project.built, count, seed);
  const submissions = regressions.map(({ path, broken }, index): StandInReply[] => {
    const mend = regressions.slice(0, index).slice(-1);
    const calls = [...mend.map((last) => write(last.path, last.sound)), write(path, broken)];
    return [{ calls, delayMs: MEND_MS }, call("submit", { summary: `${feature.description}, try ${index + 1}.` })];
  });
  const replies = [...building(feature).slice(0, -1), ...submissions.flat()];
  const run: Run = await runLha(project, ["code"], new Map([[feature.id, replies]]));
  const coder = run.exchanges.filter(({ role }) => role === "coder");

  const times = regressions.map(({ kind, feature: { id, fresh }, victims }, index) => {
    const at = coder.findIndex(({ reply }) => reply === submissions[index][1]);
    const answer = at < 0 ? undefined : coder[at + 1];
    const named = [...(answer?.last ?? "").matchAll(/\b(F\d+) failed/g)].map(([, name]) => name);
    const isRight = named.length > 0 && named.every((name) => victims.includes(name));
    run.assert(answer && isRight && /Rule 3\b/.test(answer.last), `rule 3 to name ${victims} (${kind}), not ${named}`);
    const seconds = (answer.opened - coder[at].closed) / 1000;
    return [`${kind} at ${id}${fresh ? " (fresh)" : ""}, s`, seconds] as const;
  });
  run.assert(!passingIn(project).has(feature.id), `${feature.id} not to land`);
  const sorted = times.map(([, seconds]) => seconds).sort((a, b) => a - b);
  const median = (sorted[(count - 1) >> 1] + sorted[count >> 1]) / 2;
  return {
    ...Object.fromEntries(times),
    "median, s": median,
    "median over a full replay": (1000 * median) / (project.replayMs ?? Number.NaN),
  };
}

/** The coder's three replies: the check, the code, the submission. */
function building(feature: Feature): StandInReply[] {
  const { description } = feature;
  const code = Object.entries(modulesOf(feature, [feature])).map(([path, text]) => write(path, text));
  return [
    {
      calls: [
        ["plan", { steps: ["Add the page", "Add its API"] }],
        ["set_check", checkOf(feature)],
      ],
    },
    { calls: code, delayMs: WRITE_MS },
    call("submit", { summary: `${description}.` }),
  ];
}

async function runFeatures(project: Project, count: number, flags: string[], script: typeof building) {
  const features = project.open.splice(0, count);
  const replies = new Map(features.map((feature) => [feature.id, script(feature)]));
  const run = await runLha(project, ["run", "--max-sessions", String(count), ...flags], replies);
  assertLanded(project, run, features);
  return run;
}

function assertLanded(project: Project, run: Run, features: Feature[]) {
  const passing = passingIn(project);
  const replayed = new Set(run.counts.map(({ feature }) => feature));
  const isScripted = run.exchanges.every(({ reply }) => reply);
  run.assert(isScripted, "every feature to pass first time");
  for (const { id } of [...features, ...project.built]) {
    run.assert(passing.has(id), `${id} to pass`);
    run.assert(replayed.has(id), `the check of ${id} to be replayed`);
  }
}

function passingIn({ dir }: Project) {
  const plan: { id: string; passes: boolean }[] = planOf(dir);
  return new Set(plan.filter(({ passes }) => passes).map(({ id }) => id));
}

function countsOf({ built }: Project, { counts }: Run, landed: number): Figures {
  const total = (name: string) => counts.filter(({ what }) => what === name).length;
  const old = new Set<string | undefined>(built.map(({ id }) => id));
  return {
    installs: total("install"),
    builds: total("build"),
    starts: total("start"),
    "replays of an old check for a feature":
      counts.filter(({ feature }) => old.has(feature)).length / old.size / landed,
  };
}
