import { mkdtempSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { Env, Settings } from "../platform/settings.ts";
import { shellWord } from "../platform/text.ts";
import { after } from "../platform/time.ts";
import { type Confiner, findConfiner, layerFolders } from "./confine/confiner.ts";
import { folderEnv, inheritedEnv, type Registries, readRegistries, writeRegistries } from "./confine/environment.ts";
import { type Access, type Policy, policyFor } from "./confine/policy.ts";
import { type Area, areaAt, copyTree, makeFolders, removeTree } from "./folders.ts";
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
  readonly #userRoot: string;
  /** The folders as commands see them. */
  readonly #seen: Area;
  /** Of a copy: the checkout, to which the paths that its build wrote down still lead. */
  #original: Area | undefined;
  #setup?: { confiner?: Confiner; policy: Policy; registries: Registries; env: Env };

  /**
   * `prefix` is the project's folder within the user's repository, which lies at `userRoot`. Where the system can,
   * commands see the checkout at `seenAs`, so that what one checkout has installed also works in another.
   */
  constructor(settings: Settings, area: Area, userRoot: string, prefix: string, seenAs = area) {
    this.dir = join(area.tree, prefix);
    this.scratch = area.scratch;
    this.area = area;
    this.settings = settings;
    this.#userRoot = userRoot;
    this.#seen = seenAs !== area && findConfiner(settings)?.mounts ? seenAs : area;
  }

  get hasFixedPaths(): boolean {
    return this.#seen !== this.area;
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
    const copy = new Sandbox(this.settings, area, this.#userRoot, relative(this.area.tree, this.dir), this.#seen);
    if (!copy.hasFixedPaths) copy.#original = this.area;
    return copy;
  }

  /** Runs `command` with bash. Its background jobs end with it. */
  async run(
    command: string,
    options: CommandOptions & Pick<StartOptions, "folders" | "layer" | "readable">,
  ): Promise<RunResult> {
    const { signal, timeoutMs } = options;
    signal?.throwIfAborted();
    const child = this.start(command, options);
    let timedOut = false;
    const stop = (): Promise<void> => child.stop();
    const expire = (): void => {
      timedOut = true;
      void stop();
    };
    const timer = after(timeoutMs, expire);
    signal?.addEventListener("abort", stop);
    await child.exited;
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
    await stop();
    signal?.throwIfAborted();
    return { exitCode: timedOut ? undefined : child.exitCode, output: child.output, timedOut };
  }

  /** Starts `command` with bash. The caller must stop the process. */
  start(command: string, options: StartOptions): SandboxProcess {
    const { confiner, policy, registries, env } = this.#prepare();
    const access = this.#accessFor(options);
    const shown = [...access.writable, ...access.readable].map((path) => access.origins?.get(path) ?? path);
    makeFolders(access.tmp, ...shown, ...[...(access.layers?.values() ?? [])].flatMap(layerFolders));
    writeRegistries(registries);
    const tmp = confiner?.mounts ? "/tmp" : access.tmp;
    return new SandboxProcess({
      wrapper: confiner ? [confiner.program, ...confiner.args(policy, access)] : [],
      command: exports(options.env ?? {}) + command,
      dir: join(this.#seen.tree, relative(this.area.tree, this.dir)),
      env: { ...env, ...folderEnv(this.#seen, tmp, options.readOnly ?? false) },
      linger: options.linger ?? false,
    });
  }

  #prepare() {
    if (this.#setup) return this.#setup;
    const registries = readRegistries(this.settings, this.#seen);
    const env = inheritedEnv(this.settings);
    const values = [...Object.values({ ...env, PATH: "" }), ...registries.copies.values()].join("\n");
    const mentioned = [...values.matchAll(/(?:^|=\s*"?|file:\/\/)(\/[^"\n]+)/gm)].flatMap(([, path]) => path ?? []);
    const policy = policyFor(this.settings, this.#userRoot, env, mentioned, registries.secretFiles);
    this.#setup = { confiner: findConfiner(this.settings), policy, registries, env: { ...env, ...registries.env } };
    return this.#setup;
  }

  #accessFor({ folders, readOnly, layer, readable = [] }: StartOptions): Access {
    const [seen, real] = [this.#seen, this.area];
    const settings = [...(this.#setup?.registries.copies.keys() ?? [])].map(dirname);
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

/** A project's variables are set inside the sandbox, where LD_PRELOAD and the like cannot touch what confines it. */
function exports(env: Env): string {
  const words = Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  return words.length > 0 ? `export ${words.map(shellWord).join(" ").replaceAll("\0", "")}; ` : "";
}
