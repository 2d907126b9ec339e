import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { imageParts } from "../agent/images.ts";
import type { CheckEnvironment } from "../checks/play/scope.ts";
import { readVisibleDiff } from "../gate/diff.ts";
import { findFlaws } from "../gate/soundness.ts";
import { STATE_PATHS } from "../project/layout.ts";
import { inProject } from "../repo/trees.ts";
import type { Draft } from "../tools/session/draft.ts";
import { Toolbox } from "../tools/toolbox.ts";
import type { TraceEvent } from "../trace/events.ts";
import type { Trace } from "../trace/trace.ts";
import { App } from "../workspace/app.ts";
import type { Checkout } from "../workspace/checkout.ts";
import type { Snapshot } from "../workspace/snapshot.ts";
import { START, settleAdvice } from "./checkpoints.ts";
import type { Job } from "./job.ts";
import type { Session } from "./session.ts";

/** The tools that act on the workspace, and the app that they start there. */
interface WorkspaceTools {
  toolbox: Toolbox;
  app: App;
  environment(): CheckEnvironment;
  close(): Promise<void>;
}

const MARKER = ".git/lha-session";
const LOST =
  "The workspace was lost while this session was interrupted. Your write_file and edit_file calls have been applied again, but what commands did to the files is gone. Look before you go on.";

export function openTools(
  { checkout: { sandbox, repo }, config, browser, memory, context }: Session,
  draft?: Draft,
  refuseWrite?: (path: string) => string | undefined,
): WorkspaceTools {
  const app = new App(sandbox, config.app);
  const fixed = { browser, app, timeoutMs: config.checks.timeout_ms, signal: context.stop.now };
  const environment = (): CheckEnvironment => ({ ...fixed, flows: draft?.suite.flows ?? new Map() });
  const toolbox = new Toolbox({ sandbox, root: repo.dir, memory, environment, refuseWrite });
  return { toolbox, app, environment, close: () => toolbox.close().finally(() => app.close()) };
}

/** The commit that the workspace was filled from. */
export function baseOf(job: Job, trace: Trace): string | undefined {
  return trace.saved(START)?.base ?? job.base;
}

/** Fills the workspace, unless it still holds this session's work. If that was lost, rebuilds what the trace knows. */
export async function prepareWorkspace(job: Job, session: Session): Promise<void> {
  const { checkout, repository, context } = session;
  const { trace } = context;
  const marker = markerOf(job, trace, checkout);
  // The config may hide more than it did when the session began.
  if (marker.isThere) return checkout.removeHidden();
  const carried = trace.saved(START)?.carried;
  forgetWorkspace(checkout);
  await checkout.reset(baseOf(job, trace), repository);
  if (carried) await checkout.apply(carried, repository);

  const start = trace.events.findLastIndex((event) => event.type === "checkpoint" && event.key === START.key);
  const since = trace.events.slice(start + 1);
  await repeatWrites(since, openTools(session).toolbox, context.stop.now);
  const last = since.findLast((event) => "agent" in event && event.agent === "main");
  if (since.some(({ type }) => type === "tool_result") && last?.type !== "agent_finished") tell(trace, LOST);
  writeFileSync(marker.file, marker.text);
}

/** Has the next session fill the workspace anew, whichever it is. */
export function forgetWorkspace(checkout: Checkout): void {
  rmSync(join(checkout.repo.dir, MARKER), { force: true });
}

/** Has the session go on from `tip`, with its work on top, and tells the model what no longer fits, or was `rejected`. */
export function handBack(
  trace: Trace,
  { tip, commit, reason, rejected }: { tip?: string; commit: string; reason: string; rejected?: boolean },
  images: Uint8Array[] = [],
): void {
  trace.save(START, { base: tip, carried: commit });
  settleAdvice(trace);
  tell(
    trace,
    rejected
      ? `Rejected. Your workspace now holds your work on top of the branch as it is.\n${reason}`
      : `Your work passed the gate, but other work landed first. Your workspace now holds both.\n${reason}\nMake them work together, and submit again.`,
    images,
  );
}

/** The workspace's files as one commit, in which the state files and `paths` (from the root) stay as in `base`. */
export function snapshotWithout(checkout: Checkout, base: string | undefined, paths: string[]): Promise<Snapshot> {
  return checkout.snapshot(base, [...STATE_PATHS, ...paths.map((path) => inProject(checkout.repo, path))]);
}

/** The code of a session that did not pass, without any file that rule 4 forbids: it goes on a branch that gets pushed. */
export async function unfinishedCode(
  job: Job,
  trace: Trace,
  checkout: Checkout,
  secrets: readonly string[],
): Promise<{ base: string; commit: string } | undefined> {
  const base = baseOf(job, trace);
  if (!base || job.kind === "init" || !markerOf(job, trace, checkout).isThere) return undefined;
  let flawed: string[] = [];
  for (let tries = 0; tries < 2; tries++) {
    const { commit } = await snapshotWithout(checkout, base, flawed);
    const diff = await readVisibleDiff(checkout, base, commit);
    flawed = findFlaws(diff, secrets).map(({ path }) => path);
    if (flawed.length === 0) return diff.length > 0 ? { base, commit } : undefined;
  }
  return undefined;
}

/** Says whose files the workspace holds. It is inside .git, which the model cannot write and which goes with the clone. */
function markerOf(job: Job, trace: Trace, checkout: Checkout): { file: string; text: string; isThere: boolean } {
  const [file, text] = [join(checkout.repo.dir, MARKER), `${trace.session} ${baseOf(job, trace)}`];
  return { file, text, isThere: existsSync(file) && readFileSync(file, "utf8") === text };
}

function tell(trace: Trace, text: string, images: Uint8Array[] = []): void {
  const pictures = imageParts(images, 1, trace);
  trace.emit({ type: "message", agent: "main", content: [{ type: "text", text }, ...pictures] });
}

async function repeatWrites(events: readonly TraceEvent[], toolbox: Toolbox, signal: AbortSignal): Promise<void> {
  const succeeded = new Set(
    events.flatMap((event) => (event.type === "tool_result" && !event.is_error ? event.id : [])),
  );
  const tools = toolbox.pick(["write_file", "edit_file"]);
  for (const event of events) {
    if (event.type !== "tool_started" || !succeeded.has(event.id)) continue;
    const tool = tools.find(({ name }) => name === event.name);
    // An edit of a file that a command made cannot be repeated. The model is told to look.
    await tool?.run(tool.schema.parse(event.input), { id: event.id, signal }).catch(() => {});
  }
}
