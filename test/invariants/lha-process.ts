import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Duplex } from "node:stream";

export interface Ending {
  exit: number | "killed" | "crashed" | "hung";
  output: string;
}

/** lha stands still until this settles. It is `quiet` if no git of its own is running, so no ref is about to move. */
export type BeforeSpawn = (quiet: boolean) => Promise<void>;

const HANG_MS = 120_000;

/** lha's command line in a process that lives until it is killed. */
export class LhaProcess {
  readonly #program: string;
  readonly #env: NodeJS.ProcessEnv;
  readonly #outputFile: string;
  #child: ChildProcess | undefined;
  #beforeSpawn: BeforeSpawn | undefined;
  #death: Ending["exit"] = "crashed";

  constructor(program: string, env: NodeJS.ProcessEnv, outputFile: string) {
    this.#program = program;
    this.#env = env;
    this.#outputFile = outputFile;
  }

  async run(args: string[], beforeSpawn: BeforeSpawn): Promise<Ending> {
    writeFileSync(this.#outputFile, "");
    this.#child ??= this.#start();
    const child = this.#child;
    this.#beforeSpawn = beforeSpawn;
    const timer = setTimeout(() => this.kill("hung"), HANG_MS);
    const exit = await new Promise<Ending["exit"]>((resolve) => {
      const end = (exit: Ending["exit"]) => {
        child.off("message", end).off("exit", died);
        resolve(exit);
      };
      const died = () => end(this.#death);
      child.on("message", end).on("exit", died).send(args);
    });
    clearTimeout(timer);
    this.#beforeSpawn = undefined;
    return { exit, output: readFileSync(this.#outputFile, "utf8") };
  }

  async kill(death: Ending["exit"] = "killed") {
    this.#death = death;
    if (this.#child?.kill("SIGKILL")) await once(this.#child, "exit");
  }

  #start() {
    const output = openSync(this.#outputFile, "a");
    const child = spawn(process.execPath, [join(import.meta.dirname, "lha-worker.js"), this.#program], {
      env: this.#env,
      stdio: ["ignore", output, output, "ipc", "pipe"],
    });
    closeSync(output);
    this.#death = "crashed";
    const gate = child.stdio[4] as Duplex;
    gate.on("data", async (state) => {
      await this.#beforeSpawn?.(String(state) === "q");
      gate.write(".");
    });
    // The answer to a process that was killed while it waited has no reader.
    gate.on("error", () => {});
    return child.once("exit", () => {
      this.#child = undefined;
    });
  }
}
