import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import pLimit from "p-limit";
import { codeOf } from "../platform/errors.ts";
import type { Env } from "../platform/settings.ts";
import { clipStart } from "../platform/text.ts";
import { AppAddress } from "./address.ts";
import { Clock } from "./clock/clock.ts";
import { emptyFolder, makeFolders, removeTree } from "./folders.ts";
import { Mailbox } from "./mailbox.ts";
import { targetOf } from "./network/allow.ts";
import type { Network, Stay } from "./network/network.ts";
import { Issuer } from "./oidc/issuer.ts";
import { Ports } from "./ports.ts";
import type { SandboxProcess } from "./process.ts";
import { awaitReady, type ReadyOptions } from "./readiness.ts";
import { type RunResult, type Sandbox, type StartOptions, withNotes } from "./sandbox.ts";
import { Stub } from "./stub.ts";
import { namesInstance, variablesOf } from "./variables.ts";

export type AppConfig =
  | false
  | { ready: string; url?: string; env: Record<string, string>; start_seconds: number; build?: string; start?: string };

/** What an instance does with its checkout: builds in it at each start, runs what is built, or runs it under a layer. */
export type AppMode = "build" | "built" | "layered";

export type StartResult = { ok: true } | { ok: false; reason: string };

const DEFAULT_START_SECONDS = 300;
/** How long an app whose data is kept may take to save it. */
const GRACE_MS = 3000;
const LOG_BYTES = 3000;

/** A script that Windows saved is run from memory, without its BOM and CRs. Only `$0` can name it then. */
const RUN_INIT = `
[ -f init.sh ] || { echo "There is no init.sh."; exit 127; }
text=$(<init.sh)
plain=\${text#$'\\xef\\xbb\\xbf'}
plain=\${plain//$'\\r'/}
[ "$plain" = "$text" ] && exec bash ./init.sh
plain=\${plain//'BASH_SOURCE[0]'/0}
exec bash -c 'eval "$(cat <&9)"' ./init.sh 9<<<"\${plain//BASH_SOURCE/0}"
`;

/** What init.sh or `app.start` starts: one instance, with ports, data, a clock and stand-ins for services of its own. */
export class App {
  readonly dir: string;
  readonly stub = new Stub();
  readonly mailbox = new Mailbox();
  readonly clock: Clock;
  readonly issuer = new Issuer(() => this.clock.offsetMs);
  /** Where it runs, if the network is closed. Its `url` then means nothing elsewhere. */
  readonly network: Network | undefined;
  readonly #sandbox: Sandbox;
  readonly #config: AppConfig;
  readonly #mode: AppMode;
  readonly #ports = new Ports();
  readonly #address: AppAddress | undefined;
  readonly #folder: string;
  readonly #folders: { data: string; tmp: string };
  readonly #layer: string | undefined;
  #init: SandboxProcess | undefined;
  #begun = 0;
  #stay: Promise<Stay> | undefined;
  #ready = false;
  /** Aborted by `close`, which need not wait out the starts that came before it. */
  #closing = new AbortController();
  readonly #enqueue = pLimit(1);

  /** An app that builds has its checkout to itself, and shares the network of the shell there. Others have their own. */
  constructor(sandbox: Sandbox, config: AppConfig, mode: AppMode = "build", beside?: App) {
    this.network = beside?.network ?? (mode === "build" ? sandbox.network : sandbox.newNetwork());
    this.dir = sandbox.dir;
    this.#sandbox = sandbox;
    this.#config = config;
    this.#mode = mode;
    if (config) this.#address = new AppAddress(config.url, this.#ports, this.network, sandbox.settings.dirs.work);
    this.#folder = join(sandbox.area.apps, `${process.pid}-${randomBytes(3).toString("hex")}`);
    this.#folders = { data: join(this.#folder, "data"), tmp: join(this.#folder, "tmp") };
    this.#layer = mode === "layered" ? join(this.#folder, "layer") : undefined;
    this.clock = new Clock(join(this.#folder, "clock"));
  }

  /** The app's origin, the same across restarts. `undefined` for `app: false`. */
  get url(): string | undefined {
    return this.#address?.origin;
  }

  /** For `app: false`: init.sh has exited 0. */
  get running(): boolean {
    return this.#ready && (!this.#config || Boolean(this.#init?.alive));
  }

  /** Stops the app if it runs, empties DATA_DIR unless `keepData`, and starts it. A failure is a value. */
  start({ keepData = false, signal }: { keepData?: boolean; signal?: AbortSignal } = {}): Promise<StartResult> {
    const closing = this.#closing.signal;
    return this.#enqueue(async () => {
      signal?.throwIfAborted();
      await this.#stop(keepData ? GRACE_MS : 0);
      await this.#reserve();
      if (this.#address && !(await this.#address.claim())) {
        return { ok: false, reason: `a process that left the app's process group still listens on ${this.url}` };
      }
      removeAbandoned(this.#sandbox.area.apps);
      for (const folder of keepData ? [this.#folders.tmp] : Object.values(this.#folders)) emptyFolder(folder);
      if (this.#layer && !keepData) removeTree(this.#layer);
      if (!keepData) this.#forget();
      try {
        const signals = [closing, ...(signal ? [signal] : [])];
        const built = this.#mode === "build" && this.#config && this.#config.build && (await this.#build(signals));
        const result = built && !built.ok ? built : await this.#launch(signals);
        signal?.throwIfAborted();
        return result;
      } finally {
        if (!this.#ready) await this.#stop(0);
      }
    });
  }

  /** Restarts the app, with its data, on a clock that can be moved. Says whether that was needed. */
  async loosenClock(signal: AbortSignal | undefined): Promise<boolean> {
    if (this.clock.isMovable) return false;
    this.clock.loosen(this.#sandbox.settings.env);
    const started = this.#config ? await this.start({ keepData: true, signal }) : undefined;
    if (!started || started.ok) return Boolean(started);
    this.clock.forget();
    throw new Error(`the app did not start under libfaketime: ${started.reason}`);
  }

  /** Throws if the app does not see the time to which it was moved. */
  async moveClock(offsetMs: number, signal: AbortSignal): Promise<void> {
    this.clock.move(offsetMs);
    await this.clock.assertLoaded((command) => this.run(command, { timeoutMs: 60_000, signal }));
    if (this.#config && this.#init)
      await this.clock.assertFollowed(this.#init.pid, this.url + this.#config.ready, signal, this.network);
  }

  /** Brings back the real time, which the next check expects. An app that cannot follow has never left it. */
  async rewindClock(): Promise<void> {
    if (this.clock.offsetMs !== 0) await this.moveClock(0, this.#closing.signal).catch(() => {});
  }

  /** Runs `app.build`, if there is one. It belongs to no instance, so it gets none of an instance's variables. */
  async build(signal: AbortSignal | undefined): Promise<StartResult> {
    const result = await this.#build(signal ? [signal] : []);
    signal?.throwIfAborted();
    return result;
  }

  /** The end of what the latest start has printed, and what lha has kept it from since. */
  logs(maxBytes: number): string {
    const printed = clipStart(stripVTControlCharacters(this.#init?.output.slice(-4 * maxBytes - 1) ?? ""), maxBytes);
    return withNotes({
      output: printed,
      exceeded: this.#init?.exceeded,
      refused: this.network?.refusedSince(this.#begun),
    });
  }

  /** A `run` step. It has the app's variables, and writes only to DATA_DIR and a temporary folder. */
  async run(command: string, options: { timeoutMs: number; signal?: AbortSignal }): Promise<RunResult> {
    await this.#reserve();
    const timed = this.clock.commandFor(command, this.dir, this.#sandbox.settings.env);
    return this.#sandbox.run(timed, { ...options, ...this.#surroundings(), readOnly: true });
  }

  /** A `test` command. It has none of the app's variables, and writes to the checkout as the app would. */
  async test(command: string, options: { timeoutMs: number; signal?: AbortSignal }): Promise<RunResult> {
    const own = { env: { CI: "1" }, folders: this.#folders, layer: this.#layer, network: this.network };
    const result = await this.#sandbox.run(command, { ...options, ...own });
    return { ...result, output: withNotes(result) };
  }

  /** Stops the app and the stub, and deletes the data. `start` may be called again. */
  async close(): Promise<void> {
    this.#closing.abort();
    this.#closing = new AbortController();
    await this.#enqueue(async () => {
      await this.#stop(0);
      (await this.#stay?.catch(() => undefined))?.leave();
      this.#stay = undefined;
      await Promise.all([this.#ports.release(), this.mailbox.close(), this.issuer.close()]);
      this.#forget();
      removeTree(this.#folder);
    });
  }

  #forget(): void {
    this.mailbox.clear();
    this.clock.forget();
  }

  async #build(signals: AbortSignal[]): Promise<StartResult> {
    const { build = ":", env = {} } = this.#config || {};
    const shared = Object.entries(env).filter(([, value]) => !namesInstance(value));
    const begin = (): Promise<SandboxProcess> =>
      this.#sandbox.start(build, { env: Object.fromEntries(shared), network: this.network });
    return this.#await(begin, { name: "app.build", url: undefined, ports: [], signals });
  }

  async #launch(signals: AbortSignal[]): Promise<StartResult> {
    const { start, ready = "" } = this.#config || {};
    const options = { ...this.#surroundings(), layer: this.#layer, linger: true };
    const result = await this.#await(() => this.#sandbox.start(start ?? RUN_INIT, options), {
      name: start ? "app.start" : "init.sh",
      url: this.url && this.url + ready,
      onSecure: this.#address?.onSecure,
      ports: [Number(options.env.PORT), this.#ports.spare, this.#ports.stub, this.issuer.port],
      signals,
    });
    this.#ready = result.ok;
    return result;
  }

  async #await(begin: () => Promise<SandboxProcess>, options: Omit<ReadyOptions, "seconds">): Promise<StartResult> {
    const { unsettled } = this.#sandbox.area;
    const mayInstall = this.#mode === "build";
    if (mayInstall) writeFileSync(unsettled, "");
    this.#begun = performance.now();
    const init = await begin();
    this.#init = init;
    const seconds = this.#config ? this.#config.start_seconds : DEFAULT_START_SECONDS;
    const unready = await awaitReady(init, { ...options, seconds, network: this.network });
    // What a build wrote in its last moment shows only once it has gone.
    if (options.name === "app.build") await init.stop();
    const fault = unready ?? (init.exceeded && `${options.name} passed a limit`);
    if (fault) {
      const log = this.logs(LOG_BYTES).trim();
      return { ok: false, reason: log ? `${fault}. Its output ends:\n${log}` : `${fault}. It printed nothing.` };
    }
    if (mayInstall) rmSync(unsettled, { force: true });
    return { ok: true };
  }

  async #stop(graceMs: number): Promise<void> {
    const wasRunning = this.running;
    this.#ready = false;
    await this.#init?.stop(graceMs);
    if (wasRunning) await this.#address?.untilSilent();
    this.#address?.release();
  }

  async #reserve(): Promise<void> {
    makeFolders(...Object.values(this.#folders));
    await Promise.all([
      this.#ports.reserve((request, response) => void this.stub.answer(request, response)),
      this.mailbox.open(),
      this.issuer.open(),
    ]);
    const given = [this.#ports.app, this.#ports.spare].map((port) => ({ host: "localhost", port }));
    this.#stay ??= this.network?.enter({
      served: [...given, ...(this.url ? [targetOf(new URL(this.url))] : [])],
      services: [this.#ports.stub, this.mailbox.port, this.issuer.port],
    });
    await this.#stay;
  }

  /** What an instance's commands run with. */
  #surroundings(): Pick<StartOptions, "folders" | "readable" | "network"> & { env: Env } {
    const env = variablesOf(this.#config ? this.#config.env : {}, {
      port: (this.url && new URL(this.url).port) || String(this.#ports.app),
      sparePort: this.#ports.spare,
      stubPort: this.#ports.stub,
      smtpPort: this.mailbox.port,
      issuer: this.issuer.url,
      data: this.#folders.data,
    });
    const { clock, network } = this;
    return { env: { ...env, ...clock.variables(env) }, folders: this.#folders, readable: clock.folders, network };
  }
}

/** How the instances of a checkout run once it is built. */
export async function modeOnceBuilt(sandbox: Sandbox, config: AppConfig): Promise<AppMode> {
  if (!isBuiltOnce(config)) return "build";
  return (await sandbox.canLayer()) ? "layered" : "built";
}

export function isBuiltOnce(config: AppConfig): boolean {
  return config !== false && config.start !== undefined;
}

/** Deletes the data of apps whose lha was killed. */
export function removeAbandoned(apps: string): void {
  for (const name of existsSync(apps) ? readdirSync(apps) : []) {
    try {
      process.kill(Number.parseInt(name, 10), 0);
    } catch (error) {
      if (codeOf(error) === "ESRCH") removeTree(join(apps, name));
    }
  }
}
