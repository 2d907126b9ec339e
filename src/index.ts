// lha's public API; docs/api.md is its manual. Each operation is loaded on first use, so importing it costs little.
import { resolve } from "node:path";
import type {
  CodeOptions,
  InitOptions,
  ProjectOptions,
  RunOptions,
  SessionsResult,
  VerifyOptions,
  WithEnv,
} from "./operations/options.ts";
import type { StatusJson } from "./operations/status.ts";
import type { Verification } from "./operations/verify.ts";
import { LhaError } from "./platform/errors.ts";

export type {
  CodeOptions,
  InitOptions,
  ProjectOptions,
  RunOptions,
  SessionOptions,
  SessionsResult,
  VerifyOptions,
} from "./operations/options.ts";
export type { StatusJson } from "./operations/status.ts";
export type { FeatureResult, Verification } from "./operations/verify.ts";
export { Exit, type ExitCode, LhaError } from "./platform/errors.ts";
export type { Outcome } from "./session/job.ts";
export type { EventOf, TraceEvent } from "./trace/events.ts";

/** Turns a prompt into a specification, a plan, `init.sh` and a repository. */
export async function init(options: InitOptions): Promise<SessionsResult> {
  return (await import("./operations/init.ts")).init(checked(options));
}

/** Runs one session on one feature, or resumes the interrupted one. */
export async function code(options: CodeOptions): Promise<SessionsResult> {
  return (await import("./operations/code.ts")).code(checked(options));
}

/** Runs `init` if there is no plan, then sessions until nothing is left or a limit is met. */
export async function run(options: RunOptions): Promise<SessionsResult> {
  return (await import("./operations/run.ts")).run(checked(options));
}

/** What `lha status --json` prints. */
export async function status(options: ProjectOptions): Promise<StatusJson> {
  const { readStatus, statusJson } = await import("./operations/status.ts");
  return asPrinted(statusJson(readStatus(checked(options))));
}

/** Replays the stored checks against the working tree, and gives what `lha verify --json` prints. */
export async function verify(options: VerifyOptions): Promise<Verification> {
  const { dir, junit } = options;
  const verification = await (await import("./operations/verify.ts")).verify(checked(options));
  if (junit !== undefined) (await import("./views/verify.ts")).writeJunit(resolve(dir, junit), verification);
  return asPrinted(verification);
}

/** A caller in JavaScript has no compiler to catch these, and a limit that is not a number would hold nothing. */
function checked<Options extends RunOptions>(options: Options): WithEnv<Options> {
  if (typeof options?.dir !== "string") throw new LhaError("the option dir is missing", "Give the project's folder.");
  for (const name of ["budget", "maxMinutes", "features", "maxSessions", "parallel"] as const) {
    const value = options[name];
    const mayBeFraction = name === "budget" || name === "maxMinutes";
    if (value === undefined || ((mayBeFraction ? Number.isFinite(value) : Number.isInteger(value)) && value > 0))
      continue;
    throw new LhaError(
      `the option ${name} is ${String(value)}`,
      `Give a ${mayBeFraction ? "" : "whole "}number above 0.`,
    );
  }
  options.signal?.throwIfAborted();
  return { ...options, dir: resolve(options.dir), env: options.env ?? process.env };
}

/** Without the keys whose value is `undefined`. */
function asPrinted<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value)) as Value;
}
