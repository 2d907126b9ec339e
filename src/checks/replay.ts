import { allEnded, inWorkers } from "../platform/tasks.ts";
import { oneLine } from "../platform/text.ts";
import type { App } from "../workspace/app.ts";
import type { AppPool } from "../workspace/pool.ts";
import type { CheckEnvironment } from "./play/scope.ts";
import type { CheckResult } from "./result.ts";
import { needsNewApp, readsClipboard, runCheck, takesOverApp } from "./run-check.ts";
import type { Check } from "./schema.ts";
import { checkProblem } from "./suite.ts";

/** What many checks run on. */
export interface ReplayEnvironment extends Omit<CheckEnvironment, "app"> {
  pool: AppPool;
}

export interface ReplayOptions {
  /** Checks at once on the instance that they share. */
  concurrency: number;
  /** After so many failures, the checks that have not run are left out. */
  maxFailures?: number;
  onResult?: (result: CheckResult) => void;
  /** The first check to wait far longer than it usually does is about to fail, so its second try begins at once. */
  hurry?: { usualMs(id: string): number; onOverdue(id: string): void };
}

interface Entry {
  id: string;
  check: Check;
  /** How it failed on the shared instance, if it has. */
  failure?: string;
}

const LEAST_OVERDUE_MS = 1000;

/**
 * Replays checks on one shared instance, some at once. A `fresh` one gets an instance of its own, and so does one that
 * has failed on the shared one, for one more try. The results are in the order given.
 */
export async function replayChecks(
  checks: Map<string, Check>,
  environment: ReplayEnvironment,
  options: ReplayOptions,
): Promise<CheckResult[]> {
  const { flows, pool } = environment;
  const replay = new Replay(environment, options);
  const entries = [...checks].map(([id, check]): Entry => ({ id, check }));
  // With one instance, a start may be a whole build, so a check that only disturbs others takes a turn on the shared one.
  const placeOf = ({ check }: Entry): "shared" | "turn" | "own" | "last" => {
    const [disturbs, pastes] = [takesOverApp(check, flows), readsClipboard(check, flows)];
    if (pool.size > 1 && pastes) return "last";
    if (needsNewApp(check, flows) || (pool.size > 1 && disturbs)) return "own";
    return disturbs || pastes ? "turn" : "shared";
  };
  const at = (place: ReturnType<typeof placeOf>): Entry[] => entries.filter((entry) => placeOf(entry) === place);

  const shared = replay.onSharedApp(at("shared"), at("turn")).finally(() => replay.close());
  if (pool.size === 1) await shared;
  await allEnded([shared, replay.onOwnApps(at("own"), pool.capacity)]);
  await replay.onOwnApps(at("last"), 1);
  return entries.flatMap(({ id }) => replay.results.get(id) ?? []);
}

/** One run on a newly started instance. */
export function runAlone(id: string, check: Check, environment: ReplayEnvironment): Promise<CheckResult> {
  return environment.pool.use(async ({ app, startFailure }) =>
    startFailure ? notRun(id, startFailure) : runCheck(id, check, { ...environment, app }),
  );
}

class Replay {
  readonly results = new Map<string, CheckResult>();
  readonly #environment: ReplayEnvironment;
  readonly #options: ReplayOptions;
  #allowance: number;
  /** The second try that began early. */
  #early: { id: string; result: Promise<CheckResult> } | undefined;

  constructor(environment: ReplayEnvironment, options: ReplayOptions) {
    this.#environment = environment;
    this.#options = options;
    this.#allowance = options.maxFailures ?? Number.POSITIVE_INFINITY;
  }

  /** Takes the checks off both lists. If the app dies, the rest get another instance. */
  async onSharedApp(together: Entry[], inTurn: Entry[]): Promise<void> {
    const { pool } = this.#environment;
    while (together.length + inTurn.length > 0 && this.#allowance > 0) {
      const failed: Entry[] = [];
      await pool.use(async ({ app, startFailure }) => {
        if (startFailure) {
          for (const { id } of [...together.splice(0), ...inTurn.splice(0)]) this.#record(notRun(id, startFailure));
        }
        await inWorkers(this.#options.concurrency, () => this.#work(together, app, failed));
        if (together.length === 0 && (failed.length === 0 || app.running)) await this.#work(inTurn, app, failed);
      });
      await this.onOwnApps(failed, pool.size);
    }
  }

  onOwnApps(queue: Entry[], workers: number): Promise<void> {
    return inWorkers(workers, async () => {
      while (queue.length > 0 && this.#allowance > 0) {
        const { id, check, failure } = queue.shift() as Entry;
        const early = this.#early?.id === id ? this.#early.result : undefined;
        const result = await (early ?? runAlone(id, check, this.#environment));
        result.retried = failure;
        if (failure !== undefined && result.result === "pass") {
          result.warning = `it passed only on a newly started app with empty data. On the shared one: ${oneLine(failure, 400)}`;
        }
        this.#record(result);
      }
    });
  }

  /** Takes checks off the queue until it is empty, the app has died, or enough have failed. */
  async #work(queue: Entry[], app: App, failed: Entry[]): Promise<void> {
    while (queue.length > 0 && failed.length < this.#allowance) {
      const { id, check } = queue.shift() as Entry;
      const result = await runCheck(id, check, { ...this.#environment, app, overdue: this.#overdue(id, check) });
      if (result.result === "pass" || checkProblem(check, this.#environment.flows)) this.#record(result);
      else failed.push({ id, check, failure: result.message });
      if (!app.running) return;
    }
  }

  /** Settles once a second try that nobody needed has ended. */
  async close(): Promise<void> {
    await this.#early?.result.catch(() => {});
  }

  #overdue(id: string, check: Check): CheckEnvironment["overdue"] {
    const { hurry } = this.#options;
    if (!hurry || this.#environment.pool.size === 1) return undefined;
    const notify = (): void => {
      if (this.#early) return;
      this.#early = { id, result: runAlone(id, check, this.#environment) };
      this.#early.result.catch(() => {});
      hurry.onOverdue(id);
    };
    return { ms: Math.max(LEAST_OVERDUE_MS, hurry.usualMs(id)), notify };
  }

  #record(result: CheckResult): void {
    this.results.set(result.id, result);
    if (result.result !== "pass" && !this.#environment.pool.startFailure) this.#allowance--;
    this.#options.onResult?.(result);
  }
}

function notRun(id: string, startFailure: string): CheckResult {
  return { id, result: "error", message: `the app did not start: ${startFailure}`, ms: 0, looks: [] };
}
