import { availableParallelism, totalmem } from "node:os";
import pLimit, { type LimitFunction } from "p-limit";
import type { Settings } from "../platform/settings.ts";
import { type App, type AppConfig, isBuiltOnce } from "./app.ts";
import { type ConfinementConfig, hasOwnLoopback } from "./confinement.ts";
import type { CopyRule } from "./copied.ts";

/** A copy of the app, newly started and with empty data. */
export interface Instance {
  app: App;
  /** Why it is not running, if it is not. */
  startFailure?: string;
}

interface PoolConfig extends Pick<ConfinementConfig, "network"> {
  app: AppConfig;
  copy: readonly CopyRule[];
  checks: { instances?: number };
}

const MOST_INSTANCES = 8;
const BYTES_EACH = 1.5e9;
const STARTED_AHEAD = 2;

/** An app with a fixed address on the machine's loopback, or with a database of the user's, can run only once at a time. */
export function runsAlone(config: Omit<PoolConfig, "checks">, settings: Settings): boolean {
  return holdsFixedPort(config, settings) || config.copy.some(({ allow_database }) => allow_database);
}

export function holdsFixedPort(config: Pick<PoolConfig, "app" | "network">, settings: Settings): boolean {
  return config.app !== false && config.app.url !== undefined && !hasOwnLoopback(config, settings);
}

/** Only an app that starts without building has several. Instances often wait, hence one more than there are cores. */
export function poolSize(config: PoolConfig, settings: Settings): number {
  if (!isBuiltOnce(config.app) || runsAlone(config, settings)) return 1;
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  return (
    config.checks.instances ??
    Math.max(2, Math.min(availableParallelism() + 1, Math.floor(memory / BYTES_EACH), MOST_INSTANCES))
  );
}

/** Instances of one build. `size` of them are in use at once, while the next ones start. */
export class AppPool {
  readonly size: number;
  /** How many callers it can keep busy. */
  readonly capacity: number;
  /** The quickest start so far. */
  startMs: number | undefined;
  readonly #make: () => App;
  readonly #signal: AbortSignal | undefined;
  readonly #alive: LimitFunction;
  readonly #inUse: LimitFunction;
  /** Of a pool of one: the same app each time, which runs on until its next start. */
  #only: App | undefined;
  /** An app that does not start is not tried again for every check. */
  #failure: string | undefined;

  /** With `failure`, the build has failed, and no instance is started. */
  constructor(make: () => App, size: number, { signal, failure }: { signal?: AbortSignal; failure?: string } = {}) {
    this.size = size;
    this.capacity = size === 1 ? 1 : size + STARTED_AHEAD;
    this.#make = make;
    this.#signal = signal;
    this.#failure = failure;
    this.#alive = pLimit(this.capacity);
    this.#inUse = pLimit(size);
  }

  get startFailure(): string | undefined {
    return this.#failure;
  }

  /** `work` must not wait for another instance of this pool. */
  use<T>(work: (instance: Instance) => Promise<T>): Promise<T> {
    return this.#alive(async () => {
      const app = this.#only ?? this.#make();
      if (this.size === 1) this.#only = app;
      try {
        const startFailure = this.#failure ?? (await this.#start(app));
        return await this.#inUse(work, { app, startFailure });
      } finally {
        if (this.size > 1) await app.close();
      }
    });
  }

  /** Like `use`, but content with an instance that has been used. */
  useAny<T>(work: (instance: Instance) => Promise<T>): Promise<T> {
    const app = this.#only;
    return app?.running ? this.#alive(work, { app }) : this.use(work);
  }

  async close(): Promise<void> {
    await this.#only?.close();
  }

  async #start(app: App): Promise<string | undefined> {
    const begun = performance.now();
    const started = await app.start({ signal: this.#signal });
    if (started.ok) this.startMs = Math.min(this.startMs ?? Number.POSITIVE_INFINITY, performance.now() - begun);
    else this.#failure = started.reason;
    return started.ok ? undefined : started.reason;
  }
}
