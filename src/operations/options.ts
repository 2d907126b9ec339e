import type { ExitCode } from "../platform/errors.ts";
import type { Env } from "../platform/settings.ts";
import type { Outcome } from "../session/job.ts";
import type { TraceEvent } from "../trace/events.ts";
import type { Shard } from "./shard.ts";

export interface ProjectOptions {
  /** The project's folder, or one inside it. */
  dir: string;
  /** The environment that settings and keys come from. By default, the process's. */
  env?: Env;
  /** Stops the work at once. The call rejects with the signal's reason, and a session is kept for the next one. */
  signal?: AbortSignal;
  /** Hears the events that `--json` prints. */
  onEvent?(event: TraceEvent): void;
}

export interface SessionOptions extends ProjectOptions {
  /** The most that the project may cost in all, in dollars. */
  budget?: number;
  /** The outside agent that does the work: `claude-code`, `codex` or a command. */
  agent?: string;
  /** Like `signal`, but lets the step that is under way finish, so that nothing is paid for twice. */
  pauseSignal?: AbortSignal;
  /** Hears how each session ends. */
  onOutcome?(outcome: Outcome): void;
}

export interface InitOptions extends SessionOptions {
  /** What to build. With neither this nor `spec`, an interrupted session goes on. */
  prompt?: string;
  /** A file that says what to build, relative to `dir`. */
  spec?: string;
  /** How many features to plan. */
  features?: number;
  /** PNG or JPEG files that show what is wanted, relative to `dir`. */
  images?: string[];
}

export interface CodeOptions extends SessionOptions {
  /** The id of the feature to work on instead of the next. */
  feature?: string;
  /** Makes `exitCode` 0 after any session that ran to its end. */
  keepGoing?: boolean;
  /** Puts verified work on a branch for a person to merge. */
  review?: boolean;
  /** Also pushes that branch, and opens a pull request on GitHub. */
  pr?: boolean;
}

export interface RunOptions extends InitOptions, Pick<CodeOptions, "review" | "pr"> {
  /** `init` does not count. */
  maxSessions?: number;
  maxMinutes?: number;
  /** How many features to work on at once. */
  parallel?: number;
  /** Has workers do the sessions, through Temporal. */
  fleet?: boolean;
  /** The git remote that a fleet works on. By default, `origin`. */
  remote?: string;
}

export interface VerifyOptions extends ProjectOptions {
  /** By default, every feature that has a check or claims to pass, but for those that a person skipped. */
  ids?: string[];
  /** A file to write the results to as JUnit XML, relative to `dir`. */
  junit?: string;
  /** Replays only this slice of the chosen features. */
  shard?: Shard;
  /** Also tries each check that passes against sabotage, and adds `strength` to its result. */
  strength?: boolean;
}

export interface SessionsResult {
  /** What the command exits with. */
  exitCode: ExitCode;
  /** How each session ended, in order. */
  outcomes: Outcome[];
  /** Where the project stands, unless the last outcome says it all. */
  message?: string;
}

/** Options as an operation gets them. */
export type WithEnv<Options> = Options & { env: Env };
