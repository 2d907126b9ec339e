import type { Command } from "commander";
import type { SessionOptions, SessionsResult } from "../index.ts";
import type { WithEnv } from "../operations/options.ts";
import { type ExitCode, LhaError } from "../platform/errors.ts";
import { decodeUserText } from "../platform/files.ts";
import { readSettings } from "../platform/settings.ts";
import { printable } from "../platform/text.ts";
import { tryFindProject } from "../project/project.ts";
import { MAX_SPEC_BYTES } from "../project/spec.ts";
import type { TraceEvent } from "../trace/events.ts";
import { outsideSession } from "../trace/notices.ts";
import { liveView } from "../views/live.ts";
import { telemetryView } from "../views/otel/telemetry.ts";
import { agentOption, type Invocation, positiveNumber, wholeNumber } from "./command.ts";
import { watchInterrupts } from "./interrupts.ts";

export interface SessionFlags {
  budget?: number;
  agent?: string;
  json?: boolean;
}

export interface RequestFlags {
  spec?: string;
  features?: number;
  image?: string[];
}

export function addSessionFlags(command: Command): Command {
  return command
    .option("--budget <usd>", "the most that the project may cost in all", positiveNumber)
    .addOption(agentOption())
    .option("--json", "write one event a line to stdout");
}

export function addRequestFlags(command: Command): Command {
  return command
    .option("--spec <file>", "read the request from a file, or with - from standard input")
    .option("--image <file>", "a PNG or JPEG that shows what you want; may be repeated", collect)
    .option("--features <n>", "how many features to plan", wholeNumber);
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Connects an operation to the terminal, to telemetry and to signals. Results go to stderr if stdout carries events. */
export async function inTerminal(
  { cwd, env }: Invocation,
  { json = false }: SessionFlags,
  operation: (options: WithEnv<SessionOptions>) => Promise<SessionsResult>,
): Promise<ExitCode> {
  const { secrets } = readSettings(env, tryFindProject(cwd) ?? cwd);
  const live = liveView({ json, secrets, plain: env.TERM === "dumb" });
  const telemetry = await telemetryView(env, secrets);
  const onEvent = (event: TraceEvent): void => {
    live.listener(event);
    telemetry?.listener(event);
  };
  const say = ({ message }: { message?: string }): void => {
    if (message === undefined) return;
    if (json) process.stderr.write(`${printable(message)}\n`);
    else live.print(printable(message));
  };
  const { stop, release } = watchInterrupts((message) => onEvent(outsideSession({ type: "warning", message })));
  try {
    const result = await operation({
      dir: cwd,
      env,
      signal: stop.now,
      pauseSignal: stop.soon,
      onEvent,
      onOutcome: say,
    });
    say(result);
    return result.exitCode;
  } finally {
    release();
    await Promise.all([live.close(), telemetry?.close()]);
  }
}

/** The prompt and `--spec` as an operation takes them. Only a command has standard input. */
export async function wordsOf(
  prompt: string | undefined,
  { spec, image: images }: RequestFlags,
): Promise<{ prompt?: string; spec?: string; images?: string[] }> {
  if (spec !== "-") return { prompt, spec, images };
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes <= MAX_SPEC_BYTES) continue;
    throw new LhaError(`standard input is over the limit of ${MAX_SPEC_BYTES / 1e6} MB`, "Make the request shorter.");
  }
  const text = decodeUserText(Buffer.concat(chunks), "standard input");
  if (text.trim() === "") throw new LhaError("standard input is empty", "Describe in it what you want built.");
  return { prompt: prompt?.trim() ? `${prompt}\n\n${text}` : text, spec: undefined, images };
}
