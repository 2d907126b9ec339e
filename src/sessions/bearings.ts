import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describeFailure } from "../checks/describe.ts";
import { replayChecks } from "../checks/replay.ts";
import type { CheckResult } from "../checks/result.ts";
import { readLog } from "../platform/git-log.ts";
import { oneLine } from "../platform/text.ts";
import { FILES } from "../project/layout.ts";
import type { Project } from "../project/project.ts";
import type { Status } from "../project/state.ts";
import { fingerprint } from "../repo/fingerprint.ts";
import { replayAll } from "./gate/replay-all.ts";
import type { Demotion } from "./job.ts";
import { type Site, type Trial, tryCommit } from "./site.ts";

/** What still works on a commit. */
export interface Bearings {
  startFailure?: string;
  demoted: Demotion[];
  /** The evidence for each demotion, by feature. */
  evidence: Map<string, string>;
}

const SOUND: Bearings = { demoted: [], evidence: new Map() };

/** Starts the app and replays one check, or all of them if the code has changed since they last passed. */
export async function getBearings(site: Site, project: Project, status: Status, tip: string): Promise<Bearings> {
  const { repository, verified } = site.services;
  const print = await fingerprint(repository, tip);
  if (verified.has(print)) return SOUND;
  const note = join(project.dir, FILES.local, "verified");
  const unchanged =
    project.records.some((record) => record.verified === print) ||
    (existsSync(note) && readFileSync(note, "utf8") === print);
  if (unchanged && status.queue.length === 0) return SOUND;

  site.emit({ type: "phase", name: "Getting bearings" });
  const passing = status.features.filter(({ state }) => state === "passing").map(({ id }) => id);
  const results = await tryCommit(site, tip, (trial) => replay(site, trial, passing, unchanged));
  if (typeof results === "string") return { ...SOUND, startFailure: results };

  for (const { id, message } of results.filter(({ result }) => result === "error")) {
    site.emit({ type: "warning", message: `The check of ${id} could not run: ${message}` });
  }
  if (results.every(({ result }) => result === "pass")) {
    verified.add(print);
    writeFileSync(note, print);
  }
  const broken = results.filter(({ result }) => result === "fail");
  const commits = broken.length > 0 ? await commitsSinceVerified(site, project, tip) : [];
  return {
    demoted: broken.map(({ id, message }) => ({ feature: id, reason: oneLine(message, 300), commits })),
    evidence: new Map(broken.map((result) => [result.id, describeFailure(result)])),
  };
}

/** The results, or why the app does not start. */
async function replay(site: Site, trial: Trial, ids: string[], unchanged: boolean): Promise<CheckResult[] | string> {
  if (trial.startFailure) return trial.startFailure;
  const checks = [...trial.suite.checks].filter(([id]) => ids.includes(id));
  if (unchanged) {
    const smoke = await replayChecks(new Map(checks.slice(0, 1)), trial.stage, { concurrency: 1 });
    if (smoke.every(({ result }) => result === "pass")) return smoke;
  }
  return replayAll(site, new Map(checks), trial.stage);
}

/** The commits that people have made since a session last saw every check pass, newest first. */
async function commitsSinceVerified({ services }: Site, project: Project, tip: string): Promise<string[]> {
  const verifying = new Set(project.records.filter((record) => record.verified).map((record) => record.id));
  const log = await readLog(services.repository, tip, 200);
  const end = log.findIndex(({ session }) => session !== undefined && verifying.has(session));
  return log
    .slice(0, end < 0 ? undefined : end)
    .filter(({ session }) => session === undefined)
    .slice(0, 20)
    .map(({ hash, subject }) => `${hash} ${oneLine(subject, 100)}`);
}
