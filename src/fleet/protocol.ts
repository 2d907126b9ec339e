// All that passes through Temporal, and so stays in its history: names, numbers and one-line errors. The rest goes by git.
import type { ExitCode } from "../platform/errors.ts";

/** Where a project is, as any machine can find it. */
export interface Place {
  /** The remote's address, without a login. */
  url: string;
  /** `refs/heads/NAME` */
  branch: string;
  /** From the repository's root to the project. */
  prefix: string;
}

/** What the user asked of `lha run --fleet`. */
export interface Terms {
  parallel: number;
  budget?: number;
  maxSessions?: number;
  maxMinutes?: number;
  review?: boolean;
  provider?: string;
  model?: string;
}

export interface Run extends Place, Terms {
  /** Of lha. */
  version: string;
  /** The clone that began it signs its commits, so every worker must. */
  signed?: boolean;
}

export interface Cost {
  cost_usd: number;
  unpriced_tokens: number;
}

/** An `LhaError`, as data. */
export interface Halt {
  message: string;
  hint: string;
  exitCode: ExitCode;
}

export interface SessionState {
  /** It is `ready` for the merge queue, or `due` a worker for its model. */
  state: "due" | "working" | "ready" | "landing" | "ended";
  /** The feature's id, or else the role. */
  subject: string;
  cost: Cost;
  /** The step that has it. Word from any other is out of date. */
  step?: string;
  worker?: string;
}

export interface RunState {
  sessions: Record<string, SessionState>;
  /** The cost of all the project's other sessions. */
  settled: Cost;
  started: number;
  /** The latest sessions to end. */
  ended: string[];
  /** The sessions that the scheduler was told of, while it is at work. */
  scheduling?: { step: string; known: string[] };
  /** Something has happened that the scheduler has not seen. */
  stale: boolean;
  /** These are milliseconds since 1970. No request goes to a model before the first. */
  notBefore: number;
  deadline?: number;
  /** Why nothing more is begun. With `pausing`, sessions under way stop too. */
  halt?: Halt;
  pausing?: boolean;
}

/** One piece of a run, which any worker can do. */
export type Task =
  | { kind: "schedule"; known: string[]; room: number }
  | { kind: "work"; sessions: [string] }
  | { kind: "land"; sessions: string[] };

export interface Step {
  run: Run;
  task: Task;
  /** The ids of the project's workflow, and of this step's. */
  project: string;
  id: string;
}

export interface StepResult {
  sessions: Record<string, Omit<SessionState, "step" | "worker">>;
  settled?: Cost;
  halt?: Halt;
}

/** What a worker says of a session as it begins, and after each reply. */
export interface Progress {
  step: string;
  session: string;
  worker: string;
  cost: Cost;
  /** The model service has asked for this wait. */
  waitMs?: number;
}

/** What a session must know before each request. */
export interface Clearance {
  /** Whether its step still has it. */
  isOwn: boolean;
  elsewhere: Cost;
  notBefore: number;
  pause?: Halt;
}

/** A part of a replay. The commit says which checks there are, and they are dealt out in turn. */
export interface Shard {
  run: Run;
  commit: string;
  index: number;
  total: number;
}

export interface ShardResult {
  passed: string[];
  seal: string;
}

export interface Activities {
  perform(step: Step): Promise<StepResult>;
  replayShard(shard: Shard): Promise<ShardResult>;
}

export const MESSAGES = {
  done: "done",
  progress: "progress",
  pause: "pause",
  clearance: "clearance",
  view: "view",
} as const;

/** Every worker listens here, and is given nothing. So a run can name those of another version. */
export const ROLL_CALL = "lha";

/** Workers take only the work of their own version. Sessions have a queue to themselves, so that they hold nothing up. */
export function queueOf(version: string, kind: "control" | "sessions" | "shards"): string {
  return `lha-${version}-${kind}`;
}

export const NO_COST: Cost = { cost_usd: 0, unpriced_tokens: 0 };

export function totalOf(costs: readonly Cost[]): Cost {
  return costs.reduce(
    (a, b) => ({ cost_usd: a.cost_usd + b.cost_usd, unpriced_tokens: a.unpriced_tokens + b.unpriced_tokens }),
    NO_COST,
  );
}

export const GO_ON = "Nothing is lost. To go on: lha run --fleet";
