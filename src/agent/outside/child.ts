import { type ChildProcess, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { messageOf } from "../../platform/errors.ts";
import { parseStrictJson } from "../../platform/json.ts";
import type { Env } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import type { AgentFault } from "./program.ts";

/** Descriptor 3 is a lifeline. Its end stops the process group, so an agent does not go on spending after lha has died. */
const LIFELINE = `{ trap '' TERM; read -r _; kill -TERM 0; sleep 1; kill -KILL 0; } <&3 >/dev/null 2>&1 & exec "$@" 3<&-`;
const KEPT_CHARS = 600;

interface Options {
  cwd: string;
  env: Env;
  /** If it throws, the program is taken to speak another protocol. */
  onMessage(message: unknown): void;
  onFault(fault: AgentFault): void;
}

/** A program that speaks JSON, a message a line. */
export class Child {
  readonly exited: Promise<void>;
  readonly #process: ChildProcess;
  #errors = "";

  constructor(command: string[], { cwd, env, onMessage, onFault }: Options) {
    const child = spawn("/bin/sh", ["-c", LIFELINE, "lha", ...command], {
      cwd,
      env,
      detached: true,
      stdio: ["pipe", "pipe", "pipe", "pipe"],
    });
    this.#process = child;
    const note = (text: string): void => {
      this.#errors = (this.#errors + text).slice(-KEPT_CHARS);
    };
    for (const stream of child.stdio) stream?.on("error", () => {});
    child.on("error", (error) => note(error.message));
    child.stderr.setEncoding("utf8").on("data", note);
    createInterface(child.stdout).on("line", (line) => {
      const message = parseStrictJson(line);
      try {
        if (message === undefined) note(`${line}\n`);
        else onMessage(message);
      } catch (error) {
        const reason = `lha cannot read what it says: ${oneLine(messageOf(error), 400)}`;
        onFault({ kind: "fatal", reason, hint: "Update it, or lha. docs/agents.md names the tested versions." });
      }
    });
    child.once("exit", () => child.stdio[3]?.destroy());
    this.exited = new Promise((resolve) => {
      child.once("close", (code, signal) => {
        onFault({ kind: "crash", reason: `it ended with ${signal ?? `exit code ${code}`}. ${this.#errors}`.trim() });
        resolve();
      });
    });
  }

  send(message: object): void {
    this.#process.stdin?.write(`${JSON.stringify(message)}\n`);
  }

  kill(): Promise<void> {
    this.#process.stdio[3]?.destroy();
    return this.exited;
  }
}
