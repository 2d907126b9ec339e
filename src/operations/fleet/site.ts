import { Clone } from "../../fleet/clone.ts";
import type { Halt, Run } from "../../fleet/protocol.ts";
import { PushRefused } from "../../fleet/refs.ts";
import type { Temporal } from "../../fleet/temporal.ts";
import { PROVIDERS } from "../../platform/access.ts";
import { LhaError } from "../../platform/errors.ts";
import { maskSecrets } from "../../platform/secrets.ts";
import type { Settings } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import { assertCanSign, signsCommits } from "../../repo/authorship.ts";
import { assertNothingEncrypted } from "../../repo/fitness.ts";
import type { SessionOptions, WithEnv } from "../options.ts";
import { Runtime, type RuntimeParts } from "../runtime.ts";

/** The worker that a site belongs to. */
export interface Host {
  name: string;
  slots: number;
  options: WithEnv<SessionOptions>;
  settings: Settings;
  temporal: Temporal;
  /** How the worker itself is ended. */
  stop: RuntimeParts["stop"];
}

/** One project on one worker: its clone, and the browser, memory and builds that its steps there share. */
export class Site {
  readonly #runtime: Runtime;
  readonly #slots = new Set<number>();
  readonly #sessions = new Map<string, { abort: AbortController; ended: Promise<unknown> }>();

  private constructor(
    readonly host: Host,
    readonly clone: Clone,
    runtime: Runtime,
  ) {
    this.#runtime = runtime;
  }

  static async open(host: Host, run: Run): Promise<Site> {
    const clone = await Clone.open(run, host.settings);
    const repository = await clone.repositoryFor(() => []);
    return new Site(
      host,
      clone,
      new Runtime({ ...host.options, dir: repository.dir }, host.settings, host.stop, repository),
    );
  }

  get tracesDir(): string {
    return this.#runtime.tracesDir;
  }

  /** A runtime under the run's terms. */
  runtime(
    { budget, review, model, provider }: Run,
    parts: Partial<RuntimeParts> & Pick<SessionOptions, "onEvent"> = {},
  ): Runtime {
    const { options, settings, repository, stop } = this.#runtime;
    const chosen = {
      model: model ?? settings.model,
      provider: PROVIDERS.find((name) => name === provider) ?? settings.provider,
    };
    const terms = { ...options, budget, review, parallel: this.host.slots, onEvent: parts.onEvent ?? options.onEvent };
    return new Runtime(terms, { ...settings, ...chosen }, parts.stop ?? stop, parts.repository ?? repository, {
      ...parts,
      parent: this.#runtime,
    });
  }

  /** Before each step that could spend, since the branch and the worker's keys may have changed. */
  async assertFit({ signed }: Run): Promise<void> {
    const { repository } = this.#runtime;
    await assertNothingEncrypted(repository);
    if (signed && !(await signsCommits(repository))) {
      throw new LhaError(
        "the project's commits are signed, and this worker's git does not sign",
        "Set commit.gpgsign and a key in the global git settings of every worker.",
      );
    }
    await assertCanSign(repository);
  }

  /** Lends a workspace. An earlier attempt at the same session, which Temporal has given up on, is ended first. */
  async withSlot<T>(session: string, abort: AbortController, work: (slot: number) => Promise<T>): Promise<T> {
    const earlier = this.#sessions.get(session);
    earlier?.abort.abort(new Error(`session ${session} has been begun again`));
    let slot = 1;
    while (this.#slots.has(slot)) slot++;
    this.#slots.add(slot);
    const result = Promise.allSettled([earlier?.ended]).then(() => work(slot));
    const own = { abort, ended: result };
    this.#sessions.set(session, own);
    return result.finally(() => {
      this.#slots.delete(slot);
      if (this.#sessions.get(session) === own) this.#sessions.delete(session);
    });
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#runtime.browser.close(), this.#runtime.memory.close()]);
    this.clone.lock.release();
  }
}

/** What a person must mend ends the run. Anything else is thrown on, and Temporal has the step tried again. */
export function haltOf(error: unknown, { name, settings, stop }: Host): Halt {
  const hint = "Workers must be allowed to push to the branch, to lha/* and to refs/lha/*.";
  const fault =
    error instanceof PushRefused ? new LhaError(`the remote refused a push: ${error.message}`, hint) : error;
  if (!(fault instanceof LhaError) || stop.soon.aborted) throw error;
  const where = fault.exitCode === 2 ? ` (on ${name})` : "";
  const said = maskSecrets({ message: fault.message, hint: fault.hint }, settings.secrets);
  return { message: oneLine(said.message, 500) + where, hint: oneLine(said.hint, 500), exitCode: fault.exitCode };
}
