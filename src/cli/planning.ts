import { existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import { Exit, type ExitCode, LhaError } from "../platform/errors.ts";
import { decodeUserText, readUserText } from "../platform/files.ts";
import { FILES } from "../project/layout.ts";
import { MAX_FEATURES } from "../project/plan/rules.ts";
import { MAX_SPEC_BYTES } from "../project/spec.ts";
import type { Job } from "../sessions/job.ts";
import { assertUnplanned, initProject } from "../sessions/planning/init.ts";
import { noPrompt } from "../sessions/planning/start-planning.ts";
import { withServices } from "../sessions/services.ts";
import { listTraces, readTrace } from "../trace/read.ts";
import { wholeNumber } from "./command.ts";
import { assertKey, type Host } from "./sessions.ts";

export interface RequestFlags {
  spec?: string;
  features?: number;
}

export function addRequestFlags(command: Command): Command {
  return command
    .option("--spec <file>", "read the request from a file, or with - from standard input")
    .option("--features <n>", "how many features to plan", wholeNumber);
}

/** The user's words: the prompt, the file, or both. */
export async function readRequest(
  cwd: string,
  prompt: string | undefined,
  flags: RequestFlags,
): Promise<Job["request"]> {
  const { spec, features } = flags;
  if (features !== undefined && features > MAX_FEATURES) {
    throw new LhaError(`--features ${features} is over the limit of ${MAX_FEATURES}`, "Ask for fewer.");
  }
  const text = spec === undefined ? undefined : await readSpecFlag(cwd, spec);
  const words = [prompt, text].filter((part) => part?.trim()).join("\n\n");
  return words ? { text: words, features } : undefined;
}

/** Whether the last session in `dir` is an `init` that has not ended. It may have been killed halfway through landing. */
export function hasBegunInit(dir: string): boolean {
  const traces = join(dir, FILES.traces);
  const last = listTraces(traces).at(-1);
  const events = last ? readTrace(traces, last) : [];
  const [first] = events;
  return first?.type === "session_started" && first.kind === "init" && events.at(-1)?.type !== "session_finished";
}

/** Runs or resumes `init`. If the set-up turns out to be wrong before anything is paid for, the folder is left as it was. */
export async function runInit({ options, say }: Host, request: Job["request"]): Promise<ExitCode> {
  const { dir, settings } = options;
  if (!hasBegunInit(dir)) {
    assertUnplanned(dir);
    if (!request) throw noPrompt();
  }
  assertKey(options);
  const ours = [".git", ".lha"].map((name) => join(dir, name)).filter((path) => !existsSync(path));
  try {
    const outcome = await withServices(options, { create: true }, async (services) => {
      if (settings.browser) await services.browser.ready();
      return initProject(services, request);
    });
    say(outcome.message);
    return outcome.kind === "done" ? Exit.done : Exit.failed;
  } catch (error) {
    const badInput = error instanceof LhaError && error.exitCode === Exit.badInput;
    if (badInput && !hasReplies(dir)) for (const path of ours) rmSync(path, { recursive: true, force: true });
    throw error;
  }
}

function hasReplies(dir: string): boolean {
  const traces = join(dir, FILES.traces);
  return listTraces(traces).some((session) => readTrace(traces, session).some(({ type }) => type === "reply"));
}

async function readSpecFlag(cwd: string, spec: string): Promise<string> {
  const name = spec === "-" ? "standard input" : spec;
  const text = spec === "-" ? await readInput() : readUserText(resolve(cwd, spec), MAX_SPEC_BYTES, spec);
  if (text === undefined) throw new LhaError(`--spec ${spec}: no such file`, "Correct its name.");
  if (text.trim() === "") throw new LhaError(`${name} is empty`, "Describe in it what you want built.");
  return text;
}

async function readInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes <= MAX_SPEC_BYTES) continue;
    throw new LhaError(`standard input is over the limit of ${MAX_SPEC_BYTES / 1e6} MB`, "Make the request shorter.");
  }
  return decodeUserText(Buffer.concat(chunks), "standard input");
}
