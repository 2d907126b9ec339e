import type { Model, Models } from "../model/model.ts";
import type { Outage } from "../model/service.ts";
import type { McpServers } from "../project/agents.ts";
import type { EventOf, Part, ReplyBlock } from "../trace/events.ts";
import type { Trace } from "../trace/trace.ts";
import { History } from "./history.ts";
import type { Host } from "./host.ts";
import { IMAGES_PER_RESULT, imageProblem, MAX_IMAGES } from "./images.ts";
import type { Meter } from "./meter.ts";
import type { Player } from "./outside/choice.ts";
import { type AgentOutcome, Progress } from "./progress.ts";
import { Size } from "./size.ts";
import type { Stop } from "./stop.ts";
import { definitionOf, type Tool } from "./tool.ts";

export interface AgentContext {
  trace: Trace;
  models: Models;
  meter: Meter;
  stop: Stop;
  contextTokens: number;
  /** May hold a request back, or throw what forbids it. */
  beforeRequest?(agent: string): Promise<void>;
  host?: Host;
}

export interface Agent<Value> extends Player {
  id: string;
  role: string;
  parent?: string;
  system: string;
  tools: Tool<Value>[];
  /** The MCP servers whose tools it gets too. */
  servers?: McpServers;
  /** Called only for a new conversation. */
  brief(): Promise<Part[]>;
  /** What must survive a compaction: the task, the plan, the check. */
  pinned?(): string;
  /** How to end the work, such as "Call submit, or give_up". Without it, a reply with no tool call ends the work. */
  finishWith?: string;
}

type AgentEventType =
  "agent_started" | "message" | "reply" | "tool_started" | "tool_result" | "compacted" | "retry" | "agent_finished";
type Emitted = { [Type in AgentEventType]: Omit<EventOf<Type>, "agent" | "session" | "t"> }[AgentEventType];

const BRIEF_IMAGES = MAX_IMAGES - 2 * IMAGES_PER_RESULT;

/** One agent's side of the trace. All that it knows comes from events, so a live run and a resumed one are the same. */
export class Conversation<Value> {
  readonly agent: Agent<Value>;
  readonly context: AgentContext;
  readonly history = new History();
  readonly progress = new Progress<Value>();
  readonly size = new Size();
  brief: Part[] | undefined;
  /** The replies and results since the history last started, and the compaction that started it. */
  steps: EventOf<"reply" | "tool_result">[] = [];
  compaction: EventOf<"compacted"> | undefined;
  /** The text that each side question got since the last step. */
  readonly answers = new Map<string, ReplyBlock[]>();
  /** The last reply as it came, for its tools: the trace's copy has secrets masked. */
  unmasked: ReplyBlock[] = [];
  /** The run of failed requests that this agent is in. */
  outage: Outage | undefined;
  /** Compactions in a row that the service forced, with no reply between. */
  forcedCompactions = 0;
  /** The refusal after which another model has taken over. */
  refused: EventOf<"reply"> | undefined;
  readonly callIds = new Set<string>();
  #read = 0;

  constructor(agent: Agent<Value>, context: AgentContext) {
    this.agent = agent;
    this.context = context;
    this.catchUp();
  }

  /** The model that the next request goes to. */
  get model(): Model {
    const { agent, context } = this;
    return context.models.get(this.onFallback && agent.fallback ? { ...agent, model: agent.fallback } : agent);
  }

  /** A resumed session may have been given another model, which has refused nothing. */
  get onFallback(): boolean {
    return this.refused?.model === this.agent.model;
  }

  /** The context size to stay under: the config's, or the model's own once the service has named a smaller one. */
  get window(): number {
    return Math.min(this.context.contextTokens, this.agent.outside ? Infinity : this.model.window);
  }

  async begin(): Promise<void> {
    const { role, parent, provider, model, system, tools } = this.agent;
    const parts = await this.agent.brief();
    if (!this.history.start) {
      const definitions = tools.map((tool) => ({ ...definitionOf(tool), eager_input_streaming: true }));
      this.emit({
        type: "agent_started",
        role,
        parent,
        provider,
        model,
        system: system.toWellFormed(),
        tools: definitions,
      });
    }
    let room = BRIEF_IMAGES;
    const content = parts.map((part): Part => {
      if (part.type === "text") return part;
      const problem = room-- > 0 ? imageProblem(this.context.trace.readImage(part.file)) : "there are too many";
      return problem ? { type: "text", text: `[An image was left out: ${problem}.]` } : part;
    });
    this.emit({ type: "message", kind: "brief", content });
  }

  emit(event: Emitted): void {
    this.context.trace.emit({ ...event, agent: this.agent.id });
    this.catchUp();
  }

  finish(ending: AgentOutcome<Value>): void {
    if (ending.kind === "failed") this.emit({ type: "agent_finished", outcome: "failed", reason: ending.reason });
    else this.emit({ type: "agent_finished", outcome: "done" });
  }

  say(text: string, label: Pick<EventOf<"message">, "kind" | "aside">): void {
    this.emit({ type: "message", content: [{ type: "text", text: text.toWellFormed() }], ...label });
  }

  /** Takes in the events that have been appended since the last look. */
  catchUp(): void {
    const { events } = this.context.trace;
    for (const event of events.slice(this.#read)) {
      if (!("agent" in event) || event.agent !== this.agent.id) continue;
      if (event.type === "reply" && event.fallback) {
        this.refused = event;
        continue;
      }
      for (const view of [this.history, this.progress, this.size]) view.add(event);
      if (event.type === "message" && event.kind === "brief") this.brief = event.content;
      if (event.type === "reply" && event.aside && event.stop_reason !== "broken") {
        this.answers.set(event.aside, event.stop_reason === "refusal" ? [] : event.content);
      }
      if (event.type === "tool_result") this.callIds.add(event.id);
      if (event.type === "tool_result" || (event.type === "reply" && !event.aside && !event.discarded)) {
        this.steps.push(event);
        this.answers.clear();
      }
      if (event.type === "compacted") {
        this.compaction = event;
        this.steps = [];
        this.answers.clear();
      }
    }
    this.#read = events.length;
  }
}
