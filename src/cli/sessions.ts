import type { Command } from "commander";
import { Model } from "../model/model.ts";
import { Exit, type ExitCode } from "../platform/errors.ts";
import { type Env, readSettings } from "../platform/settings.ts";
import { printable } from "../platform/text.ts";
import { readConfig } from "../project/config.ts";
import { readProject } from "../project/project.ts";
import { statusOf } from "../project/state.ts";
import { type ServiceOptions, type Services, withServices } from "../sessions/services.ts";
import type { TraceEvent } from "../trace/events.ts";
import { outsideSession } from "../trace/notices.ts";
import { liveView } from "../views/live.ts";
import { telemetryView } from "../views/otel/telemetry.ts";
import { describeStanding } from "../views/standing.ts";
import { positiveNumber } from "./command.ts";
import { watchInterrupts } from "./interrupts.ts";

export interface SessionFlags {
  budget?: number;
  json?: boolean;
  review?: boolean;
  maxMinutes?: number;
}

/** What a command that runs sessions works with. `say` prints a result, on stderr if stdout carries events. */
export interface Host {
  options: ServiceOptions;
  say(text: string): void;
}

export function addSessionFlags(command: Command): Command {
  return command
    .option("--budget <usd>", "the most that the project may cost in all", positiveNumber)
    .option("--json", "write one event a line to stdout");
}

/** Connects sessions to the terminal, to telemetry and to signals, for as long as `work` takes. */
export async function hostSessions(
  dir: string,
  env: Env,
  flags: SessionFlags,
  work: (host: Host) => Promise<ExitCode>,
): Promise<ExitCode> {
  const { json = false, budget, review } = flags;
  const settings = readSettings(env, dir);
  const live = liveView({ json, secrets: settings.secrets, plain: env.TERM === "dumb" });
  const telemetry = await telemetryView(env, settings.secrets);
  const listener = (event: TraceEvent): void => {
    live.listener(event);
    telemetry?.listener(event);
  };
  const warn = (message: string): void => listener(outsideSession({ type: "warning", message }));
  const { stop, release } = watchInterrupts(warn, flags.maxMinutes);

  const say = (text: string): void =>
    void (json ? process.stderr.write(`${printable(text)}\n`) : live.print(printable(text)));
  try {
    return await work({ options: { dir, settings, stop, listener, budget, review }, say });
  } catch (error) {
    throw stop.now.aborted ? stop.now.reason : error;
  } finally {
    release();
    await Promise.all([live.close(), telemetry?.close()]);
  }
}

/** Finds a missing key before anything is changed. */
export function assertKey({ settings, dir }: ServiceOptions): void {
  new Model(settings, readConfig(dir));
}

/** Opens an existing project for sessions. One with nothing to do needs no key. */
export function withProject<T>({ options }: Host, work: (services: Services) => Promise<T>): Promise<T> {
  if (statusOf(readProject(options.dir)).queue.length > 0) assertKey(options);
  return withServices(options, {}, work);
}

/** Says where the project stands now that no session is running, and gives the exit code of `run`. */
export function sayStanding({ options, say }: Host): ExitCode {
  const status = statusOf(readProject(options.dir));
  say(describeStanding(status));
  if (status.needsPerson.length > 0 && (status.stopped || status.queue.length === 0)) return Exit.needsPerson;
  if (status.complete) return Exit.done;
  return status.queue.length === 0 ? Exit.needsPerson : Exit.failed;
}
