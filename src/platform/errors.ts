/** The exit codes of every command. Scripts rely on them. */
export const Exit = {
  done: 0,
  failed: 1,
  badInput: 2,
  nothingToDo: 3,
  needsPerson: 4,
  budgetSpent: 5,
  locked: 6,
  serviceUnavailable: 7,
  interrupted: 130,
  terminated: 143,
} as const;

export type ExitCode = (typeof Exit)[keyof typeof Exit];

/** A fault that a person can mend. It is shown without a stack: the cause, then the next step. */
export class LhaError extends Error {
  readonly hint: string;
  readonly exitCode: ExitCode;

  constructor(cause: string, hint: string, exitCode: ExitCode = Exit.badInput) {
    super(cause);
    this.hint = hint;
    this.exitCode = exitCode;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

export function isMissing(error: unknown): boolean {
  return codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR";
}

/** By the system's error, or by what git says of it. */
export function isDiskFull(error: unknown): boolean {
  return /\b(ENOSPC|EDQUOT)\b|No space left on device|Disk quota exceeded|Out of diskspace/.test(messageOf(error));
}
