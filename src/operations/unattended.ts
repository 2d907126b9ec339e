import { basename } from "node:path";
import { RESUME } from "../agent/stop.ts";
import { Exit, LhaError, messageOf } from "../platform/errors.ts";
import { resolveCommit } from "../platform/git.ts";
import { maskSecrets } from "../platform/secrets.ts";
import { shellWord } from "../platform/text.ts";
import { readConfig } from "../project/config.ts";
import { clearHalt, noteHalt } from "../project/last-run.ts";
import type { Project } from "../project/project.ts";
import { statusOf } from "../project/state.ts";
import { readProjectAt } from "../repo/state.ts";
import type { Outcome } from "../session/job.ts";
import type { TraceEvent } from "../trace/events.ts";
import type { Alerts } from "./alerts.ts";
import type { RunOptions, SessionsResult, WithEnv } from "./options.ts";
import { type Runtime, withRuntime } from "./runtime.ts";
import { standingOf } from "./standing.ts";
import { watchStopRequests } from "./steer/stop.ts";

/**
 * `withRuntime` for sessions that nobody watches. It obeys `lha stop`, sends the alerts, and leaves word of why it stopped
 * early for `status` and the dashboard.
 */
export function runUnattended(
  options: WithEnv<RunOptions>,
  needs: Parameters<typeof withRuntime>[1],
  work: (runtime: Runtime) => Promise<SessionsResult>,
): Promise<SessionsResult> {
  const stops = { soon: new AbortController(), now: new AbortController() };
  const stopped = new LhaError("a person stopped it", RESUME, Exit.interrupted);
  let watch: Watch | undefined;
  const watched = {
    ...options,
    signal: AbortSignal.any([stops.now.signal, options.signal ?? []].flat()),
    pauseSignal: AbortSignal.any([stops.soon.signal, options.pauseSignal ?? []].flat()),
    onEvent(event: TraceEvent): void {
      watch?.hear(event);
      options.onEvent?.(event);
    },
    onOutcome(outcome: Outcome): void {
      watch?.tellNeeds();
      options.onOutcome?.(outcome);
    },
  };
  return withRuntime(watched, needs, async (runtime) => {
    const { dir } = runtime.repository;
    watch = new Watch(runtime, await openAlerts(runtime));
    const release = watchStopRequests(dir, (urgency) => stops[urgency].abort(stopped));
    // Noted first, since it cannot be afterwards.
    const killed = { cause: "it was killed, or crashed", hint: nextStep(RESUME, options) };
    noteHalt(dir, maskSecrets(killed, runtime.settings.secrets));
    try {
      const result = await work(runtime);
      clearHalt(dir);
      await watch.tellEnd(result);
      return result;
    } catch (error) {
      watch.tellStop(error);
      throw error;
    } finally {
      release();
      await watch.close();
    }
  });
}

/** What of a run is news. */
class Watch {
  readonly #runtime: Runtime;
  readonly #alerts: Alerts | undefined;
  #wasPaused = false;
  #telling: Promise<unknown> = Promise.resolve();

  constructor(runtime: Runtime, alerts: Alerts | undefined) {
    this.#runtime = runtime;
    this.#alerts = alerts;
  }

  hear(event: TraceEvent): void {
    // Replies that break off, and an outside agent's last figures, come in the midst of an outage too.
    if (event.type === "reply" && event.stop_reason !== "broken" && !event.aside) this.#alerts?.resumed();
    if (event.type === "session_paused") this.#wasPaused = true;
  }

  /** At once, since the run may go on for hours. */
  tellNeeds(): void {
    this.#telling = this.#telling.then(async () => {
      const project = await this.#project();
      if (project) this.#alerts?.needs(statusOf(project).needs);
    });
  }

  async tellEnd({ exitCode, outcomes, message }: SessionsResult): Promise<void> {
    const project = await this.#project();
    if (!project) return;
    const standing = standingOf(statusOf(project));
    // Each `code` of a loop is no run of its own. Only `run` ends with a message after it has had sessions.
    const metItsLimit = exitCode === Exit.failed && outcomes.length > 0 && message !== undefined;
    if (standing.exitCode !== Exit.done && !metItsLimit) return;
    const last = project.records.findLast(({ kind, outcome }) => kind !== "decision" || outcome === "passed");
    this.#alerts?.finished(last?.id ?? "", standing.message);
  }

  /** A mistake in the command is shown to whoever typed it, and is no state of the project. */
  tellStop(error: unknown): void {
    const { repository, settings, options, stop, outcomes } = this.#runtime;
    const { message, hint, exitCode } = error instanceof LhaError ? error : new LhaError(messageOf(error), RESUME);
    const wasAskedFor = stop.soon.aborted;
    const isOfSetUp = error instanceof LhaError && (exitCode === Exit.badInput || exitCode === Exit.needsPerson);
    const hasBegun = this.#wasPaused || outcomes.length > 0;
    if (isOfSetUp && !hasBegun && !options.pr && !wasAskedFor) return void clearHalt(repository.dir);
    const halt = { cause: message, hint: nextStep(hint, options), exitCode };
    noteHalt(repository.dir, maskSecrets(halt, settings.secrets));
    if (!wasAskedFor) this.#alerts?.stopped(halt);
    else if (exitCode === Exit.failed) this.#alerts?.finished(String(Date.now()), `The run ended: ${message}.`);
  }

  async close(): Promise<void> {
    this.tellNeeds();
    await this.#telling;
    await this.#alerts?.close();
  }

  /** Nothing, if there is nobody to tell, or no project yet. */
  async #project(): Promise<Project | undefined> {
    if (!this.#alerts) return undefined;
    const { repository } = this.#runtime;
    return readProjectAt(repository, await resolveCommit(repository, repository.branch)).catch(() => undefined);
  }
}

/** Whoever reads this later has not seen the command. It keeps the flags that say who works, who reviews and at what cost. */
function nextStep(hint: string, { pr, review, agent, budget }: RunOptions): string {
  const flags = [
    pr ? "--pr" : review && "--review",
    agent && `--agent ${shellWord(agent)}`,
    budget && !hint.includes("--budget") && `--budget ${budget}`,
  ];
  const run = ["lha run", ...flags.filter(Boolean)].join(" ");
  if (hint === RESUME) return `Nothing is lost. To go on: ${run}`;
  return /: (lha|git) /.test(hint) ? hint.replace("lha run", () => run) : `${hint} To go on: ${run}`;
}

async function openAlerts({ repository: { dir }, settings, notify }: Runtime): Promise<Alerts | undefined> {
  const config = readConfig(dir);
  const url = settings.notifyUrl ?? config.notify;
  if (!url) return undefined;
  const warn = (message: string): void => notify({ type: "warning", message });
  if (!/^https?:$/.test(URL.parse(url)?.protocol ?? "")) {
    warn("LHA_NOTIFY_URL is no http or https address, so no alert is sent.");
    return undefined;
  }
  const { Alerts } = await import("./alerts.ts");
  return new Alerts({ url, dir, project: config.name ?? basename(dir), settings, warn });
}
