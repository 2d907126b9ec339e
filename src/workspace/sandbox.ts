import { dirname, join } from "node:path";
import type { Env, Settings } from "../platform/settings.ts";
import { shellWord } from "../platform/text.ts";
import { after } from "../platform/time.ts";
import { type Confiner, findConfiner } from "./confine/confiner.ts";
import { folderEnv, inheritedEnv, type Registries, readRegistries, writeRegistries } from "./confine/environment.ts";
import { type Access, type Policy, policyFor } from "./confine/policy.ts";
import { type Area, makeFolders } from "./folders.ts";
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
  /** Keeps background processes alive after the command has exited. */
  linger?: boolean;
}

/** Runs commands that can write only to one checkout, and see none of the user's files or keys. */
export class Sandbox {
  /** The project's folder in the checkout: where commands start. */
  readonly dir: string;
  /** A writable folder outside the git tree, at the same path inside and outside. */
  readonly scratch: string;
  readonly area: Area;
  readonly settings: Settings;
  readonly #userRoot: string;
  #setup?: { confiner?: Confiner; policy: Policy; registries: Registries; env: Env };

  /** `prefix` is the project's folder within the user's repository, which lies at `userRoot`. */
  constructor(settings: Settings, area: Area, userRoot: string, prefix: string) {
    this.dir = join(area.tree, prefix);
    this.scratch = area.scratch;
    this.area = area;
    this.settings = settings;
    this.#userRoot = userRoot;
  }

  /** Runs `command` with bash. Its background jobs end with it. */
  async run(command: string, options: CommandOptions & Pick<StartOptions, "folders">): Promise<RunResult> {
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
    makeFolders(access.tmp, ...access.writable, ...access.readable);
    writeRegistries(registries);
    const tmp = confiner?.mountsTmp ? "/tmp" : access.tmp;
    return new SandboxProcess({
      wrapper: confiner ? [confiner.program, ...confiner.args(policy, access)] : [],
      command: exports(options.env ?? {}) + command,
      dir: this.dir,
      env: { ...env, ...folderEnv(this.area, tmp, options.readOnly ?? false) },
      linger: options.linger ?? false,
    });
  }

  #prepare() {
    if (this.#setup) return this.#setup;
    const registries = readRegistries(this.settings, this.area);
    const env = inheritedEnv(this.settings);
    const values = [...Object.values({ ...env, PATH: "" }), ...registries.copies.values()].join("\n");
    const mentioned = [...values.matchAll(/(?:^|=\s*"?|file:\/\/)(\/[^"\n]+)/gm)].flatMap(([, path]) => path ?? []);
    const policy = policyFor(this.settings, this.#userRoot, env, mentioned, registries.secretFiles);
    this.#setup = { confiner: findConfiner(this.settings), policy, registries, env: { ...env, ...registries.env } };
    return this.#setup;
  }

  #accessFor({ folders, readOnly }: StartOptions): Access {
    const { tree, home, cache, scratch, tmp } = this.area;
    const settings = [...(this.#setup?.registries.copies.keys() ?? [])].map(dirname);
    const own = [tree, home, cache];
    return {
      writable: [folders?.data ?? scratch, ...(readOnly ? [] : own)],
      readable: [join(tree, ".git"), ...settings, ...(readOnly ? own : [])],
      tmp: folders?.tmp ?? tmp,
    };
  }
}

/** A project's variables are set inside the sandbox, where LD_PRELOAD and the like cannot touch what confines it. */
function exports(env: Env): string {
  const words = Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  return words.length > 0 ? `export ${words.map(shellWord).join(" ").replaceAll("\0", "")}; ` : "";
}
