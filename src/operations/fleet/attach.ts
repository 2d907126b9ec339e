import { setTimeout as sleep } from "node:timers/promises";
import { localAddress, startLocalFleet, stopLocalFleet } from "../../fleet/local.ts";
import { GO_ON, type Run, type RunState, type Terms } from "../../fleet/protocol.ts";
import { Sdk } from "../../fleet/sdk.ts";
import { connectConfig, Temporal, unreachable, type WorkerInfo, workflowIdOf } from "../../fleet/temporal.ts";
import { Exit, LhaError, messageOf } from "../../platform/errors.ts";
import { packageVersion } from "../../platform/paths.ts";
import { oneLine } from "../../platform/text.ts";
import { readConfig } from "../../project/config.ts";
import { saveFleetView } from "../../project/fleet-view.ts";
import { signsCommits } from "../../repo/authorship.ts";
import type { Outcome } from "../../session/job.ts";
import { endOf, readTrace } from "../../trace/read.ts";
import type { Runtime } from "../runtime.ts";
import { FleetRemote, unreachableRemote } from "./remote.ts";
import { viewOf } from "./watch.ts";

const POLL_MS = 1000;
const UNGUARDED =
  'Temporal asks for no login, and the project\'s network is open, so its commands could reach it. Set "network" in the config.';
const FLAGS: Record<keyof Terms, string> = {
  parallel: "--parallel",
  budget: "--budget",
  maxSessions: "--max-sessions",
  maxMinutes: "--max-minutes",
  review: "--review",
  provider: "LHA_PROVIDER",
  model: "LHA_MODEL",
};

/** Starts the project's run on the fleet, or attaches to the one that is under way, and stays until it ends. */
export async function runOnFleet(runtime: Runtime, afterLandings: () => Promise<void>): Promise<void> {
  const { options, settings, repository, notify, stop } = runtime;
  const { env, parallel, budget, maxSessions, maxMinutes, review } = options;
  const project = readConfig(repository.dir);
  if (project.copy.length > 0) {
    throw new LhaError(
      "the config copies ignored files into the workspace, and no worker has them",
      "Give the app what it needs through app.env or a committed file, or leave out --fleet.",
    );
  }
  const remote = await FleetRemote.of(repository, options.remote ?? "origin");
  const asked = {
    parallel,
    budget,
    maxSessions,
    maxMinutes,
    review,
    provider: settings.provider,
    model: settings.model,
  };
  const signed = (await signsCommits(repository)) || undefined;
  const run = { ...remote.place, ...asked, parallel: parallel ?? 1, version: packageVersion(), signed };

  const sdk = await Sdk.open({ settings, notify, signal: stop.now });
  const wasUp = localAddress(repository.dir) !== undefined;
  const isOwn = wasUp || !connectConfig(sdk, env).connectionOptions.address;
  // Before a server is started for nothing. To attach, a clone need not be up to date.
  if (isOwn && !wasUp) await remote.assertUpToDate();
  const own = isOwn && { TEMPORAL_ADDRESS: await startLocalFleet(repository.dir, run.parallel, env, stop.now) };
  const config = connectConfig(sdk, own || env);
  const { apiKey, tls } = config.connectionOptions;
  if (!apiKey && !Object(tls).clientCertPair && !project.network) notify({ type: "warning", message: UNGUARDED });
  const temporal = await Temporal.connect(sdk, config);
  try {
    await begin(temporal, remote, { run, asked }, runtime).catch((error: unknown) => {
      throw error instanceof LhaError ? error : unreachable(config, error);
    });
    const { halt } = await new Attachment(temporal, remote, run, runtime, afterLandings).untilEnd();
    if (isOwn) await stopLocalFleet(repository.dir);
    if (halt) throw new LhaError(halt.message, halt.hint.replace(/lha run(?! --fleet)/, "$& --fleet"), halt.exitCode);
  } finally {
    await temporal.close();
  }
}

async function begin(
  temporal: Temporal,
  remote: FleetRemote,
  { run, asked }: { run: Run; asked: Partial<Terms> },
  { notify }: Runtime,
): Promise<void> {
  if ((await temporal.statusOf(workflowIdOf(run))) !== "RUNNING") await remote.assertUpToDate();
  await remote.copyEndedTraces().catch(unreachableRemote);
  const workers = await temporal.workers();
  const others = workers.filter(({ version }) => version !== run.version);
  if (others.length > 0) {
    const names = others.map(({ name, version }) => `${name} (lha ${version})`).join(", ");
    const message = `this is lha ${run.version}, and workers of another version refuse its work: ${oneLine(names, 500)}`;
    if (others.length === workers.length)
      throw new LhaError(message, "Install the same version of lha on every machine.");
    notify({ type: "warning", message });
  }
  if (await temporal.start(run)) return;

  const running = await temporal.termsOf(workflowIdOf(run));
  const given = { ...asked, version: run.version };
  const differing = Object.entries({ ...FLAGS, version: "lha's version" }).flatMap(([key, flag]) => {
    const [now, then] = [given[key as keyof typeof given], running[key as keyof Run]];
    return now === undefined || now === then ? [] : `${flag} is ${then ?? "not set"}`;
  });
  if (differing.length > 0) {
    throw new LhaError(
      `a run is under way on the fleet, for which ${differing.join(", ")}`,
      "To change that, attach with the same settings, pause it with Ctrl-C, and start it again.",
    );
  }
  notify({ type: "phase", name: "Attached to the run that is under way" });
}

/** Follows a run from the user's clone. */
class Attachment {
  readonly #project: string;
  readonly #told = new Set<string>();
  #lastEnded: string | undefined;
  #isPaused = false;

  constructor(
    readonly temporal: Temporal,
    readonly remote: FleetRemote,
    readonly run: Run,
    readonly runtime: Runtime,
    readonly afterLandings: () => Promise<void>,
  ) {
    this.#project = workflowIdOf(run);
  }

  async untilEnd(): Promise<RunState> {
    const { stop, repository } = this.runtime;
    saveFleetView(repository.dir, viewOf(this.remote.name, []));
    for (;;) {
      const ended = await this.#look().catch((error: unknown) => {
        if (error instanceof LhaError) throw error;
        this.#tell("warning", `The run cannot be followed just now, and goes on: ${oneLine(messageOf(error), 300)}`);
      });
      if (ended) return ended;
      if (stop.now.aborted) throw stop.now.reason;
      await sleep(POLL_MS);
    }
  }

  async #look(): Promise<RunState | undefined> {
    const { temporal, run } = this;
    const { stop, repository } = this.runtime;
    const status = await temporal.statusOf(this.#project);
    if (status === "LOST" && !stop.soon.aborted) {
      this.#tell("warning", "Temporal has lost the run, so it starts again from the repository.");
      return void (await temporal.start(run));
    }
    if (status !== "RUNNING" && status !== "CONTINUED_AS_NEW") {
      await this.#catchUp();
      saveFleetView(repository.dir, undefined);
      if (status === "COMPLETED") return temporal.result(this.#project);
      throw new LhaError(`the run was ended in Temporal (${status.toLowerCase()})`, GO_ON, Exit.failed);
    }
    // A terminal that closes, or SIGTERM, only leaves.
    if (stop.soon.aborted && stop.soon.reason.exitCode !== Exit.terminated && !this.#isPaused) {
      const { message, exitCode } = stop.soon.reason;
      await temporal.pause(this.#project, { message, hint: GO_ON, exitCode });
      this.#isPaused = true;
      this.#tell("phase", "Pausing: each session finishes its step");
    }
    if (stop.now.aborted) return undefined;
    const workers = await temporal.workers();
    if (!workers.some(({ version }) => version === run.version)) return this.#tell("phase", "Waiting for a worker");
    await this.#show(workers, (await temporal.view(this.#project)).state);
    return undefined;
  }

  async #show(workers: WorkerInfo[], state: RunState): Promise<void> {
    const view = viewOf(this.remote.name, workers, state);
    saveFleetView(this.runtime.repository.dir, view);
    for (const { id, subject, state, worker } of view.sessions)
      if (worker && state === "working") this.#tell("phase", oneLine(`${subject} is at work on ${worker}, as ${id}`));
    if (state.ended.at(-1) === this.#lastEnded) return;
    await this.#catchUp();
    this.#lastEnded = state.ended.at(-1);
  }

  async #catchUp(): Promise<void> {
    const { remote, runtime } = this;
    const fresh = await remote.copyEndedTraces();
    const followed = await remote.follow();
    await remote.copyReviewBranches(fresh);
    for (const end of fresh.flatMap((id) => endOf(runtime.tracesDir, id) ?? [])) {
      for (const event of readTrace(runtime.tracesDir, end.session)) runtime.options.onEvent?.(event);
      runtime.report({ kind: end.outcome as Outcome["kind"], message: end.message, commit: end.commit });
    }
    if (!followed)
      this.#tell("warning", `Your commits or edits keep this clone behind ${remote.name}. To catch up: git pull`);
    else if (fresh.length > 0) await this.afterLandings();
  }

  /** Once. */
  #tell(type: "phase" | "warning", text: string): undefined {
    if (!this.#told.has(text)) this.runtime.notify(type === "phase" ? { type, name: text } : { type, message: text });
    this.#told.add(text);
  }
}
