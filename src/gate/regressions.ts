import type { CheckResult } from "../checks/result.ts";
import { withAbort } from "../platform/tasks.ts";
import { clip, plural } from "../platform/text.ts";
import type { Flake } from "../project/records.ts";
import type { Build } from "./builds.ts";
import type { CommitPair } from "./comparison.ts";
import { explainFailure, explainWavering, isSteady, settleDoubts } from "./flakes.ts";
import { inRounds } from "./ranking.ts";
import { type Failure, failureOf, type Procedure, passOf, runSuite, type SuiteRun } from "./suite-run.ts";
import { type RuleFinding, screenshotOf } from "./verdict.ts";

/** How a run's failures divide. */
interface Blame {
  regressions: Failure[];
  excused: Failure[];
}

const MOST_REGRESSIONS = 5;

/** The checks that must pass on the candidate, besides its own. */
export function guardedBy({ candidate, after, rewritten }: CommitPair, passing: readonly string[]): string[] {
  const ids = [...new Set([...passing, ...rewritten])];
  return ids.filter((id) => id !== candidate.feature && after.suite.checks.has(id));
}

/** About how long the rest of rule 3 takes. */
export function replayMs(after: Build, ids: readonly string[]): number {
  const { proofs } = after;
  return proofs.expectedMs(unproven(after, ids), { commands: !proofs.find("green") });
}

/** A long replay is worth doing beside other work, and is stopped at its first regression. */
export function isLong(ms: number, { checks }: Build["config"]): boolean {
  return ms > checks.long_replay_seconds * 1000;
}

/**
 * Rule 3, for whatever has not been seen to pass on this code. It goes in rounds, the likeliest failures first, and the
 * test commands come last. With `firstRound`, it does only that one, and only if others would follow.
 */
export async function breaksNothing(
  pair: CommitPair,
  ids: string[],
  { firstRound = false } = {},
): Promise<RuleFinding> {
  const { after } = pair;
  const rounds = await inRounds(pair, unproven(after, ids));
  const commands = after.config.test.length > 0 && !after.proofs.find("green");
  const all = rounds.map((ids, index): Procedure => ({ ids, commands: commands && index === rounds.length - 1 }));
  const todo = firstRound ? all.slice(0, -1).slice(0, 1) : all.length > 0 ? all : [{ ids: [], commands }];
  const most = isLong(replayMs(after, ids), after.config) ? 1 : MOST_REGRESSIONS;
  const excused: Failure[] = [];

  for (let round = todo.shift(); round; round = todo.shift()) {
    if (round.ids.length === 0 && !round.commands) continue;
    const { run, blame } = await playRound(pair, round, most);
    if (run.startFailure) return didNotStart(run);
    if (!blame) return byWholeSuite(pair, ids);
    if (blame.regressions.length > 0)
      return reject(after, blame.regressions, todo.length > 0 || run.rest !== undefined);
    excused.push(...blame.excused);
    if (run.rest) todo.unshift(run.rest);
  }
  return accept(after, ids, excused);
}

/** The flaky ones among checks that have passed on a build. */
export function flakesOn(build: Build, ids: readonly string[]): Flake[] {
  return ids.flatMap((feature) => {
    const evidence = passOf(build, feature)?.flaky;
    return evidence === undefined ? [] : { feature, evidence };
  });
}

export function unproven(build: Build, ids: readonly string[]): string[] {
  return ids.filter((id) => !passOf(build, id));
}

/** While a check sits out its time-out, the runs on the base that its failure will call for begin. */
function playRound(pair: CommitPair, round: Procedure, most: number): Promise<{ run: SuiteRun; blame?: Blame }> {
  const { before, after, rewritten } = pair;
  return withAbort(after.runner.signal, async (over) => {
    let ahead: Promise<unknown> | undefined;
    const onOverdue = (id: string): void => {
      if (before.commit === undefined || rewritten.includes(id)) return;
      ahead = isSteady(id, { ...before, runner: { ...before.runner, signal: over.signal } }).catch(() => {});
    };
    try {
      const run = await runSuite(after, round, most, most === 1 ? onOverdue : undefined);
      return { run, blame: run.startFailure ? undefined : await apportion(pair, round, run) };
    } finally {
      over.abort();
      await ahead;
    }
  });
}

/** Gives nothing if a check may have been failing already, which only the whole suite can show. */
async function apportion(pair: CommitPair, round: Procedure, run: SuiteRun): Promise<Blame | undefined> {
  const { candidate, before, after, rewritten } = pair;
  const failed = run.results.filter(({ result }) => result !== "pass");
  const regressions = failed.filter(({ id }) => rewritten.includes(id)).map(failureOf);
  const old = failed.filter(({ id }) => !rewritten.includes(id));
  const hasNoBase = before.commit === undefined || candidate.kind === "startup" || candidate.kind === "init";
  if (regressions.length === 0 && old.some(({ result }) => hasNoBase || result === "error")) return undefined;

  while (regressions.length === 0 && old[0]) {
    const finding = await explainFailure(old[0], before, after);
    if (finding === "fails_before") return undefined;
    regressions.push(...old.splice(0, 1).flatMap((failure) => (finding === "regression" ? failureOf(failure) : [])));
  }
  if (regressions.length === 0) regressions.push(...(await madeFlaky(pair, run)));

  // One regression is enough to reject. The other failures are named if they pass on the base.
  const commands = run.failures.filter(({ kind }) => kind === "command");
  const unknown = unproven(
    before,
    old.map(({ id }) => id),
  );
  const procedure = commands.length > 0 ? round : { ids: unknown, commands: false };
  const then = before.commit && commands.length + unknown.length > 0 ? await runSuite(before, procedure) : undefined;
  const passedBefore = ({ id }: CheckResult): boolean =>
    !unknown.includes(id) || (then?.results.some((one) => one.id === id && one.result === "pass") ?? false);
  regressions.push(...old.filter(passedBefore).map(failureOf));
  const blame = compare(pair, commands, then);
  return { ...blame, regressions: [...regressions, ...blame.regressions] };
}

/** Of the checks that passed in a run, those that the change has made pass only some of the time. */
async function madeFlaky({ before, after, rewritten }: CommitPair, run: SuiteRun): Promise<Failure[]> {
  const regressions: Failure[] = [];
  for (const failure of await settleDoubts(after, run)) {
    if (!rewritten.includes(failure.id) && (await explainWavering(failure, before, after)) === "passes") continue;
    const found = failureOf(failure);
    regressions.push({ ...found, evidence: `With your change it passes only some of the time.\n${found.evidence}` });
  }
  return regressions;
}

/** A failure is excused only if the base has it too, after the same checks and commands in the same order. */
async function byWholeSuite(pair: CommitPair, ids: string[]): Promise<RuleFinding> {
  const { before, after } = pair;
  const whole = { ids, commands: true };
  let now = await runSuite(after, whole, MOST_REGRESSIONS);
  if (now.startFailure) return didNotStart(now);
  // Commands come after the checks, so leaving them out changes no check's result.
  const commands = now.rest !== undefined || now.failures.some(({ kind }) => kind === "command");
  const then = before.commit && now.failures.length > 0 ? await runSuite(before, { ids, commands }) : undefined;
  if (now.rest && compare(pair, now.failures, then).regressions.length === 0) now = await runSuite(after, whole);
  if (now.startFailure) return didNotStart(now);
  const { regressions, excused } = compare(pair, now.failures, then);
  if (regressions.length === 0) regressions.push(...(await madeFlaky(pair, now)));
  return regressions.length > 0 ? reject(after, regressions, now.rest !== undefined) : accept(after, ids, excused);
}

/** `then` is the same procedure's run on the base. A new or amended check is never excused. */
function compare({ candidate, before, rewritten }: CommitPair, failures: Failure[], then: SuiteRun | undefined): Blame {
  const failedBefore = ({ kind, name, unknown }: Failure): boolean => {
    if (kind === "check" && rewritten.includes(name)) return false;
    if (!then) return before.commit === undefined;
    // A base that does not start excuses only the work that is there to make it start.
    if (then.startFailure && candidate.kind !== "startup" && candidate.kind !== "init") return false;
    if (then.startFailure && kind === "check") return true;
    return then.failures.some((old) => old.kind === kind && old.name === name && old.unknown === unknown);
  };
  return { regressions: failures.filter((one) => !failedBefore(one)), excused: failures.filter(failedBefore) };
}

function accept(after: Build, ids: string[], failures: Failure[]): RuleFinding {
  after.proofs.save();
  const detail = `${plural(ids.length, "check")} and ${plural(after.config.test.length, "test command")}.`;
  const flaky = flakesOn(after, ids);
  const warnings = [
    ...ids.flatMap((id) => [passOf(after, id)?.warning ?? []].flat().map((text) => `The check of ${id}: ${text}`)),
    ...flaky.map(({ feature }) => `The check of ${feature} is flaky, with no sign that this change is the cause.`),
    ...failures.map(({ name }) => `${name} fails with this change, and did not pass before it either.`),
  ];
  const excused = failures.map(({ kind, name, evidence }) => ({ kind, name, evidence: clip(evidence, 600) }));
  return { ok: true, detail, warnings, excused, flaky };
}

function didNotStart({ startFailure }: SuiteRun): RuleFinding {
  return { ok: false, detail: `The app did not start again.\n${startFailure}` };
}

/** The checks that it names are in doubt from now on. */
function reject({ proofs }: Build, failures: readonly Failure[], stoppedEarly: boolean): RuleFinding {
  for (const { name } of failures.filter(({ kind }) => kind === "check")) {
    const habits = proofs.habitsOf(name);
    habits.doubted = (habits.doubted ?? 0) + 1;
  }
  proofs.save();
  const regressions = failures.slice(0, MOST_REGRESSIONS);
  const advice = "Mend your code. Only if this feature rightly changes what a check expects, use amend_check.";
  const stopped =
    stoppedEarly || failures.length > regressions.length ? " The gate stopped there, so there may be more." : "";
  const evidence = regressions.map((failure, index) => clip(failure.evidence, index === 0 ? 4000 : 1200));
  const image = regressions.find(({ image }) => image)?.image;
  const detail = [`${plural(regressions.length, "regression")}.${stopped} ${advice}`, ...evidence].join("\n\n");
  return { ok: false, detail, screenshots: image && [screenshotOf(image)] };
}
