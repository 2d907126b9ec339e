import { describeFailure } from "../checks/describe.ts";
import { replayChecks } from "../checks/replay.ts";
import type { CheckResult } from "../checks/result.ts";
import type { Check } from "../checks/schema.ts";
import { clipStart } from "../platform/text.ts";
import type { App } from "../workspace/app.ts";
import { assertCouldRun, type Build, type Running, withBuild } from "./builds.ts";
import { keyOf, type Proof } from "./proofs.ts";

/** What to run on a build: checks in this order, and then the test commands if `commands` says so. */
export interface Procedure {
  ids: readonly string[];
  commands: boolean;
}

/** A check, by its feature's id, or a test command, that does not pass. */
export interface Failure {
  kind: "check" | "command";
  name: string;
  /** It could not run, which says nothing about the code. */
  unknown?: boolean;
  /** The cause in a line, and in full. */
  message: string;
  evidence: string;
  image?: Uint8Array;
}

export interface SuiteRun {
  results: CheckResult[];
  failures: Failure[];
  /** What was left out when it stopped early. */
  rest?: Procedure;
  startFailure?: string;
}

const TEST_TIMEOUT_MS = 20 * 60_000;

/** Runs from clean files and empty data, as `lha verify` does, until `most` checks have failed. Clean passes are remembered. */
export function runSuite(
  build: Build,
  procedure: Procedure,
  most = Number.POSITIVE_INFINITY,
  onOverdue?: (id: string) => void,
): Promise<SuiteRun> {
  const { runner, config, proofs } = build;
  const checks = new Map(procedure.ids.flatMap((id) => asReplayed(build, id).map((check) => [id, check] as const)));
  let done = 0;
  const onResult = (result: CheckResult): void => {
    runner.notify({ type: "progress", label: "Checks", done: ++done, total: checks.size });
    if (result.result === "pass" && !isInDoubt(build, result)) rememberPass(build, result.id);
    if (result.result !== "error") proofs.observe(result);
  };

  return withBuild(build, async (running) => {
    const { pool } = running;
    const results = await replayChecks(checks, running, {
      concurrency: config.checks.concurrency,
      maxFailures: most,
      onResult,
      hurry: onOverdue && { usualMs: (id) => proofs.habitsOf(id).ms ?? 0, onOverdue },
    });
    await assertCouldRun(build, results);
    if (checks.size === 0) await pool.use(async () => {});
    const { startFailure } = pool;
    const failures = startFailure ? [] : results.filter(({ result }) => result !== "pass").map(failureOf);
    const left = [...checks.keys()].filter((id) => !results.some((result) => result.id === id));
    if (left.length > 0 || failures.length >= most)
      return { results, failures, startFailure, rest: { ...procedure, ids: left } };
    if (procedure.commands) failures.push(...(await runCommands(build, running)));
    return { results, failures, startFailure };
  });
}

export function isInDoubt({ proofs }: Build, { id, retried }: CheckResult): boolean {
  return Boolean(retried || proofs.habitsOf(id).doubted);
}

export function passOf({ suite, proofs }: Build, id: string): Proof | undefined {
  const check = suite.checks.get(id);
  return check && proofs.find("passes", keyOf(check, suite));
}

export function rememberPass({ suite, proofs }: Build, id: string, proof?: Proof): void {
  const check = suite.checks.get(id);
  if (check) proofs.add("passes", keyOf(check, suite), proof);
  proofs.habitsOf(id).doubted = undefined;
}

export function failureOf(one: CheckResult): Failure {
  const { id: name, result, message, screenshot: image } = one;
  return { kind: "check", name, unknown: result === "error", message, evidence: describeFailure(one), image };
}

/** One that is known to need empty data is spared its failure on the shared instance. */
function asReplayed({ suite, proofs }: Build, id: string): Check[] {
  const check = suite.checks.get(id);
  if (!check) return [];
  const { needsEmptyData } = proofs.habitsOf(id);
  return [needsEmptyData !== undefined && needsEmptyData === keyOf(check, suite) ? { ...check, fresh: true } : check];
}

/** They share one set of files, so each finds what the one before it made. An app at a known address runs meanwhile. */
function runCommands(build: Build, running: Running): Promise<Failure[]> {
  const { app, test } = build.config;
  const needsApp = test.length > 0 && (running.pool.size === 1 || (app !== false && app.url !== undefined));
  return needsApp
    ? running.pool.useAny(({ app }) => runBeside(app, build, running))
    : runBeside(undefined, build, running);
}

async function runBeside(
  beside: App | undefined,
  { runner, config, proofs }: Build,
  { pool, newApp }: Running,
): Promise<Failure[]> {
  const failures: Failure[] = [];
  const [app, start] = [newApp(beside), performance.now()];
  try {
    for (const command of config.test) {
      const { exitCode, output, timedOut } = await app.test(command, {
        timeoutMs: TEST_TIMEOUT_MS,
        signal: runner.signal,
      });
      const message = `\`${command}\` ${timedOut ? "ran out of time" : `exited with ${exitCode}`}`;
      const evidence = `${message}:\n${clipStart(output, 2500)}`;
      if (exitCode !== 0) failures.push({ kind: "command", name: command, message, evidence });
    }
  } finally {
    await app.close();
  }
  if (pool.startFailure) return failures;
  proofs.timeCommands(performance.now() - start);
  proofs.add("ran");
  if (failures.length === 0) proofs.add("green");
  return failures;
}
