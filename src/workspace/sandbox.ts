import { existsSync, mkdtempSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { Env, Settings } from "../platform/settings.ts";
import { shellWord } from "../platform/text.ts";
import { after } from "../platform/time.ts";
import { type Confiner, findConfiner, layerFolders } from "./confine/confiner.ts";
import { folderEnv, inheritedEnv, type Registries, readRegistries, writeRegistries } from "./confine/environment.ts";
import { type Access, type Policy, policyFor } from "./confine/policy.ts";
import type { ResourceLimits } from "./confinement.ts";
import { type Area, areaAt, copyTree, makeFolders, removeTree } from "./folders.ts";
import { DiskGauge } from "./limits/disk.ts";
import { findCgroups, ulimits } from "./limits/kernel.ts";
import { watch } from "./limits/watch.ts";
import { RESOLVER } from "./network/namespace.ts";
import { Network, type NetworkOptions, type Stay } from "./network/network.ts";
import { trustSettings } from "./network/trust.ts";
import { SandboxProcess } from "./process.ts";

export interface CommandOptions {
  timeoutMs: number;
  /** An abort kills the command, and `run` then throws the signal's reason. */
  signal?: AbortSignal;
  env?: Env;
  /** The checkout cannot be written; `scratch` and /tmp still can. */
  readOnly?: boolean;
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

/** What a project's config adds to the sandbox. */
export interface Bounds {
  /** Without it, the network is open. */
  network?: NetworkOptions;
  limits?: ResourceLimits;
  /** Files and folders with the user's signing keys. */
  keys?: string[];
  /** Git's objects would give away the files that the checkout leaves out. */
  hidesHistory?: boolean;
}

export interface StartOptions extends Pick<CommandOptions, "env" | "readOnly"> {
  /** An app's folders, which take the place of the checkout's own /tmp and `scratch`. */
  folders?: { data: string; tmp: string };
  /** More folders of lha's that the command may read. */
  readable?: string[];
  /** Keeps background processes alive after the command has exited. */
  linger?: boolean;
  /** A folder that takes whatever the command writes to the checkout, if `canLayer`. One command at a time may use it. */
  layer?: string;
  /** Takes the place of the sandbox's own. */
  network?: Network;
}

/** What is the same for every command of a sandbox. */
interface Setup {
  confiner?: Confiner;
  policy: Policy;
  registries: Registries;
  env: Env;
}

/** The folders that a build fills. */
const BUILT = ["tree", "home", "cache"] as const;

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
  /** The folders as commands see them. */
  readonly #seen: Area;
  /** Of a copy: the checkout, to which the paths that its build wrote down still lead. */
  #original: Area | undefined;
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
    this.#seen = seenAs !== area && findConfiner(settings)?.mounts ? seenAs : area;
  }

  get hasFixedPaths(): boolean {
    return this.#seen !== this.area;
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
    const copy = new Sandbox(this.settings, area, this.#userRoot, prefix, this.#seen, this.#bounds);
    if (!copy.hasFixedPaths) copy.#original = this.area;
    return copy;
  }

  /** A sandbox with the same network list and limits, and none of the files. */
  emptyAt(area: Area): Sandbox {
    makeFolders(area.tree, area.scratch);
    return new Sandbox(this.settings, area, this.#userRoot, "", area, this.#bounds);
  }

  /** Runs `command` with bash. Its background jobs end with it. */
  async run(
    command: string,
    options: CommandOptions & Pick<StartOptions, "folders" | "layer" | "readable" | "network">,
  ): Promise<RunResult> {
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
    this.#setup ??= this.#prepare();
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
    { confiner, policy, registries, env: inherited }: Setup,
    { cgroup, stay }: { cgroup: string[]; stay: Stay | undefined },
  ): SandboxProcess {
    const { limits } = this.#bounds;
    const access = {
      ...this.#accessFor(options, registries),
      ports: stay?.ports,
      resolvConf: stay && this.#resolvConf,
    };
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
      ...folderEnv(this.#seen, hasNamespaces ? "/tmp" : access.tmp, options.readOnly ?? false),
    };
    const child = new SandboxProcess({
      wrapper: [...cgroup, ...(stay?.wrapper ?? []), ...(hasNamespaces ? confine : [])],
      inner: hasNamespaces ? [] : confine,
      command: ulimits(limits ?? {}, hasNamespaces) + exports(options.env ?? {}) + command,
      dir: join(this.#seen.tree, relative(this.area.tree, this.dir)),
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

  get #resolvConf(): string {
    return join(this.#seen.config, "resolv.conf");
  }

  async #prepare(): Promise<Setup> {
    const egress = this.#bounds.network?.egress;
    const registries = readRegistries(this.settings, this.#seen, egress !== undefined);
    const env = inheritedEnv(this.settings, egress !== undefined);
    const values = [...Object.values({ ...env, PATH: "" }), ...registries.copies.values()].join("\n");
    const mentioned = [...values.matchAll(/(?:^|=\s*"?|file:\/\/)(\/[^"\n]+)/gm)].flatMap(([, path]) => path ?? []);
    const secretFiles = [...registries.secretFiles, ...(this.#bounds.keys ?? [])];
    const policy = policyFor(this.settings, this.#userRoot, env, mentioned, secretFiles);
    if (this.hidesHistory && existsSync(join(this.area.tree, ".git/objects")))
      for (const { tree } of [this.#seen, this.#original ?? []].flat()) policy.hidden.push(join(tree, ".git/objects"));
    if (egress) registries.copies.set(this.#resolvConf, `nameserver ${RESOLVER}\nsearch .\n`);
    if (egress?.logins.some(({ base }) => base.protocol === "https:")) {
      const { files, variables } = await trustSettings(egress.trusted, env, this.#seen.config);
      for (const [path, text] of files) registries.copies.set(path, text);
      Object.assign(env, variables);
    }
    return { confiner: findConfiner(this.settings), policy, registries, env: { ...env, ...registries.env } };
  }

  #accessFor({ folders, readOnly, layer, readable = [] }: StartOptions, { copies }: Registries): Access {
    const [seen, real] = [this.#seen, this.area];
    const settings = [...copies.keys()].map(dirname);
    const own = BUILT.map((name) => seen[name]);
    const git = join(seen.tree, ".git");
    return {
      writable: [folders?.data ?? real.scratch, ...(readOnly ? [] : own)],
      readable: [
        git,
        ...settings,
        ...readable,
        ...(readOnly ? own : []),
        ...BUILT.flatMap((name) => this.#original?.[name] ?? []),
      ],
      tmp: folders?.tmp ?? real.tmp,
      origins: new Map([[git, join(real.tree, ".git")], ...BUILT.map((name) => [seen[name], real[name]] as const)]),
      layers: new Map(layer ? BUILT.map((name) => [seen[name], join(layer, name)]) : []),
    };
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
