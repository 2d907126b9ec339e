import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Writable } from "node:stream";
import type { Env } from "../platform/settings.ts";

export interface ProcessOptions {
  /** The programs that confine the supervisor and the command, with their arguments. */
  wrapper: string[];
  /** One that confines the command alone. On macOS the supervisor stays outside, since no sandbox may run `ps`. */
  inner?: string[];
  command: string;
  dir: string;
  env: Env;
  /** Keeps background processes alive after the command has exited. */
  linger: boolean;
  /** Called once all its processes have gone. `stop` waits for it. */
  onGone?(): Promise<void>;
}

const KEPT_CHARS = 5_000_000;
const KILL_AFTER_MS = 1000;

/**
 * Runs around every command, as the first process of its sandbox or the leader of its process group.
 *
 * - Its stdin is a lifeline: a line asks the group to stop, and its end kills the group. So a command dies with lha.
 * - The command comes on descriptor 3, where neither a size limit nor the command's own `pkill -f` finds it.
 * - Node's pipes are sockets, on which `> /dev/stderr` fails, so the output passes through a real pipe and `cat`.
 * - The exit code follows the output on that pipe, which shows that the output is complete.
 * - The supervisor is four processes, and five while `ps` runs.
 */
const SUPERVISOR = `
exec 4<&0 </dev/null 2>&1
trap : TERM
{ trap '' TERM; while read -r _; do kill -TERM 0; done; kill -KILL 0; } <&4 >/dev/null 2>&1 &
exec 4<&-
dir=$1 mark=$2 mode=$3
shift 3
exec 2>/dev/null
busy() {
  if [ $$ = 1 ]; then set -- /proc/[0-9]*; [ $# -gt 4 ]; return; fi
  all=$(exec ps -A -o pgid= -o stat=) || return 0
  [ "$(echo "$all" | grep -c "^ *$$ [^Z]*$")" -gt 5 ]
}
{
  trap : TERM
  "$@" bash -c 'cd "$1" 2>/dev/null || { mkdir -p "$1" && cd "$1"; } || exit; shift; IFS= read -rd "" -u3 _lha; exec 3<&-; eval "$_lha"' bash "$dir"
  echo "$mark $?"
  if [ "$mode" = linger ]; then
    while busy; do sleep 0.1; done 2>/dev/null
    echo "$mark idle"
  fi
} 2>&1 | { trap '' TERM; exec cat; }
`;

/** A bash command and every process that it starts. */
export class SandboxProcess {
  /** The command's exit code, once it has exited by itself. */
  exitCode: number | undefined;
  /** Why lha ended it, if it passed a limit. */
  exceeded: string | undefined;
  /** When it last printed, by `performance.now()`. */
  printedAt = performance.now();
  /** Settles when the command has exited or was killed. */
  readonly exited: Promise<void>;
  readonly #gone: Promise<void>;
  readonly #child: ChildProcess;
  readonly #mark = randomUUID();
  readonly #report = new RegExp(`${this.#mark} (\\w+)\\n`, "g");
  #alive = true;
  #text = "";
  #unscanned = "";

  constructor({ wrapper, inner = [], command, dir, env, linger, onGone }: ProcessOptions) {
    const supervisor = ["/bin/sh", "-c", SUPERVISOR, "lha", dir, this.#mark, linger ? "linger" : "once"];
    const [program = "", ...args] = [...wrapper, ...supervisor, ...inner];
    const child = spawn(program, args, { cwd: "/", env, detached: true, stdio: ["pipe", "pipe", "pipe", "pipe"] });
    this.#child = child;
    child.on("error", (error) => this.#append(`${error.message}\n`));
    // A command that dies early closes its pipes, and its output says why.
    for (const stream of child.stdio) stream?.on("error", () => {});
    (child.stdio[3] as Writable | undefined)?.end(`${command.replaceAll("\0", "")}\0`);
    child.stderr?.setEncoding("utf8").on("data", (chunk: string) => this.#append(chunk));

    child.once("close", () => {
      this.#alive = false;
    });
    this.#gone = new Promise((resolve) => child.once("close", resolve)).then(() => onGone?.());
    this.exited = new Promise((resolve) => {
      child.once("close", () => resolve());
      child.stdout?.setEncoding("utf8").on("data", (chunk: string) => {
        this.#append(chunk);
        this.#readReports(chunk);
        if (this.exitCode !== undefined) resolve();
      });
    });
  }

  /** Whether any of its processes is left. */
  get alive(): boolean {
    return this.#alive;
  }

  /** Of the process that all the others descend from. */
  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** The end of stdout and stderr, interleaved. */
  get output(): string {
    return this.#text.replace(this.#report, "").slice(-KEPT_CHARS);
  }

  /** Ends every process, and settles once they are gone. With `graceMs`, they get SIGTERM and that long first. */
  async stop(graceMs = 0): Promise<void> {
    if (!this.#alive) return this.#gone;
    const lifeline = this.#child.stdin;
    if (graceMs > 0) lifeline?.write("\n");
    else lifeline?.end();
    const timers = [
      setTimeout(() => lifeline?.end(), graceMs),
      setTimeout(() => this.#killGroup(), graceMs + KILL_AFTER_MS),
    ];
    await this.#gone;
    for (const timer of timers) clearTimeout(timer);
  }

  /** Ends it for passing a limit. */
  abort(reason: string): void {
    this.exceeded ??= reason;
    if (this.#alive) void this.stop();
  }

  #append(chunk: string): void {
    this.printedAt = performance.now();
    this.#text += chunk;
    if (this.#text.length > 2 * KEPT_CHARS) this.#text = this.#text.slice(-KEPT_CHARS);
  }

  #readReports(chunk: string): void {
    const text = this.#unscanned + chunk;
    this.#unscanned = text.slice(-2 * this.#mark.length);
    for (const [, report] of text.matchAll(this.#report)) {
      if (report === "idle") this.#child.stdin?.end();
      else this.exitCode ??= Number(report);
    }
  }

  /** For a command that has stopped or killed its own supervisor. */
  #killGroup(): void {
    try {
      if (this.#child.pid) process.kill(-this.#child.pid, "SIGKILL");
    } catch {
      // It ended in the meantime.
    }
    for (const stream of this.#child.stdio) stream?.destroy();
  }
}
