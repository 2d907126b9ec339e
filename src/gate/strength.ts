import { describeSurvivor } from "../checks/describe.ts";
import type { Check } from "../checks/schema.ts";
import { canSabotage, runImpatiently, type SabotageResult, sabotage, strengthOf } from "../checks/strength.ts";
import { partsOf } from "../checks/suite.ts";
import type { Strength } from "../project/records.ts";
import { reviseCommit } from "../repo/commits.ts";
import { inProject } from "../repo/trees.ts";
import { isBuiltOnce } from "../workspace/app.ts";
import { type Build, buildOf, withBuild } from "./builds.ts";
import type { CommitPair } from "./comparison.ts";
import { isOwnCode } from "./erosion/sources.ts";
import { keyOf, type Proof } from "./proofs.ts";
import { isTest } from "./suspicions.ts";

/** What sabotage shows of a candidate's checks. None of it is a reason to reject. */
export interface Weaknesses {
  /** Of its feature's check, if anything could be tried. */
  strength?: Strength;
  /** The survivors in words, those of amended checks too. */
  findings: string[];
}

const MOST_AMENDED = 3;
/** How many runs are made: as many as fit in `ms`, within these bounds. */
const MUTANTS = { least: 3, most: 12, ms: 30_000 };
const FILES = { least: 1, most: 4, ms: 15_000 };
/** Without `app.build`, a build is no more than the start that every other mutant needs. */
const CHEAP_START_SECONDS = 5;
/** Appearance is the reviewer's to judge. */
const STYLESHEET = /\.(s?css|less)$/;

/** Tries the candidate's own check against sabotage, if it is new, and then those that it amends. */
export async function testChecks(pair: CommitPair): Promise<Weaknesses> {
  const { candidate, after, amendments, rewritten } = pair;
  const own = rewritten.filter((id) => id === candidate.feature);
  const amended = amendments.flatMap(({ target }) =>
    target !== candidate.feature && after.suite.checks.has(target) ? target : [],
  );
  const found: Weaknesses = { findings: [] };
  for (const id of [...own, ...amended.slice(0, MOST_AMENDED)]) {
    const [check] = partsOf(after.suite.checks.get(id) ?? { steps: [] });
    const isOwn = id === candidate.feature;
    const strength = await remembered(check, after, async () => [
      ...(await sabotageSteps(check, after)),
      ...(isOwn ? await putBackFiles(id, check, pair) : []),
    ]);
    if (isOwn && strength.tried > 0) found.strength = strength;
    const subject = isOwn ? "" : `The amended check of ${id}: `;
    found.findings.push(...strength.survived.map((survivor) => subject + describeSurvivor(survivor, check)));
  }
  return found;
}

/** A coder who submits the same again does not wait for the same again. */
async function remembered(check: Check, build: Build, seek: () => Promise<SabotageResult[]>): Promise<Strength> {
  const find = async (): Promise<Proof> => ({ strength: strengthOf(await seek()) });
  const proof = await build.proofs.once("strength", keyOf(check, build.suite), build.runner.signal, find);
  return proof?.strength ?? strengthOf([]);
}

function sabotageSteps(check: Check, after: Build): Promise<SabotageResult[]> | [] {
  if (!canSabotage(check, after.suite.flows)) return [];
  return withBuild(after, (running) => sabotage(check, running, (runMs) => affordable(MUTANTS, runMs)));
}

/** With one changed file, putting it back gives the starting commit, of which rule 1 has told already. */
async function putBackFiles(id: string, check: Check, { repo, after, code }: CommitPair): Promise<SabotageResult[]> {
  const { config, proofs, commit } = after;
  const byDefault = config.app !== false && config.app.build !== undefined ? 0 : CHEAP_START_SECONDS;
  const buildMs = proofs.startMs + (isBuiltOnce(config.app) ? proofs.buildMs : 0);
  const files = code.filter((file) => file.after && isWorthPuttingBack(inProject(repo, file.path)));
  if (!commit || files.length < 2 || buildMs >= 1000 * (config.checks.rebuild_seconds ?? byDefault)) return [];

  const usualMs = proofs.habitsOf(id).ms ?? 0;
  const results: SabotageResult[] = [];
  // Without a new file, whatever imports it fails, which says little.
  const oldFirst = files.toSorted((a, b) => Number(!a.before) - Number(!b.before));
  for (const { path, before, after: now } of oldFirst.slice(0, affordable(FILES, buildMs + usualMs))) {
    const without = await reviseCommit(repo, commit, [{ path, before: now, after: before }]);
    const build = { ...(await buildOf(repo, without, after)), isScratch: true };
    const result = await withBuild(build, (running) => runImpatiently(check, running, usualMs));
    if (result !== "error") results.push({ kind: "put_back", file: path, caught: result !== "pass" });
  }
  return results;
}

function affordable({ least, most, ms }: typeof MUTANTS, runMs: number): number {
  return Math.max(least, Math.min(most, Math.floor(ms / runMs)));
}

function isWorthPuttingBack(path: string): boolean {
  return isOwnCode(path) && !STYLESHEET.test(path) && !isTest(path);
}
