// Temporal runs this file again from a history, so it must decide the same way each time: no I/O, and a change that
// alters the order of commands needs `patched()`. test/fleet/replay.test.ts holds it to recorded histories.
import {
  ActivityFailure,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  getExternalWorkflowHandle,
  ParentClosePolicy,
  proxyActivities,
  setHandler,
  startChild,
  uuid4,
  workflowInfo,
} from "@temporalio/workflow";
import { Exit } from "../platform/errors.ts";
import {
  type Activities,
  type Clearance,
  type Cost,
  GO_ON,
  type Halt,
  MESSAGES,
  NO_COST,
  type Progress,
  queueOf,
  type Run,
  type RunState,
  type SessionState,
  type Shard,
  type ShardResult,
  type Step,
  type StepResult,
  type Task,
  totalOf,
} from "./protocol.ts";

const done = defineSignal<[step: string, StepResult]>(MESSAGES.done);
const progress = defineSignal<[Progress]>(MESSAGES.progress);
const pause = defineSignal<[Halt]>(MESSAGES.pause);
const clearance = defineQuery<Clearance, [step: string, session: string]>(MESSAGES.clearance);
const view = defineQuery<{ run: Run; state: RunState }>(MESSAGES.view);

const TALLEST_STACK = 16;
const KEPT_ENDINGS = 200;
/** A worker has 10 s to replay a history. A busy one can miss that again and again at Temporal's suggested 4,000 events. */
const LONGEST_HISTORY = 1000;
/** A worker that is silent for this long is taken for dead. */
const TIMES = { heartbeatTimeout: "15s", startToCloseTimeout: "30 days" } as const;

/**
 * One project's run: its sessions, its merge queue and its budget. Each step is a workflow of its own, which reports
 * back by signal. So this one waits on nothing, and can start a new history at any moment.
 */
export async function project(run: Run, state: RunState = firstState(run)): Promise<RunState> {
  let changed = true;
  const changing =
    <Args extends unknown[]>(change: (state: RunState, ...args: Args) => void) =>
    (...args: Args): void => {
      change(state, ...args);
      changed = true;
    };
  setHandler(done, changing(finishStep));
  setHandler(progress, changing(noteProgress));
  setHandler(pause, changing(pauseRun));
  setHandler(clearance, (step, session) => clearanceOf(state, step, session));
  setHandler(view, () => ({ run, state }));

  const message = `the limit of ${run.maxMinutes} minutes is reached`;
  const timeUp = (): void => changing(pauseRun)({ message, hint: GO_ON, exitCode: Exit.failed });
  if (state.deadline && !state.pausing) setTimeout(timeUp, Math.max(state.deadline - Date.now(), 1));

  for (;;) {
    await condition(() => changed);
    changed = false;
    const { continueAsNewSuggested, historyLength } = workflowInfo();
    if (continueAsNewSuggested || historyLength > LONGEST_HISTORY) return continueAsNew<typeof project>(run, state);
    await Promise.all(nextSteps(run, state).map(start));
    if (!changed && !state.scheduling && sessionsIn(state, "working", "landing").length === 0) return state;
  }
}

/** Temporal gives the task to another worker if one dies or falls silent. */
export async function step(own: Step): Promise<void> {
  const taskQueue = queueOf(own.run.version, own.task.kind === "work" ? "sessions" : "control");
  const retry = { maximumAttempts: 20, maximumInterval: "1 minute" } as const;
  const result = await proxyActivities<Activities>({ ...TIMES, taskQueue, retry })
    .perform(own)
    .catch((error: unknown): StepResult => {
      const cause = error instanceof ActivityFailure ? error.cause?.message : String(error);
      const message = `no worker could finish a step: ${cause}`;
      return { sessions: {}, halt: { message, hint: GO_ON, exitCode: Exit.serviceUnavailable } };
    });
  await getExternalWorkflowHandle(own.project).signal(done, own.id, result);
}

/** A shard that comes to nothing is no loss: whoever asked replays whatever has not been seen to pass. */
export async function replay(shards: Shard[]): Promise<ShardResult[]> {
  const results = shards.map((shard) => {
    const taskQueue = queueOf(shard.run.version, "shards");
    const once = { scheduleToStartTimeout: "10s", retry: { maximumAttempts: 1 } } as const;
    return proxyActivities<Activities>({ ...TIMES, ...once, taskQueue }).replayShard(shard);
  });
  return (await Promise.allSettled(results)).flatMap((result) => (result.status === "fulfilled" ? result.value : []));
}

function firstState({ maxMinutes }: Run): RunState {
  const deadline = maxMinutes && Date.now() + maxMinutes * 60_000;
  return { sessions: {}, settled: NO_COST, started: 0, ended: [], stale: true, notBefore: 0, deadline };
}

/** Marks the steps as begun in `state`. As on one machine, twice `parallel` sessions may be open, half of them to land. */
function nextSteps(run: Run, state: RunState): Step[] {
  const { workflowId } = workflowInfo();
  const steps: Step[] = [];
  const begin = (task: Task, now: SessionState["state"]): string => {
    const id = `${workflowId}-${task.kind}-${uuid4().slice(0, 8)}`;
    steps.push({ run, task, project: workflowId, id });
    for (const session of "sessions" in task ? task.sessions : [])
      Object.assign(state.sessions[session] ?? {}, { state: now, step: id, worker: undefined });
    return id;
  };
  const free = (): number => run.parallel - sessionsIn(state, "working").length;

  const ready = sessionsIn(state, "ready").slice(0, TALLEST_STACK);
  if (ready.length > 0 && sessionsIn(state, "landing").length === 0)
    begin({ kind: "land", sessions: ready }, "landing");
  // After a halt, one that has spent something still goes to a worker, if only to have that recorded.
  const due = sessionsIn(state, "due").filter((id) => !state.halt || state.sessions[id]?.cost.cost_usd);
  for (const id of due.slice(0, free())) begin({ kind: "work", sessions: [id] }, "working");
  if (state.halt) return steps;

  const known = sessionsIn(state, "due", "working", "ready", "landing");
  const room = Math.min(free(), 2 * run.parallel - known.length, (run.maxSessions ?? Infinity) - state.started);
  if (state.stale && !state.scheduling && room > 0) {
    state.scheduling = { step: begin({ kind: "schedule", known, room }, "due"), known };
    state.stale = false;
  }
  return steps;
}

function start(own: Step): Promise<unknown> {
  return startChild(step, { workflowId: own.id, args: [own], parentClosePolicy: ParentClosePolicy.ABANDON });
}

function finishStep(state: RunState, stepId: string, { sessions, settled, halt }: StepResult): void {
  const { scheduling } = state;
  const own = Object.entries(state.sessions).filter(([, session]) => session.step === stepId);
  // From a run that was terminated.
  if (own.length === 0 && scheduling?.step !== stepId) return;
  state.halt ??= halt;
  for (const [id, { subject, cost }] of own) {
    const next = sessions[id] ?? { state: "ended", cost };
    state.sessions[id] = { subject, state: next.state, cost: larger(cost, next.cost) };
    if (next.state === "ended") state.ended = [...state.ended.slice(1 - KEPT_ENDINGS), id];
    state.stale = true;
  }
  if (scheduling?.step !== stepId) return;
  state.scheduling = undefined;
  if (!settled) return;
  // The scheduler has counted those that had ended when it began, and no others.
  const open = Object.entries(state.sessions).filter(([id]) => scheduling.known.includes(id));
  state.sessions = { ...Object.fromEntries(open), ...sessions };
  state.settled = settled;
  state.started += Object.keys(sessions).length;
  state.stale ||= Object.keys(sessions).length > 0;
}

function noteProgress(state: RunState, { step, session: id, worker, cost, waitMs = 0 }: Progress): void {
  const session = state.sessions[id];
  if (session?.step !== step) return;
  Object.assign(session, { worker, cost: larger(session.cost, cost) });
  if (waitMs > 0) state.notBefore = Math.max(state.notBefore, Date.now() + waitMs);
}

function pauseRun(state: RunState, why: Halt): void {
  state.halt ??= why;
  state.pausing = true;
}

function clearanceOf({ sessions, settled, notBefore, pausing, halt }: RunState, step: string, id: string): Clearance {
  const others = Object.entries(sessions).flatMap(([other, { cost }]) => (other === id ? [] : cost));
  const elsewhere = totalOf([settled, ...others]);
  return { isOwn: sessions[id]?.step === step, elsewhere, notBefore, pause: pausing ? halt : undefined };
}

/** A session's cost is told as its total so far, so one that is told twice, or late, counts once. */
function larger(a: Cost, b: Cost): Cost {
  return {
    cost_usd: Math.max(a.cost_usd, b.cost_usd),
    unpriced_tokens: Math.max(a.unpriced_tokens, b.unpriced_tokens),
  };
}

function sessionsIn({ sessions }: RunState, ...states: SessionState["state"][]): string[] {
  return Object.keys(sessions).filter((id) => states.some((state) => sessions[id]?.state === state));
}
