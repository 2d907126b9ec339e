import { allEnded } from "../platform/tasks.ts";
import type { Strength } from "../project/records.ts";
import type { Player } from "./play/player.ts";
import type { ReplayEnvironment } from "./replay.ts";
import { withPlayer } from "./run-check.ts";
import { droppedWrites, type Mutant, type Sabotage, skips, variedInputs } from "./sabotage.ts";
import type { Check } from "./schema.ts";
import { type Flows, type PlacedStep, stepsOf } from "./suite.ts";

/** A sabotage that could be tried, and whether the check told it from the real thing as it should. */
export interface SabotageResult extends Sabotage {
  caught: boolean;
}

interface Run {
  result: "pass" | "fail" | "error" | "no_start";
  trail: Player["trail"];
}

/** A mutant's step waits a few times as long as the real one did, and not for its whole time-out. */
const PATIENCE = { leastMs: 600, times: 3 };
/** A failure that counts against the app is tried again, with this many times the patience. */
const SECOND_TRY = 4;

/**
 * Tries a check's own steps against sabotage, each time on an instance with empty data: what one run leaves could pass
 * the next. `most` says how many to try, given how long a start and a run take. Gives nothing for a check that fails there.
 */
export async function sabotage(
  check: Check,
  environment: ReplayEnvironment,
  most: (runMs: number) => number,
): Promise<SabotageResult[]> {
  const steps = stepsOf(check, environment.flows);
  const start = performance.now();
  const real = await play(steps, environment);
  if (real.result !== "pass") return [];

  const timed = withPatience(steps, real);
  const wrote = real.trail.map((step) => step.wrote);
  const mutants = takeInTurn(
    [droppedWrites(timed, wrote).reverse(), variedInputs(timed), skips(timed).reverse()],
    most(performance.now() - start),
  );
  const tries = mutants.map((mutant) => tryMutant(mutant, environment));
  await allEnded(tries);
  return (await Promise.all(tries)).flatMap((result) => result ?? []).sort((a, b) => (a.step ?? 0) - (b.step ?? 0));
}

/** A check that only opens pages and reads answers has no step to sabotage. */
export function canSabotage(check: Check, flows: Flows): boolean {
  const steps = stepsOf(check, flows);
  return skips(steps).length + variedInputs(steps).length > 0;
}

/** One run on a sabotaged app, in which no step waits much longer than the whole check usually takes. */
export async function runImpatiently(
  check: Check,
  environment: ReplayEnvironment,
  usualMs: number,
): Promise<Run["result"]> {
  const patienceMs = PATIENCE.leastMs + usualMs;
  const steps = stepsOf(check, environment.flows).map((placed) => ({ ...placed, patienceMs }));
  return (await play(steps, environment)).result;
}

export function strengthOf(results: readonly SabotageResult[]): Strength {
  const survived = results.flatMap(({ caught, ...sabotage }) => (caught ? [] : sabotage));
  return { tried: results.length, caught: results.length - survived.length, survived };
}

/** Varied input must make no difference. Any other sabotage must. */
async function tryMutant(
  { steps, ...sabotage }: Mutant,
  environment: ReplayEnvironment,
): Promise<SabotageResult | undefined> {
  const mustPass = sabotage.kind === "vary_input";
  const { result, trail } = await play(steps, environment);
  if (mustPass && result === "fail") {
    const slower = steps.map((placed) => ({ ...placed, patienceMs: (placed.patienceMs ?? 0) * SECOND_TRY }));
    const again = await play(slower, environment);
    if (again.result === "pass") return { ...sabotage, caught: true };
    // Failures at two different steps tell of a busy machine, not of the text.
    if (again.trail.length !== trail.length) return undefined;
  }
  return result === "error" || result === "no_start"
    ? undefined
    : { ...sabotage, caught: (result === "pass") === mustPass };
}

function play(steps: PlacedStep[], { pool, ...rest }: ReplayEnvironment): Promise<Run> {
  return pool.use(async ({ app, startFailure }) => {
    if (startFailure) return { result: "no_start", trail: [] };
    const environment = { ...rest, app };
    return withPlayer(steps, environment, async (player): Promise<Run> => {
      const failed = await player.play(steps, environment);
      return { result: failed?.result ?? "pass", trail: player.trail };
    });
  });
}

function withPatience(steps: readonly PlacedStep[], { trail }: Run): PlacedStep[] {
  return steps.map((placed, index) => ({
    ...placed,
    patienceMs: Math.max(PATIENCE.leastMs, PATIENCE.times * (trail[index]?.ms ?? 0)),
  }));
}

/** So that every kind has its turn, however few are tried. */
function takeInTurn<T>(lists: readonly T[][], most: number): T[] {
  const rounds = Array.from({ length: Math.max(...lists.map(({ length }) => length)) }, (_, round) => round);
  return rounds.flatMap((round) => lists.flatMap((list) => list.slice(round, round + 1))).slice(0, most);
}
