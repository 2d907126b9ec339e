import { join } from "node:path";
import pLimit from "p-limit";
import type { Stop } from "../agent/stop.ts";
import { Browser } from "../checks/browser.ts";
import { Memory } from "../memory/memory.ts";
import { Model } from "../model/model.ts";
import { Exit, LhaError } from "../platform/errors.ts";
import { tryLock } from "../platform/lock.ts";
import type { Settings } from "../platform/settings.ts";
import { type Config, readConfig } from "../project/config.ts";
import { FILES } from "../project/layout.ts";
import { Spending } from "../project/spending.ts";
import { openRepository, type Repository } from "../repo/repository.ts";
import type { Emit, TraceEvent } from "../trace/events.ts";
import { outsideSession } from "../trace/notices.ts";
import { assertSandbox } from "../workspace/confine/confiner.ts";

export interface ServiceOptions {
  dir: string;
  settings: Settings;
  stop: Stop;
  listener: (event: TraceEvent) => void;
  /** `--budget`: the project's total, over the config's. */
  budget?: number;
  /** `--review`: verified work waits on a branch for a person. */
  review?: boolean;
}

/** What the sessions of one command share, so that the browser and memory stay warm between them. */
export class Services {
  readonly options: ServiceOptions;
  readonly settings: Settings;
  readonly stop: Stop;
  readonly repository: Repository;
  readonly tracesDir: string;
  readonly browser: Browser;
  readonly memory: Memory;
  readonly spending = new Spending();
  /** Fingerprints of the code on which this process has seen every passing feature's check pass. */
  readonly verified = new Set<string>();
  /** Landings take turns. */
  readonly landings = pLimit(1);
  /** Branches that this process has tried to land, so that one that cannot is not tried for ever. */
  readonly triedBranches = new Set<string>();
  #model: Model | undefined;

  constructor(options: ServiceOptions, repository: Repository) {
    this.options = options;
    this.settings = options.settings;
    this.stop = options.stop;
    this.repository = repository;
    this.tracesDir = join(options.dir, FILES.traces);
    this.browser = new Browser(this.settings, this.notify);
    this.memory = new Memory(options.dir, this.settings, this.notify);
  }

  /** Tells of what happens outside any session. */
  readonly notify: Emit = (event) => this.options.listener(outsideSession(event));

  /** Made on first need: a command with nothing to do needs no key. */
  get model(): Model {
    this.#model ??= new Model(this.settings, this.config());
    return this.#model;
  }

  /** Read anew each time, so that a long run follows the user's edits. */
  config(): Config {
    const config = readConfig(this.options.dir);
    return { ...config, limits: { ...config.limits, project_usd: this.options.budget ?? config.limits.project_usd } };
  }
}

/** Runs `work` while holding `lock`, and leaves nothing running. */
export async function withServices<T>(
  options: ServiceOptions,
  { lock = FILES.lock, create = false }: { lock?: string; create?: boolean },
  work: (services: Services) => Promise<T>,
): Promise<T> {
  await assertSandbox(options.settings);
  const repository = await openRepository(options.dir, options.settings.env, { create });
  const held = await tryLock(join(options.dir, lock));
  if ("owner" in held) {
    throw new LhaError(
      `another lha is working on this project (process ${held.owner.pid} on ${held.owner.host})`,
      "Wait for it to finish. `lha status` shows what it is doing.",
      Exit.locked,
    );
  }
  const services = new Services(options, repository);
  try {
    return await work(services);
  } finally {
    await Promise.allSettled([services.browser.close(), services.memory.close()]);
    held.release();
  }
}
