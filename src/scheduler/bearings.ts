import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readSuite } from "../checks/suite.ts";
import { type Build, type Instance, type Runner, withInstance } from "../gate/builds.ts";
import { type Failure, runSuite, type SuiteRun } from "../gate/regressions.ts";
import type { ProjectRepo, Repo } from "../platform/git.ts";
import { readLog } from "../platform/git-log.ts";
import { clip, oneLine } from "../platform/text.ts";
import { FILES } from "../project/layout.ts";
import type { Project } from "../project/project.ts";
import type { Demotion } from "../project/records.ts";
import { statusOf } from "../project/state.ts";
import { fingerprint } from "../repo/state.ts";

/** What still works on a commit. */
export interface Bearings {
  startFailure?: string;
  demoted: Demotion[];
  /** The evidence for each demotion, by feature. */
  evidence: Map<string, string>;
  /** How each test command that fails does. */
  failingTests?: string[];
}

const ALL_WELL: Bearings = { demoted: [], evidence: new Map() };

/**
 * Starts the app and replays one check, or runs the whole suite if the code has changed since all checks last passed.
 * `verified` holds the fingerprints on which this process has seen them pass.
 */
export async function getBearings(
  { repository, project, tip }: { repository: ProjectRepo; project: Project; tip: string },
  runner: Runner,
  verified: Set<string>,
): Promise<Bearings> {
  const print = await fingerprint(repository, tip);
  if (verified.has(print)) return ALL_WELL;
  const { features, queue } = statusOf(project);
  const note = join(project.dir, FILES.local, "verified");
  const unchanged =
    project.records.some((record) => record.verified === print) ||
    (existsSync(note) && readFileSync(note, "utf8") === print);
  if (unchanged && queue.length === 0) return ALL_WELL;

  runner.notify({ type: "phase", name: "Getting bearings" });
  const { config, files } = project;
  const build = {
    runner,
    checkout: runner.workspace.base,
    commit: tip,
    source: repository,
    config,
    suite: readSuite(files),
  };
  const ids = features.filter(({ state }) => state === "passing").map(({ id }) => id);
  const { startFailure, failures } = await withInstance(build, (instance) => replay(build, instance, ids, unchanged));
  if (startFailure) return { ...ALL_WELL, startFailure };

  const checks = failures.filter(({ kind }) => kind === "check");
  const tests = failures.filter(({ kind }) => kind === "command");
  for (const failure of failures.filter(({ kind, unknown }) => unknown || kind === "command")) {
    runner.notify({ type: "warning", message: describeUnguarded(failure) });
  }
  if (checks.length === 0) {
    verified.add(print);
    writeFileSync(note, print);
  }
  const broken = checks.filter(({ unknown }) => !unknown);
  const commits = broken.length > 0 ? await commitsSinceVerified(repository, project, tip) : [];
  return {
    demoted: broken.map(({ name, message }) => ({ feature: name, reason: oneLine(message, 300), commits })),
    evidence: new Map(broken.map(({ name, evidence }) => [name, evidence])),
    failingTests: tests.map(({ evidence }) => clip(evidence, 600)),
  };
}

async function replay(build: Build, instance: Instance, ids: string[], unchanged: boolean): Promise<SuiteRun> {
  if (unchanged || instance.startFailure) {
    const smoke = await runSuite(build, instance, { ids: ids.slice(0, 1), commands: [] });
    if (smoke.failures.length === 0) return smoke;
  }
  return runSuite(build, instance, { ids, commands: build.config.test });
}

function describeUnguarded({ kind, name, message, evidence }: Failure): string {
  if (kind === "check") return `The check of ${name} could not run: ${message}`;
  return `This test command guards nothing until it passes. ${clip(evidence, 600)}`;
}

/** The commits that people have made since a session last saw every check pass, newest first. */
async function commitsSinceVerified(repository: Repo, { records }: Project, tip: string): Promise<string[]> {
  const verifying = new Set(records.filter((record) => record.verified).map((record) => record.id));
  const log = await readLog(repository, tip, 200);
  const end = log.findIndex(({ session }) => session !== undefined && verifying.has(session));
  return log
    .slice(0, end < 0 ? undefined : end)
    .filter(({ session }) => session === undefined)
    .slice(0, 20)
    .map(({ hash, subject }) => `${hash} ${oneLine(subject, 100)}`);
}
