import { mkdtempSync } from "node:fs";
import { join, relative } from "node:path";
import type { Env, Settings } from "../platform/settings.ts";
import { shellWord } from "../platform/text.ts";
import { after } from "../platform/time.ts";
import { findConfiner, layerFolders } from "./confine/confiner.ts";
import { folderEnv, writeRegistries } from "./confine/environment.ts";
import { accessFor, type Bounds, BUILT, type FolderOptions, type Mounts, type Setup, setUp } from "./confine/setup.ts";
import { type Area, areaAt, copyTree, makeFolders, removeTree } from "./folders.ts";
import { DiskGauge } from "./limits/disk.ts";
import { findCgroups, ulimits } from "./limits/kernel.ts";
import { watch } from "./limits/watch.ts";
import { Network, type Stay } from "./network/network.ts";
import { SandboxProcess } from "./process.ts";

export interface CommandOptions extends Pick<StartOptions, "env" | "readOnly"> {
  timeoutMs: number;
  /** An abort kills the command, and `run` then throws the signal's reason. */
  signal?: AbortSignal;
}

export interface RunResult {
  /** `undefined` if the command was killed. */
  exitCode: number | undefined;
  /** The end of stdout and stderr, interleaved. */
  output: string;
  timedOut: boolean;
  /** Why lha ended it, if it passed a limit. */
  exceeded?: string;
  /** What the network refused meanwhile. */
  refused?: string;
}

export interface StartOptions extends FolderOptions {
  env?: Env;
  /** Keeps background processes alive after the command has exited. */
  linger?: boolean;
  /** Takes the place of the sandbox's own. */
  network?: Network;
}

/** By work folder, since it depends on the file system too. */
const layersWork = new Map<string, Promise<boolean>>();

/** Runs commands that can write only to one checkout, and see none of the user's files or keys. */
export class Sandbox {
  /** The project's folder in the checkout: where commands start. */
  readonly dir: string;
  /** A writable folder outside the git tree, at the same path inside and outside. */
  readonly scratch: string;
  readonly area: Area;
  readonly settings: Settings;
  /** The one that its commands share, if the network is closed. */
  readonly network: Network | undefined;
  readonly #bounds: Bounds;
  readonly #userRoot: string;
  readonly #mounts: Mounts;
  #setup: Promise<Setup> | undefined;
  /** Of the folders that its commands share. */
  #disk: DiskGauge | undefined;

  /**
   * `prefix` is the project's folder within the user's repository, which lies at `userRoot`. Where the system can,
   * commands see the checkout at `seenAs`, so that what one checkout has installed also works in another.
   */
  constructor(settings: Settings, area: Area, userRoot: string, prefix: string, seenAs = area, bounds: Bounds = {}) {
    this.dir = join(area.tree, prefix);
    this.scratch = area.scratch;
    this.area = area;
    this.settings = settings;
    this.#bounds = bounds;
    this.network = this.newNetwork();
    this.#userRoot = userRoot;
    this.#mounts = { real: area, seen: seenAs !== area && findConfiner(settings)?.mounts ? seenAs : area };
  }

  get hasFixedPaths(): boolean {
    return this.#mounts.seen !== this.area;
  }

  get hidesHistory(): boolean {
    return this.#bounds.hidesHistory ?? false;
  }

  /** Another closed network, with the same list. */
  newNetwork(): Network | undefined {
    return this.#bounds.network && new Network(this.#bounds.network);
  }

  /** Layers take bubblewrap 0.11, Linux 5.11 and a file system that is no overlay itself. */
  canLayer(): Promise<boolean> {
    const { work } = this.settings.dirs;
    const answer = layersWork.get(work) ?? this.#tryLayer();
    layersWork.set(work, answer);
    return answer;
  }

  /** A sandbox on a copy of the checkout, for where there are no layers. */
  async copyTo(area: Area): Promise<Sandbox> {
    makeFolders(area.base, ...BUILT.map((name) => this.area[name]));
    for (const name of BUILT) await copyTree(this.area[name], area[name]);
    const prefix = relative(this.area.tree, this.dir);
    const copy = new Sandbox(this.settings, area, this.#userRoot, prefix, this.#mounts.seen, this.#bounds);
    if (!copy.hasFixedPaths) copy.#mounts.original = this.area;
    return copy;
  }

  /** A sandbox with the same network list and limits, and none of the files. */
  emptyAt(area: Area): Sandbox {
    makeFolders(area.tree, area.scratch);
    return new Sandbox(this.settings, area, this.#userRoot, "", area, this.#bounds);
  }

  /** Runs `command` with bash. Its background jobs end with it. */
  async run(command: string, options: CommandOptions & Omit<StartOptions, "linger">): Promise<RunResult> {
    const { signal, timeoutMs } = options;
    signal?.throwIfAborted();
    const begun = performance.now();
    const child = await this.start(command, options);
    let timedOut = false;
    const stop = (): Promise<void> => child.stop();
    const expire = (): void => {
      timedOut = true;
      void stop();
    };
    const timer = after(timeoutMs, expire);
    signal?.addEventListener("abort", stop);
    if (signal?.aborted) void stop();
    await child.exited;
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
    await stop();
    signal?.throwIfAborted();
    const { exitCode, output, exceeded } = child;
    const refused = (options.network ?? this.network)?.refusedSince(begun);
    return { exitCode: timedOut || exceeded ? undefined : exitCode, output, timedOut, exceeded, refused };
  }

  /** Starts `command` with bash. The caller must stop the process. */
  async start(command: string, options: StartOptions): Promise<SandboxProcess> {
    this.#setup ??= setUp(this.settings, this.#mounts, this.#userRoot, this.#bounds);
    const setup = await this.#setup;
    const { limits } = this.#bounds;
    const cgroup = (limits && (await findCgroups(this.settings.env))?.(limits)) ?? [];
    const stay = await (options.network ?? this.network)?.enter();
    try {
      return this.#spawn(command, options, setup, { cgroup, stay });
    } catch (error) {
      stay?.leave();
      throw error;
    }
  }

  #spawn(
    command: string,
    options: StartOptions,
    setup: Setup,
    { cgroup, stay }: { cgroup: string[]; stay: Stay | undefined },
  ): SandboxProcess {
    const { limits } = this.#bounds;
    const { confiner, policy, registries, env: inherited, resolvConf } = setup;
    const access = { ...accessFor(this.#mounts, setup, options), ports: stay?.ports, resolvConf: stay && resolvConf };
    const real = (path: string): string => access.origins?.get(path) ?? path;
    const layers = [...(access.layers?.values() ?? [])];
    makeFolders(access.tmp, ...[...access.writable, ...access.readable].map(real), ...layers.flatMap(layerFolders));
    writeRegistries(registries);
    const disk = this.#gaugeFor(options, [
      access.tmp,
      ...access.writable.map((path) => access.layers?.get(path) ?? real(path)),
    ]);
    const hasNamespaces = confiner?.mounts ?? false;
    const confine = confiner ? [confiner.program, ...confiner.args(policy, access)] : [];
    const env = {
      ...inherited,
      ...folderEnv(this.#mounts.seen, hasNamespaces ? "/tmp" : access.tmp, options.readOnly ?? false),
    };
    const child = new SandboxProcess({
      wrapper: [...cgroup, ...(stay?.wrapper ?? []), ...(hasNamespaces ? confine : [])],
      inner: hasNamespaces ? [] : confine,
      command: ulimits(limits ?? {}, hasNamespaces) + exports(options.env ?? {}) + command,
      dir: join(this.#mounts.seen.tree, relative(this.area.tree, this.dir)),
      env: { ...env, ...stay?.variables(env) },
      linger: options.linger ?? false,
      async onGone() {
        stay?.leave();
        await lookLast?.();
      },
    });
    const lookLast = limits && watch(child, limits, disk);
    return child;
  }

  /** What one command of the checkout leaves behind counts against the next. */
  #gaugeFor({ folders, readOnly }: StartOptions, written: string[]): DiskGauge | undefined {
    const limit = this.#bounds.limits?.disk_mb;
    if (!limit) return undefined;
    if (folders || readOnly) return new DiskGauge(written, limit);
    this.#disk ??= new DiskGauge(written, limit);
    this.#disk.note();
    return this.#disk;
  }

  async #tryLayer(): Promise<boolean> {
    if (!findConfiner(this.settings)?.mounts) return false;
    const area = areaAt(mkdtempSync(join(this.area.base, "probe-")));
    makeFolders(join(area.tree, "old/inner"));
    const probe = new Sandbox(this.settings, area, this.#userRoot, "");
    const options = { timeoutMs: 60_000, layer: join(area.base, "layer") };
    const { exitCode } = await probe.run("rm -r old && mkdir old && test ! -e old/inner", options);
    removeTree(area.base);
    return exitCode === 0;
  }
}

/** A command's output, followed by what lha kept it from. */
export function withNotes({ output, refused, exceeded }: Pick<RunResult, "output" | "refused" | "exceeded">): string {
  const notes = [refused, exceeded].flatMap((note) => (note ? `[${note}]` : []));
  return notes.length === 0 ? output : [output.trimEnd(), ...notes].filter(Boolean).join("\n");
}

/** A project's variables are set inside the sandbox, where LD_PRELOAD and the like cannot touch what confines it. */
function exports(env: Env): string {
  const words = Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  return words.length > 0 ? `export ${words.map(shellWord).join(" ").replaceAll("\0", "")}; ` : "";
}
