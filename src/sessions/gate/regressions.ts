import { describeFailure } from "../../checks/describe.ts";
import type { CheckEnvironment } from "../../checks/play/turn.ts";
import type { Check } from "../../checks/schema.ts";
import { clip, clipStart, plural } from "../../platform/text.ts";
import type { Session } from "../session.ts";
import { tryCommit } from "../site.ts";
import { replayAll } from "./replay-all.ts";

/** A check, by its feature's id, or a test command, that does not pass. */
export interface Failure {
  name: string;
  kind: "check" | "command";
  /** It could not run, which says nothing about the code. */
  unknown?: boolean;
  evidence: string;
  image?: Uint8Array;
}

export interface Guarded {
  checks: Map<string, Check>;
  commands: string[];
}

const MOST_REGRESSIONS = 5;
const TEST_TIMEOUT_MS = 20 * 60_000;

/** Runs the checks and then the commands on the commit in the gate's checkout. */
export async function findFailures(
  session: Session,
  stage: CheckEnvironment,
  { checks, commands }: Guarded,
): Promise<{ failures: Failure[]; warnings: string[] }> {
  const results = await replayAll(session, checks, stage, MOST_REGRESSIONS);
  const failures = results
    .filter(({ result }) => result !== "pass")
    .map(
      (result): Failure => ({
        name: result.id,
        kind: "check",
        unknown: result.result === "error",
        evidence: describeFailure(result),
        image: result.screenshot,
      }),
    );
  for (const command of commands) {
    if (failures.length >= MOST_REGRESSIONS) break;
    const options = { timeoutMs: TEST_TIMEOUT_MS, signal: stage.signal, env: { CI: "1" } };
    const { exitCode, output, timedOut } = await session.workspace.gate.sandbox.run(command, options);
    const evidence = `\`${command}\` ${timedOut ? "ran out of time" : `exited with ${exitCode}`}:\n${clipStart(output, 2500)}`;
    if (exitCode !== 0) failures.push({ name: command, kind: "command", evidence });
  }
  const warnings = results.flatMap(({ id, warning }) => (warning ? [`The check of ${id}: ${warning}`] : []));
  return { failures: failures.slice(0, MOST_REGRESSIONS), warnings };
}

/** Those of `failures` that the starting commit has too, with its own checks and flows. They are no regressions. */
export function failingAlready(session: Session, base: string, failures: Failure[]): Promise<Failure[]> {
  return tryCommit(session, base, async ({ stage, suite, startFailure }) => {
    if (startFailure) return [];
    const names = (kind: Failure["kind"]): string[] =>
      failures.filter((one) => one.kind === kind).map((one) => one.name);
    const checks = new Map([...suite.checks].filter(([id]) => names("check").includes(id)));
    const before = await findFailures(session, stage, { checks, commands: names("command") });
    return failures.filter(({ name, kind, unknown }) =>
      before.failures.some((old) => old.name === name && old.kind === kind && old.unknown === unknown),
    );
  });
}

export function describeRegressions(failures: readonly Failure[]): string {
  const advice = "Mend your code. Only if this feature rightly changes what a check expects, use amend_check.";
  const evidence = failures.map((failure, index) => clip(failure.evidence, index === 0 ? 4000 : 1200));
  const stopped = failures.length === MOST_REGRESSIONS ? " The gate stopped there, so there may be more." : "";
  return [`${plural(failures.length, "regression")}.${stopped} ${advice}`, ...evidence].join("\n\n");
}
