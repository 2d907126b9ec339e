import { setTimeout as delay } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import { z } from "zod";
import { clip, plural } from "../platform/text.ts";
import { after } from "../platform/time.ts";
import type { Config } from "../project/config.ts";
import type { TraceEvent } from "../trace/events.ts";
import { parseSaved } from "../trace/read.ts";
import type { Trace } from "../trace/trace.ts";
import { type Agent, type AgentContext, runAgent } from "./agent.ts";

export type SubagentRole = () => Omit<Agent<never>, "id" | "parent" | "brief"> & { writes: boolean };

const KEY = "subagent ";
const CONCLUSION_BYTES = 4000;
/** How long an aborted subagent's tool gets to end before it is left behind. */
const GRACE_MS = 10_000;
/** The reason of an abort that leaves a task open for the resumed session. */
const PAUSED = new Error("the session is pausing");

/** `text` is the conclusion, or why there is none. */
const resultSchema = z.object({ status: z.enum(["done", "failed", "cancelled"]), text: z.string() });
export type SubagentResult = z.infer<typeof resultSchema>;

/** What a subagent was asked to do, as the trace keeps it. */
const taskSchema = z.object({
  id: z.string(),
  parent: z.string(),
  /** The id of the tool call that spawned it. */
  call: z.string(),
  role: z.string(),
  text: z.string(),
  depends_on: z.array(z.string()),
  writes: z.boolean(),
  ending: resultSchema.optional(),
});
type SubagentTask = z.infer<typeof taskSchema>;

interface RunningTask {
  controller: AbortController;
  ending: Promise<SubagentResult>;
}

/** The subagents of one agent: a graph of tasks that run beside it. The trace holds the graph and the conclusions. */
export class Subagents {
  readonly #parent: string;
  readonly #context: AgentContext;
  readonly #limits: Config["limits"];
  readonly #roles: Map<string, SubagentRole>;
  readonly #tasks: Map<string, SubagentTask>;
  readonly #runs = new Map<string, RunningTask>();
  readonly #slots: LimitFunction;
  readonly #writer = pLimit(1);

  constructor(parent: string, context: AgentContext, limits: Config["limits"], roles: Record<string, SubagentRole>) {
    this.#parent = parent;
    this.#context = context;
    this.#limits = limits;
    this.#roles = new Map(Object.entries(roles));
    this.#tasks = readTasks(context.trace, parent);
    this.#slots = pLimit(limits.subagents_at_once);
  }

  get roles(): string[] {
    return [...this.#roles.keys()];
  }

  /** An executor is queued or running. */
  get writing(): boolean {
    return this.#open().some((task) => task.writes);
  }

  /** Starts a task and gives its id. The same `call` gives the same task again. Throws what the model must be told. */
  spawn(call: string, role: string, text: string, dependsOn: string[] = []): string {
    const task = [...this.#tasks.values()].find((task) => task.call === call) ?? this.#add(call, role, text, dependsOn);
    this.#startOpen();
    return task.id;
  }

  /** How these tasks ended; with no ids, all. What pauses the session is thrown. */
  async wait(ids: string[]): Promise<(SubagentResult & { id: string })[]> {
    const tasks = ids.length > 0 ? [...new Set(ids)].map((id) => this.#find(id)) : [...this.#tasks.values()];
    this.#startOpen();
    return Promise.all(tasks.map(async (task) => ({ id: task.id, ...(await this.#start(task)) })));
  }

  async cancel(id: string): Promise<SubagentResult> {
    const ending = await this.#cancel(this.#find(id), "cancelled by the agent that spawned it");
    this.#startOpen();
    return ending;
  }

  /** Ends them all. If their parent has not finished, the session is pausing, and they go on when it is resumed. */
  async close(): Promise<void> {
    const finished = lastWork(this.#context.trace, this.#parent)?.type === "agent_finished";
    if (!finished) for (const { controller } of this.#runs.values()) controller.abort(PAUSED);
    const cancelled = finished ? this.#open().map((task) => this.#cancel(task, "the session's work was over")) : [];
    await Promise.allSettled([...cancelled, ...[...this.#runs.values()].map(({ ending }) => ending)]);
  }

  #add(call: string, role: string, text: string, dependsOn: string[]): SubagentTask {
    const make = this.#roles.get(role);
    if (!make) throw new Error(`there is no role "${role}". Choose from: ${this.roles.join(", ")}.`);
    if (this.#tasks.size >= this.#limits.subagents) {
      throw new Error(`a session may have at most ${plural(this.#limits.subagents, "subagent")}. Do this yourself.`);
    }
    // A task can depend only on earlier ones, so the graph has no cycle.
    const depends_on = [...new Set(dependsOn)].map((id) => this.#find(id).id);
    const id = `sub-${this.#tasks.size + 1}`;
    const task = { id, parent: this.#parent, call, role, text, depends_on, writes: make().writes };
    saveTask(this.#context.trace, task);
    this.#tasks.set(id, task);
    return task;
  }

  #find(id: string): SubagentTask {
    const task = this.#tasks.get(id);
    if (task) return task;
    throw new Error(`there is no subagent "${id}". Yours: ${[...this.#tasks.keys()].join(", ") || "none yet"}.`);
  }

  #open(): SubagentTask[] {
    return [...this.#tasks.values()].filter((task) => !task.ending);
  }

  /** After a resume, unfinished tasks go on once their parent turns to them. */
  #startOpen(): void {
    // A run that pauses the session is started again by the next wait, which then throws the cause.
    for (const task of this.#open()) this.#start(task).catch(() => {});
  }

  #start(task: SubagentTask): Promise<SubagentResult> {
    if (task.ending) return Promise.resolve(task.ending);
    const known = this.#runs.get(task.id);
    if (known) return known.ending;
    const controller = new AbortController();
    const ending = this.#run(task, controller)
      .catch((error: unknown) => {
        if (!controller.signal.aborted || controller.signal.reason === PAUSED) throw error;
        return controller.signal.reason as SubagentResult;
      })
      .then((ending) => this.#end(task, ending))
      .finally(() => this.#runs.delete(task.id));
    this.#runs.set(task.id, { controller, ending });
    return ending;
  }

  async #cancel(task: SubagentTask, text: string): Promise<SubagentResult> {
    const ending: SubagentResult = { status: "cancelled", text };
    const run = this.#runs.get(task.id);
    run?.controller.abort(ending);
    return task.ending ?? run?.ending ?? this.#end(task, ending);
  }

  /** Waits for the task's dependencies and for its turn, then works. An abort ends any of the three. */
  async #run(task: SubagentTask, controller: AbortController): Promise<SubagentResult> {
    const { signal } = controller;
    const aborted = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
    const dependencies = task.depends_on.map(async (id) => {
      const { status, text } = await this.#start(this.#find(id));
      if (status !== "done") controller.abort({ status: "cancelled", text: `it depends on ${id} (${status})` });
      return `\n\n# Conclusion of ${id}, which your task builds on\n${text}`;
    });
    const conclusions = await Promise.race([aborted, Promise.all(dependencies)]);

    // A task in the queue ends at once. One at work keeps its place until its tool has stopped writing.
    let working: Promise<SubagentResult> | undefined;
    const work = (): Promise<SubagentResult> => {
      signal.throwIfAborted();
      working = this.#work(task, task.text + conclusions.join(""), controller);
      return Promise.race([
        working,
        aborted.catch(() => delay(GRACE_MS, undefined, { ref: false })).then(() => aborted),
      ]);
    };
    const turn = task.writes ? this.#writer(() => this.#slots(work)) : this.#slots(work);
    return Promise.race([turn, aborted.catch(() => (working ? turn : aborted))]);
  }

  async #work(task: SubagentTask, brief: string, controller: AbortController): Promise<SubagentResult> {
    const make = this.#roles.get(task.role);
    if (!make) return { status: "failed", text: `the role "${task.role}" no longer exists` };
    const { trace, stop } = this.#context;
    const minutes = this.#limits.subagent_minutes;
    const late: SubagentResult = { status: "failed", text: `it reached its limit of ${plural(minutes, "minute")}` };
    const timer = after(minutes * 60_000 - timeSpentMs(trace, task.id), () => controller.abort(late));
    const agent = {
      ...make(),
      id: task.id,
      parent: this.#parent,
      brief: async () => [{ type: "text" as const, text: brief }],
    };
    const now = AbortSignal.any([stop.now, controller.signal]);
    try {
      const outcome = await runAgent(agent, { ...this.#context, stop: { ...stop, now } });
      if (outcome.kind === "failed") return { status: "failed", text: outcome.reason };
      return { status: "done", text: outcome.kind === "said" ? clip(outcome.text, CONCLUSION_BYTES) : "" };
    } finally {
      clearTimeout(timer);
    }
  }

  #end(task: SubagentTask, ending: SubagentResult): SubagentResult {
    const { trace } = this.#context;
    task.ending = ending;
    saveTask(trace, task);
    const last = lastWork(trace, task.id);
    if (last && last.type !== "agent_finished") {
      trace.emit({ type: "agent_finished", agent: task.id, outcome: ending.status, reason: ending.text });
    }
    return ending;
  }
}

function readTasks(trace: Trace, parent: string): Map<string, SubagentTask> {
  const saved = trace.events.flatMap((event) =>
    event.type === "checkpoint" && event.key.startsWith(KEY)
      ? [parseSaved(trace.session, { key: event.key, schema: taskSchema }, event.value)]
      : [],
  );
  return new Map(saved.filter((task) => task.parent === parent).map((task) => [task.id, task]));
}

function saveTask(trace: Trace, task: SubagentTask): void {
  trace.save({ key: KEY + task.id, schema: taskSchema }, task);
}

/** An agent's last event, apart from a question that it was asked afterwards. */
function lastWork(trace: Trace, agent: string): TraceEvent | undefined {
  return trace.events.findLast(
    (event) =>
      "agent" in event && event.agent === agent && event.type !== "retry" && !("aside" in event && event.aside),
  );
}

/** The time that an agent's replies and tools have taken so far. */
function timeSpentMs(trace: Trace, agent: string): number {
  return trace.events.reduce(
    (sum, event) => sum + ("agent" in event && event.agent === agent && "ms" in event ? event.ms : 0),
    0,
  );
}
