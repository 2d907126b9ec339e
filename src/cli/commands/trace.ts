import { existsSync } from "node:fs";
import { join } from "node:path";
import { Option } from "commander";
import { requestAt } from "../../agent/history.ts";
import { Exit, LhaError } from "../../platform/errors.ts";
import { lockOwner } from "../../platform/lock.ts";
import { maskSecrets } from "../../platform/secrets.ts";
import { type Env, readSettings } from "../../platform/settings.ts";
import { plural } from "../../platform/text.ts";
import { readFleetView } from "../../project/fleet-view.ts";
import { FILES } from "../../project/layout.ts";
import { findProject } from "../../project/project.ts";
import type { TraceEvent } from "../../trace/events.ts";
import { imageFile, readTrace, startOf } from "../../trace/read.ts";
import { spendOf } from "../../trace/spend.ts";
import { gatherAgents } from "../../views/nesting.ts";
import { colorsFor, jsonLine } from "../../views/terminal.ts";
import { chooseTrace, followTrace, stateOf, summarizeTraces, summaryLine } from "../../views/trace/stored.ts";
import { requestText, Transcript } from "../../views/trace/transcript.ts";
import { addExamples, type Define, wholeNumber } from "../command.ts";

interface TraceFlags {
  step?: number;
  follow?: boolean;
  full?: boolean;
  list?: boolean;
  json?: boolean;
}

interface TraceSource {
  dir: string;
  tracesDir: string;
  secrets: string[];
}

export const define: Define = (command, action) => {
  addExamples(command, "lha trace", "lha trace F007 --step 3", "lha trace --follow")
    .argument("[session]", "a session's id, its unique start or end, or a feature's id (default: the last session)")
    .addOption(new Option("--step <n>", "show all that the model was sent at this step").argParser(wholeNumber))
    .addOption(new Option("--follow", "keep showing a running session until it ends").conflicts("step"))
    .option("--full", "do not shorten long inputs and results")
    .addOption(new Option("--list", "list the sessions that have a trace").conflicts(["step", "follow"]))
    .option("--json", "one event a line; with --step, the request")
    .action(
      action(async ({ cwd, env }, name: string | undefined, options: TraceFlags) => {
        // An interrupted `init` has a trace, but no plan yet.
        const dir = existsSync(join(cwd, FILES.traces)) ? cwd : findProject(cwd);
        const source = { dir, tracesDir: await folderFor(dir, name, env), secrets: readSettings(env, dir).secrets };
        if (options.list) showList(source, options);
        else if (options.step) showRequest(source, chooseTrace(source.tracesDir, name), options.step, options);
        else await showSession(source, chooseTrace(source.tracesDir, name), options);
        return Exit.done;
      }),
    );
};

/** A session that is not known here may have run on a fleet, whose traces lie on the remote. */
async function folderFor(dir: string, name: string | undefined, env: Env): Promise<string> {
  const own = join(dir, FILES.traces);
  if (!readFleetView(dir) && (name === undefined || hasTrace(own, name))) return own;
  const { fetchFleetTraces } = await import("../../operations/fleet/watch.ts");
  const open = await fetchFleetTraces(dir, env).catch(() => undefined);
  return open && name !== undefined && hasTrace(open, name) ? open : own;
}

function hasTrace(tracesDir: string, name: string): boolean {
  try {
    return Boolean(chooseTrace(tracesDir, name));
  } catch {
    return false;
  }
}

async function showSession(
  { dir, tracesDir, secrets }: TraceSource,
  session: string,
  options: TraceFlags,
): Promise<void> {
  // `add` runs beside other sessions, without the project's lock.
  const needsNoLock = startOf(tracesDir, session)?.kind === "add";
  const isRunning = (): boolean => needsNoLock || lockOwner(join(dir, FILES.lock)) !== undefined;
  const stored = (): TraceEvent[] =>
    options.json ? readTrace(tracesDir, session) : gatherAgents(readTrace(tracesDir, session));
  const transcript = new Transcript(tracesDir, options.full ?? false, colorsFor(process.stdout));
  const told: TraceEvent[] = [];
  for await (const raw of options.follow ? followTrace(tracesDir, session, isRunning) : stored()) {
    if (!process.stdout.writable) return;
    const event = maskSecrets(raw, secrets);
    process.stdout.write(options.json ? `${jsonLine(event)}\n` : transcript.tell(event));
    told.push(event);
  }
  if (stateOf(told) !== "open") return;
  const next = isRunning()
    ? "`lha trace --follow` shows the rest as it happens."
    : "No lha is running it; the command that began it resumes it.";
  process.stderr.write(`This session has not ended. ${next}\n`);
}

function showRequest({ tracesDir, secrets }: TraceSource, session: string, step: number, options: TraceFlags): void {
  const events = readTrace(tracesDir, session);
  const request = maskSecrets(requestAt(events, step), secrets);
  if (!request) {
    const cause = `session ${session} has ${plural(spendOf(events).steps, "step")}, so there is no step ${step}`;
    throw new LhaError(cause, `\`lha trace ${session}\` shows the steps with their numbers.`);
  }
  const imagePath = (file: string): string => imageFile(tracesDir, session, file);
  process.stdout.write(
    options.json ? `${jsonLine(request)}\n` : requestText(request, imagePath, colorsFor(process.stdout)),
  );
}

function showList({ tracesDir, secrets }: TraceSource, options: TraceFlags): void {
  const summaries = maskSecrets(summarizeTraces(tracesDir), secrets);
  for (const summary of summaries) process.stdout.write(`${options.json ? jsonLine(summary) : summaryLine(summary)}\n`);
  if (summaries.length === 0) process.stderr.write("This project has no traces.\n");
}
