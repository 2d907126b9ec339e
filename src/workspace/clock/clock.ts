import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { machine } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LhaError } from "../../platform/errors.ts";
import type { Env } from "../../platform/settings.ts";
import { oneLine, shellWord } from "../../platform/text.ts";
import { makeFolders } from "../folders.ts";
import type { Network } from "../network/network.ts";
import { headOf } from "../readiness.ts";
import { deafProcess, deafProgramIn } from "./deaf.ts";

/** Servers keep their Date header for a second. */
const HEADER_MS = 5000;
const SLACK_MS = 2000;
const PAUSE_MS = 25;
const OTHER_WAY = "Have the app read the time from a setting or its data, and prove the feature with that.";

/** One instance's time of day. libfaketime gives it to every program that asks the C library; timers keep their pace. */
export class Clock {
  /** How far it is ahead of the real time. */
  offsetMs = 0;
  readonly #folder: string;
  #library: string | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Whether commands that start now can follow it. */
  get isMovable(): boolean {
    return this.#library !== undefined;
  }

  /** What those commands must be able to read. */
  get folders(): string[] {
    return this.isMovable ? [this.#folder] : [];
  }

  loosen(env: Env): void {
    const installed = findLibfaketime(env);
    if (!installed) {
      throw new LhaError(
        "the app's clock cannot be moved without libfaketime, on Linux",
        "Install it; on Debian or Ubuntu: sudo apt-get install libfaketime",
      );
    }
    this.move(0);
    this.#library = join(this.#folder, "libfaketime.so");
    // Its clock_nanosleep breaks Python's time.sleep, and sleeps need no faking. Under another name, nothing calls it.
    const code = readFileSync(installed, "latin1").replace("\0clock_nanosleep\0", "\0Clock_nanosleep\0");
    writeFileSync(this.#library, code, "latin1");
  }

  forget(): void {
    this.#library = undefined;
    this.offsetMs = 0;
  }

  /** The file is read at every look at the clock, so it must never be half written. */
  move(offsetMs: number): void {
    const file = join(this.#folder, "offset");
    makeFolders(this.#folder);
    writeFileSync(`${file}.new`, `${offsetMs < 0 ? "" : "+"}${(offsetMs / 1000).toFixed(3)}\n`);
    renameSync(`${file}.new`, file);
    this.offsetMs = offsetMs;
  }

  variables({ LD_PRELOAD }: Env): Env {
    if (!this.#library) return {};
    return {
      LD_PRELOAD: [this.#library, LD_PRELOAD].filter(Boolean).join(" "),
      FAKETIME_TIMESTAMP_FILE: join(this.#folder, "offset"),
      FAKETIME_NO_CACHE: "1",
      FAKETIME_DONT_FAKE_MONOTONIC: "1",
      NO_FAKE_STAT: "1",
    };
  }

  /** A command as it must be run to see this clock. The shell that sets the variables is not under them itself. */
  commandFor(command: string, dir: string, env: Env): string {
    if (!this.isMovable) return command;
    const deaf = this.offsetMs !== 0 && deafProgramIn(command, dir, env);
    if (deaf) throw new LhaError(`the command cannot follow the clock: ${deaf}`, OTHER_WAY);
    return `exec bash -c ${shellWord(command)}`;
  }

  /** Throws unless `date` shows this clock: the system only warns of a library that it cannot load. */
  async assertLoaded(run: (command: string) => Promise<{ output: string }>): Promise<void> {
    const asked = Date.now();
    const { output } = await run("date +%s");
    if (this.#isOff(Number(output) * 1000, asked) || !/^\d+\n$/.test(output))
      throw new LhaError(`libfaketime does not work here: \`date\` prints ${oneLine(output, 300)}`, OTHER_WAY);
  }

  /** Throws unless every process under `pid` can see this clock, and the server at `url`, if it tells its time, does. */
  async assertFollowed(pid: number | undefined, url: string, signal: AbortSignal, network?: Network): Promise<void> {
    const deaf = pid && deafProcess(pid);
    if (deaf) throw new LhaError(`the app cannot follow the clock: ${deaf}`, OTHER_WAY);
    for (const start = performance.now(); ; await sleep(PAUSE_MS, undefined, { signal })) {
      const asked = Date.now();
      const date = (await headOf(url, signal, network))?.headers.date;
      if (!this.#isOff(Date.parse(date ?? ""), asked)) return;
      if (performance.now() - start > HEADER_MS)
        throw new LhaError(`the app does not follow the clock: its Date header still says ${date}`, OTHER_WAY);
    }
  }

  #isOff(told: number, askedAt: number): boolean {
    return told < askedAt + this.offsetMs - SLACK_MS || told > Date.now() + this.offsetMs + SLACK_MS;
  }
}

/** In the system's folders, or beside a `faketime` on PATH, as conda and a build from source leave it. */
function findLibfaketime(env: Env): string | undefined {
  if (process.platform !== "linux") return undefined;
  const prefixes = (env.PATH ?? "").split(delimiter).filter((folder) => existsSync(join(folder, "faketime")));
  const multiarch = readdirSync("/usr/lib").filter((name) => name.startsWith(`${machine()}-linux-`));
  const folders = [
    ...prefixes.map((folder) => join(dirname(folder), "lib")),
    ...[...multiarch, "."].map((name) => join("/usr/lib", name)),
    ...["/usr/lib64", "/usr/local/lib"],
  ];
  return folders.map((folder) => join(folder, "faketime/libfaketimeMT.so.1")).find(existsSync);
}
