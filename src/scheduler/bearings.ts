import { readSuite } from "../checks/suite.ts";
import { type Build, buildOf, type Runner } from "../gate/builds.ts";
import { noteFlake, seek, settleDoubts } from "../gate/flakes.ts";
import { flakesOn, unproven } from "../gate/regressions.ts";
import { type Failure, runSuite, type SuiteRun } from "../gate/suite-run.ts";
import { LhaError } from "../platform/errors.ts";
import type { ProjectRepo, Repo } from "../platform/git.ts";
import { readLog } from "../platform/git-log.ts";
import { clip, oneLine } from "../platform/text.ts";
import type { Project } from "../project/project.ts";
import type { Demotion, Flake } from "../project/records.ts";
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
  flaky?: Flake[];
}

export const ALL_WELL: Bearings = { demoted: [], evidence: new Map() };

/** More failures than this at once are no flakes. */
const MOST_FLAKES = 5;

/**
 * Starts the app, and replays whatever has not been seen to pass on this code: on this machine, or by a record, in which
 * case one check must do. `verified` holds the fingerprints on which this process has seen all pass. `unhidden` is
 * somewhere to run with the files that the config hides.
 */
export async function getBearings(
  { repository, project, tip }: { repository: ProjectRepo; project: Project; tip: string },
  runner: Runner,
  verified: Set<string>,
  unhidden?: () => Promise<Runner>,
): Promise<Bearings> {
  const print = await fingerprint(repository, tip);
  if (verified.has(print)) return ALL_WELL;
  const { config, files, records } = project;
  const { features, queue } = statusOf(project);
  const build = await buildOf(repository, tip, { runner, config, suite: readSuite(files) });
  const ids = features.filter(({ state }) => state === "passing").map(({ id }) => id);
  const due = unproven(build, ids);
  const unchanged =
    records.some((record) => record.verified === print) || (due.length === 0 && build.proofs.find("ran") !== undefined);
  const newFlakes = (): Flake[] =>
    flakesOn(
      build,
      features.flatMap(({ id, state, flaky }) => (state === "passing" && !flaky ? id : [])),
    );
  if (unchanged && queue.length === 0) return { ...ALL_WELL, flaky: newFlakes() };

  runner.notify({ type: "phase", name: "Getting bearings" });
  const smoke = due.length < ids.length ? [] : ids.slice(0, 1);
  const { startFailure, failures } = await replay(build, ids, unchanged ? smoke : due, !unchanged);
  await runner.workspace.builds.saveInstall(build);
  const broken = failures.filter(({ kind, unknown }) => kind === "check" && !unknown);
  if (startFailure || broken.length > 0) await assertCodeIsAtFault(build, ids, { startFailure, broken }, unhidden);
  if (startFailure) return { ...ALL_WELL, startFailure };

  const checks = failures.filter(({ kind }) => kind === "check");
  const tests = failures.filter(({ kind }) => kind === "command");
  for (const failure of failures.filter(({ kind, unknown }) => unknown || kind === "command")) {
    runner.notify({ type: "warning", message: describeUnguarded(failure) });
  }
  if (checks.length === 0) verified.add(print);
  const commits = broken.length > 0 ? await commitsSinceVerified(repository, project, tip) : [];
  return {
    demoted: broken.map(({ name, message }) => ({ feature: name, reason: oneLine(message, 300), commits })),
    evidence: new Map(broken.map(({ name, evidence }) => [name, evidence])),
    failingTests: tests.map(({ evidence }) => clip(evidence, 600)),
    flaky: newFlakes(),
  };
}

/** A file that the workspace lacks is no reason to demote a feature, nor to pay for a repair that cannot work. */
async function assertCodeIsAtFault(
  build: Build,
  ids: string[],
  { startFailure, broken }: { startFailure?: string; broken: Failure[] },
  unhidden?: () => Promise<Runner>,
): Promise<void> {
  const { user, hidden } = build.runner.workspace.gate;
  const what = (failure?: Failure): string =>
    failure ? `the check of ${failure.name} fails` : "the app does not start";
  const [gap] = user.gaps;
  if (gap) {
    const cause = `${what(startFailure ? undefined : broken[0])}, perhaps only because ${gap.cause}`;
    throw new LhaError(cause, `No feature was demoted. ${gap.hint}`);
  }
  if (hidden.length === 0 || !unhidden) return;
  const { source, commit, config, suite } = build;
  const whole = await buildOf(source, commit, { runner: await unhidden(), config, suite });
  const run = await runSuite({ ...whole, isScratch: true }, { ids: startFailure ? [] : ids, commands: false });
  const mended = broken.find(({ name }) => !run.failures.some((failure) => failure.name === name));
  if (run.startFailure || !(startFailure || mended)) return;
  throw new LhaError(
    `${what(startFailure ? undefined : mended)} without the files that the config hides`,
    'No feature was demoted. Take what it needs out of "hide" in .lha/config.json.',
  );
}

/** Runs `some` of the checks. One that fails may need another's data, so then all are run. A flaky one is no failure. */
async function replay(build: Build, all: string[], some: string[], commands: boolean): Promise<SuiteRun> {
  const isCheck = ({ kind }: Failure): boolean => kind === "check";
  let run = await runSuite(build, { ids: some, commands });
  const isPartial = some.length < all.length || !commands;
  if (isPartial && run.failures.some(isCheck)) run = await runSuite(build, { ids: all, commands: true });
  if (run.startFailure) return run;

  for (const failure of await settleDoubts(build, run)) noteFlake(failure, build);
  const failed = run.results.filter(({ result }) => result === "fail");
  for (const failure of failed.length > MOST_FLAKES ? [] : failed) {
    if (await seek("pass", failure.id, build)) noteFlake(failure, build);
  }
  build.proofs.save();
  const flaky = flakesOn(
    build,
    failed.map(({ id }) => id),
  );
  return {
    ...run,
    failures: run.failures.filter((one) => !isCheck(one) || !flaky.some(({ feature }) => feature === one.name)),
  };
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
