import { describeFailure } from "../checks/describe.ts";
import { replayChecks } from "../checks/run-check.ts";
import { clip, clipStart, plural } from "../platform/text.ts";
import { assertCouldRun, type Build, type Instance, withInstance } from "./builds.ts";
import type { CommitPair } from "./comparison.ts";
import { type RuleFinding, screenshotOf } from "./verdict.ts";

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
  failures: Failure[];
  warnings: string[];
  startFailure?: string;
}

const MOST_REGRESSIONS = 5;
const TEST_TIMEOUT_MS = 20 * 60_000;

/**
 * Rule 3. A failure is excused only if the base has it too, after the same checks and commands in the same order, from
 * clean files and empty data. The base is run only when something fails: most of the time nothing does.
 */
export async function breaksNothing(pair: CommitPair, passing: readonly string[]): Promise<RuleFinding> {
  const { candidate, before, after, rewritten } = pair;
  const commands = after.config.test;
  const ids = [...new Set([...passing, ...rewritten])].filter(
    (id) => id !== candidate.feature && after.suite.checks.has(id),
  );
  const detail = `${plural(ids.length, "check")} and ${plural(commands.length, "test command")}.`;
  if (ids.length + commands.length === 0) return { ok: true, detail };
  const run = (build: Build, commands: string[], most?: number): Promise<SuiteRun> =>
    withInstance(build, (instance) => runSuite(build, instance, { ids, commands, most }));

  let now = await run(after, commands, MOST_REGRESSIONS);
  if (now.startFailure) return { ok: false, detail: `The app did not start again.\n${now.startFailure}` };
  const isExcusable = ({ kind, name }: Failure): boolean => kind === "command" || !rewritten.includes(name);
  const stoppedEarly = now.failures.length >= MOST_REGRESSIONS;
  // Commands come after the checks, so leaving them out changes no check's result.
  const needsCommands = stoppedEarly || now.failures.some(({ kind }) => kind === "command");
  const then =
    before.commit && now.failures.some(isExcusable) ? await run(before, needsCommands ? commands : []) : undefined;

  const failedBefore = ({ kind, name, unknown }: Failure): boolean => {
    if (!then) return before.commit === undefined;
    // A base that does not start excuses only the work that is there to make it start.
    if (then.startFailure && candidate.kind !== "startup" && candidate.kind !== "init") return false;
    if (then.startFailure && kind === "check") return true;
    return then.failures.some((old) => old.kind === kind && old.name === name && old.unknown === unknown);
  };
  const isRegression = (failure: Failure): boolean => !(isExcusable(failure) && failedBefore(failure));
  if (stoppedEarly && !now.failures.some(isRegression)) now = await run(after, commands);
  if (now.startFailure) return { ok: false, detail: `The app did not start again.\n${now.startFailure}` };

  const regressions = now.failures.filter(isRegression).slice(0, MOST_REGRESSIONS);
  if (regressions.length > 0) return reject(regressions, stoppedEarly);
  const excused = now.failures.map(({ kind, name, evidence }) => ({ kind, name, evidence: clip(evidence, 600) }));
  const notes = excused.map(({ name }) => `${name} fails with this change, and did not pass before it either.`);
  return { ok: true, detail, warnings: [...now.warnings, ...notes], excused };
}

/** The checks of `ids`, as `lha verify` replays them, and then the commands. It stops after `most` failures. */
export async function runSuite(
  build: Build,
  { environment, startFailure }: Instance,
  { ids, commands, most = Number.POSITIVE_INFINITY }: { ids: readonly string[]; commands: string[]; most?: number },
): Promise<SuiteRun> {
  const { runner, suite, config, checkout } = build;
  const checks = new Map(ids.flatMap((id) => [suite.checks.get(id) ?? []].flat().map((check) => [id, check] as const)));
  let done = 0;
  const onResult = (): void => runner.notify({ type: "progress", label: "Checks", done: ++done, total: checks.size });
  const options = { concurrency: config.checks.concurrency, maxFailures: most, onResult };
  const results = startFailure ? [] : await replayChecks(checks, environment, options);
  await assertCouldRun(build, results);

  const failures = results.flatMap((one): Failure | [] => {
    const { id: name, result, message, screenshot: image } = one;
    if (result === "pass") return [];
    return { kind: "check", name, unknown: result === "error", message, evidence: describeFailure(one), image };
  });
  for (const command of commands) {
    if (failures.length >= most) break;
    const limits = { timeoutMs: TEST_TIMEOUT_MS, signal: runner.signal, env: { CI: "1" } };
    const { exitCode, output, timedOut } = await checkout.sandbox.run(command, limits);
    const message = `\`${command}\` ${timedOut ? "ran out of time" : `exited with ${exitCode}`}`;
    const evidence = `${message}:\n${clipStart(output, 2500)}`;
    if (exitCode !== 0) failures.push({ kind: "command", name: command, message, evidence });
  }
  const warnings = results.flatMap(({ id, warning }) => (warning ? `The check of ${id}: ${warning}` : []));
  return { failures, warnings, startFailure };
}

function reject(regressions: readonly Failure[], stoppedEarly: boolean): RuleFinding {
  const advice = "Mend your code. Only if this feature rightly changes what a check expects, use amend_check.";
  const stopped = stoppedEarly ? " The gate stopped there, so there may be more." : "";
  const evidence = regressions.map((failure, index) => clip(failure.evidence, index === 0 ? 4000 : 1200));
  const image = regressions.find(({ image }) => image)?.image;
  const detail = [`${plural(regressions.length, "regression")}.${stopped} ${advice}`, ...evidence].join("\n\n");
  return { ok: false, detail, screenshots: image && [screenshotOf(image)] };
}
