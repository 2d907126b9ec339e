import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { assertStartable } from "../agent/outside/choice.ts";
import { RESUME, type Stop } from "../agent/stop.ts";
import { Browser } from "../checks/browser.ts";
import type { Runner } from "../gate/builds.ts";
import type { ShareReplay } from "../gate/gate.ts";
import { ProofFile } from "../gate/proofs.ts";
import { MergeQueue } from "../landing/queue.ts";
import type { UnfinishedCode } from "../landing/unfinished.ts";
import { Memory } from "../memory/memory.ts";
import { type ModelConfig, withModelKeys } from "../model/choice.ts";
import { Models } from "../model/model.ts";
import { Exit, LhaError } from "../platform/errors.ts";
import { tryLock } from "../platform/lock.ts";
import { readSettings, type Settings } from "../platform/settings.ts";
import { after } from "../platform/time.ts";
import { type Config, readConfig } from "../project/config.ts";
import { FILES } from "../project/layout.ts";
import { Spending } from "../project/spending.ts";
import { assertFit, assertNothingEncrypted } from "../repo/fitness.ts";
import { openRepository, type Repository } from "../repo/repository.ts";
import type { Job, Outcome } from "../session/job.ts";
import { Roles } from "../session/roles.ts";
import type { Emit } from "../trace/events.ts";
import { outsideSession } from "../trace/notices.ts";
import type { Trace } from "../trace/trace.ts";
import { assertSandbox } from "../workspace/confine/confiner.ts";
import { confinementOf } from "../workspace/confinement.ts";
import { openWorkspace, type Workspace } from "../workspace/workspace.ts";
import type { RunOptions, WithEnv } from "./options.ts";

type RuntimeOptions = WithEnv<RunOptions>;

export interface SessionAtWork {
  job: Job;
  trace: Trace;
  repository: Repository;
  code: UnfinishedCode;
}

/** What a session does besides on a worker. */
interface FleetHooks {
  beforeRequest(session: SessionAtWork, agent: string): Promise<void>;
  /** May find passes for some of these checks elsewhere. */
  shareReplay: ShareReplay;
}

/** What each of a worker's sessions has to itself. It shares the rest with its `parent`. */
export interface RuntimeParts {
  parent: Runtime;
  stop: Stop;
  repository: Repository;
  spending: Spending;
  queue: MergeQueue;
  fleet: FleetHooks;
}

/** What the sessions of one command share, so that the browser and memory stay warm. It never leaves operations/. */
export class Runtime {
  readonly tracesDir: string;
  readonly browser: Browser;
  readonly memory: Memory;
  readonly spending: Spending;
  readonly fleet: FleetHooks | undefined;
  /** Fingerprints of the code on which this process has seen every passing feature's check pass. */
  readonly verified: Set<string>;
  readonly queue: MergeQueue;
  /** Branches that this process has tried to land, so that one that cannot is not tried for ever. */
  readonly triedBranches = new Set<string>();
  readonly outcomes: Outcome[] = [];
  #models: Models | undefined;
  readonly #proofs: { file?: ProofFile };

  constructor(
    readonly options: RuntimeOptions,
    readonly settings: Settings,
    readonly stop: Stop,
    readonly repository: Repository,
    { parent, spending = new Spending(), queue = new MergeQueue(), fleet }: Partial<RuntimeParts> = {},
  ) {
    [this.spending, this.queue, this.fleet] = [spending, queue, fleet];
    this.verified = parent?.verified ?? new Set();
    this.#proofs = parent ? parent.#proofs : {};
    this.tracesDir = join(repository.dir, FILES.traces);
    this.browser = parent?.browser ?? new Browser(settings, this.notify);
    this.memory = parent?.memory ?? new Memory(repository.dir, settings, this.notify);
  }

  /** Tells of what happens outside any session. */
  readonly notify: Emit = (event) => this.options.onEvent?.(outsideSession(event));

  models(config: Config): Models {
    this.#models ??= new Models(this.settings, config);
    return this.#models;
  }

  /** The config's, and `--budget`. */
  limits({ limits }: Config): Config["limits"] {
    return { ...limits, project_usd: this.options.budget ?? limits.project_usd };
  }

  workspace(
    slot: number,
    config: ModelConfig & Pick<Config, "copy" | "network" | "limits" | "hide">,
  ): Promise<Workspace> {
    const { root, dir } = this.repository;
    const settings = withModelKeys(this.settings, config);
    const sessions = this.options.parallel;
    const rules = { copy: config.copy, confinement: confinementOf(config) };
    return openWorkspace({ settings, root, dir, slot, sessions, ...rules, notify: this.notify });
  }

  /** Its notices go by any trace, which would grow by a line for every check of every session. */
  runner(workspace: Workspace): Runner {
    this.#proofs.file ??= new ProofFile(workspace.folder);
    return { workspace, proofs: this.#proofs.file, browser: this.browser, signal: this.stop.now, notify: this.notify };
  }

  report(outcome: Outcome): Outcome {
    this.outcomes.push(outcome);
    this.options.onOutcome?.(outcome);
    return outcome;
  }
}

interface Needs {
  dir: string;
  /** The role that has work to do, if any, so that a missing key is found before anything is changed. */
  role?: string;
  lock?: string;
  /** Makes a repository if there is none. */
  create?: boolean;
}

/** Runs `work` while holding the project's lock, and leaves nothing running. */
export async function withRuntime<T>(
  options: RuntimeOptions,
  { dir, role, lock = FILES.lock, create = false }: Needs,
  work: (runtime: Runtime) => Promise<T>,
): Promise<T> {
  options.signal?.throwIfAborted();
  const settings = readSettings({ ...options.env, LHA_AGENT: options.agent ?? options.env.LHA_AGENT }, dir);
  if (role) assertReachable(settings, dir, role);
  await assertSandbox(settings);
  const repository = await openRepository(dir, settings.env, { create });
  const held = await tryLock(join(dir, lock));
  if ("owner" in held) {
    throw new LhaError(
      `another lha is working on this project (process ${held.owner.pid} on ${held.owner.host})`,
      "Wait for it to finish. `lha status` shows what it is doing.",
      Exit.locked,
    );
  }
  const { stop, release, causeOf } = watchStops(options);
  const runtime = new Runtime(options, settings, stop, repository);
  try {
    await assertFit(repository, runtime.notify);
    if (options.fleet) await assertNothingEncrypted(repository);
    return await work(runtime);
  } catch (error) {
    throw causeOf(error);
  } finally {
    release();
    await Promise.allSettled([runtime.browser.close(), runtime.memory.close()]);
    held.release();
  }
}

function assertReachable(settings: Settings, dir: string, role: string): void {
  const config = readConfig(dir);
  const models = new Models(settings, config);
  for (const choice of new Roles(dir, config, settings).modelsOf(role)) {
    if (choice.outside) assertStartable(choice.outside, settings);
    else models.get(choice);
  }
}

/** Only an `LhaError` pauses a session in good order, so one stands in for whatever reason the caller gives. */
function watchStops({ signal, pauseSignal, maxMinutes }: RuntimeOptions): {
  stop: Stop;
  release(): void;
  causeOf(error: unknown): unknown;
} {
  const [soon, now, released] = [new AbortController(), new AbortController(), new AbortController()];
  // Every check, command and request that is under way listens to them.
  setMaxListeners(0, soon.signal, now.signal);
  const interrupted = new LhaError("interrupted", RESUME, Exit.interrupted);
  for (const [source, targets] of [
    [signal, [soon, now]],
    [pauseSignal, [soon]],
  ] as const) {
    const pass = (): void => {
      for (const target of targets) target.abort(source?.reason instanceof LhaError ? source.reason : interrupted);
    };
    if (source?.aborted) pass();
    source?.addEventListener("abort", pass, { signal: released.signal });
  }
  const onTime = (): void =>
    soon.abort(new LhaError(`the limit of ${maxMinutes} minutes is reached`, RESUME, Exit.failed));
  const timer = maxMinutes ? after(maxMinutes * 60_000, onTime).unref() : undefined;
  return {
    stop: { soon: soon.signal, now: now.signal, deadline: maxMinutes && Date.now() + maxMinutes * 60_000 },
    release() {
      clearTimeout(timer);
      released.abort();
    },
    causeOf: (error) => (signal?.aborted ? signal.reason : error === interrupted ? pauseSignal?.reason : error),
  };
}
