import {
  type Attributes,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { clip } from "../../platform/text.ts";
import type { EventOf, ReplyBlock, TraceEvent } from "../../trace/events.ts";
import { textOf } from "../calls.ts";

/** Where the conventions have a name of their own. */
const PROVIDER_NAMES: Record<string, string> = {
  bedrock: "aws.bedrock",
  vertex: "gcp.vertex_ai",
  foundry: "azure.ai.inference",
};

const MAX_TEXT_BYTES = 16_000;

/** Whatever goes to a model between two of its replies. */
type Input = EventOf<"message" | "compacted" | "tool_result">;

/** The spans of one session, from its start or resume to its end or pause, in the GenAI conventions. */
export class SessionSpans {
  readonly #tracer: Tracer;
  readonly #session: string;
  readonly #withContent: boolean;
  readonly #root: Span;
  /** The spans under way, by what they stand for. */
  readonly #open = new Map<string, Span>();
  readonly #starts = new Map<string, EventOf<"agent_started">>();
  readonly #inputs = new Map<string, Input[]>();

  constructor(tracer: Tracer, first: EventOf<"session_started" | "session_resumed">, withContent: boolean) {
    this.#tracer = tracer;
    this.#session = first.session;
    this.#withContent = withContent;
    const kind = first.type === "session_started" ? first.kind : "resumed";
    this.#root = this.#start(`session ${first.feature ?? kind}`, undefined, first.t, {
      "lha.session.kind": kind,
      "lha.session.title": first.title,
      "lha.feature": first.feature,
    });
  }

  hear(event: TraceEvent): void {
    if ("agent" in event) {
      this.#hearAgent(event);
    } else if (event.type === "gate_started") {
      const submit = [...this.#open].findLast(([key]) => key.startsWith("tool main "))?.[1];
      this.#finish("gate", event.t, "interrupted");
      this.#open.set("gate", this.#start("gate", submit ?? this.#root, event.t, {}));
    } else if (event.type === "gate_rule") {
      const attributes = {
        "lha.gate.rule": event.rule,
        "lha.gate.ok": event.ok,
        "lha.gate.detail": this.#content(event.detail),
      };
      const gate = this.#open.get("gate") ?? this.#root;
      const span = this.#start(`gate rule ${event.name}`, gate, event.t - event.ms, attributes);
      endSpan(span, event.t, event.ok ? undefined : "rejected");
    } else if (event.type === "gate_finished") {
      this.#finish("gate", event.t, event.ok || event.advice ? undefined : "rejected", { "lha.gate.ok": event.ok });
    } else if (event.type === "phase" || event.type === "warning") {
      this.#root.addEvent(event.type, { message: event.type === "phase" ? event.name : event.message }, event.t);
    } else if (event.type === "session_paused") {
      this.#root.setAttribute("lha.outcome", "paused");
      this.end(event.t);
    } else if (event.type === "session_finished") {
      this.#root.setAttributes({
        "lha.outcome": event.outcome,
        "lha.cost_usd": event.cost_usd,
        "lha.commit": event.commit,
      });
      this.end(event.t, event.outcome === "failed" ? "failed" : undefined);
    }
  }

  end(t: number, error?: string): void {
    for (const key of [...this.#open.keys()].reverse()) this.#finish(key, t);
    endSpan(this.#root, t, error);
  }

  #hearAgent(event: Extract<TraceEvent, { agent: string }>): void {
    const { agent, t } = event;
    if (event.type === "agent_started") this.#starts.set(agent, event);
    const span = this.#agentSpan(agent, event.type === "reply" ? t - event.ms : t);
    if (this.#withContent && (event.type === "message" || event.type === "compacted" || event.type === "tool_result")) {
      this.#inputs.set(agent, [...(this.#inputs.get(agent) ?? []), event]);
    }
    if (event.type === "reply") {
      const model = this.#starts.get(agent)?.model ?? event.model;
      const content = this.#withContent ? chatContent(this.#inputs.get(agent) ?? [], event) : {};
      this.#inputs.delete(agent);
      const attributes = { ...chatAttributes(event, model), ...content };
      this.#start(`chat ${model}`, span, t - event.ms, attributes, SpanKind.CLIENT).end(t);
    } else if (event.type === "tool_started") {
      const tool = this.#start(`execute_tool ${event.name}`, span, t, {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": event.name,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": event.id,
        "gen_ai.tool.call.arguments": this.#withContent ? contentJson(event.input) : undefined,
      });
      this.#open.set(`tool ${agent} ${event.id}`, tool);
    } else if (event.type === "tool_result") {
      const result = { "gen_ai.tool.call.result": this.#content(textOf(event.content)) };
      this.#finish(`tool ${agent} ${event.id}`, t, event.is_error ? "tool_error" : undefined, result);
    } else if (event.type === "retry") {
      span.addEvent("retry", { reason: event.reason, wait_ms: event.wait_ms }, t);
    } else if (event.type === "compacted") {
      span.addEvent("compacted", t);
    } else if (event.type === "agent_finished") {
      this.#finish(`agent ${agent}`, t, event.outcome === "failed" ? "failed" : undefined, {
        "lha.outcome": event.outcome,
      });
    }
  }

  /** Opened on first need: an agent goes on with no `agent_started` after a resume, or when it is asked to reflect. */
  #agentSpan(agent: string, t: number): Span {
    const open = this.#open.get(`agent ${agent}`);
    if (open) return open;
    const start = this.#starts.get(agent);
    const gate = agent.startsWith("reviewer") ? this.#open.get("gate") : undefined;
    const parent = agent === "main" ? this.#root : (gate ?? this.#open.get(`agent ${start?.parent ?? "main"}`));
    const span = this.#start(`invoke_agent ${start?.role ?? agent}`, parent ?? this.#root, t, {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.provider.name": providerName(start?.provider),
      "gen_ai.agent.id": agent,
      "gen_ai.agent.name": start?.role ?? agent,
      "gen_ai.request.model": start?.model,
      "gen_ai.system_instructions":
        this.#withContent && start ? contentJson([{ type: "text", content: start.system }]) : undefined,
    });
    this.#open.set(`agent ${agent}`, span);
    return span;
  }

  #start(name: string, parent: Span | undefined, startTime: number, own: Attributes, kind = SpanKind.INTERNAL): Span {
    const attributes = { "session.id": this.#session, "gen_ai.conversation.id": this.#session, ...own };
    const context = parent ? trace.setSpan(ROOT_CONTEXT, parent) : ROOT_CONTEXT;
    return this.#tracer.startSpan(name, { kind, startTime, attributes }, context);
  }

  #finish(key: string, t: number, error?: string, attributes: Attributes = {}): void {
    const span = this.#open.get(key);
    this.#open.delete(key);
    if (span) endSpan(span.setAttributes(attributes), t, error);
  }

  #content(text: string): string | undefined {
    return this.#withContent ? shortened(text) : undefined;
  }
}

function endSpan(span: Span, t: number, error?: string): void {
  if (error) span.setAttribute("error.type", error).setStatus({ code: SpanStatusCode.ERROR, message: error });
  span.end(t);
}

function providerName(provider = "anthropic"): string {
  return PROVIDER_NAMES[provider] ?? provider;
}

function chatAttributes(reply: EventOf<"reply">, requested: string): Attributes {
  const { usage } = reply;
  return {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": providerName(reply.provider),
    "gen_ai.request.model": requested,
    "gen_ai.response.model": reply.model,
    "gen_ai.response.finish_reasons": [reply.stop_reason],
    // The conventions count cached tokens as input; the Messages API does not.
    "gen_ai.usage.input_tokens": usage.input + usage.cache_read + usage.cache_write,
    "gen_ai.usage.output_tokens": usage.output,
    "gen_ai.usage.cache_read.input_tokens": usage.cache_read,
    "gen_ai.usage.cache_write.input_tokens": usage.cache_write,
    // Its earlier name, which dashboards still query.
    "gen_ai.usage.cache_creation.input_tokens": usage.cache_write,
    "lha.step": reply.step,
    "lha.cost_usd": reply.cost_usd ?? undefined,
    "lha.discarded": reply.discarded,
  };
}

/** Only what is new since the last reply: whole histories would grow with the square of the steps. */
function chatContent(inputs: readonly Input[], reply: EventOf<"reply">): Attributes {
  const messages = inputs.map((input) => {
    const text = shortened(textOf(input.content));
    return input.type === "tool_result"
      ? { role: "tool", parts: [{ type: "tool_call_response", id: input.id, response: text }] }
      : { role: "user", parts: [{ type: "text", content: text }] };
  });
  const output = { role: "assistant", parts: reply.content.flatMap(partOf), finish_reason: reply.stop_reason };
  return { "gen_ai.input.messages": JSON.stringify(messages), "gen_ai.output.messages": contentJson([output]) };
}

function partOf(block: ReplyBlock): object[] {
  if (block.type === "text") return [{ type: "text", content: block.text }];
  if (block.type === "thinking") return [{ type: "reasoning", content: block.thinking }];
  if (block.type === "tool_use") return [{ type: "tool_call", id: block.id, name: block.name, arguments: block.input }];
  return [];
}

/** Long strings are cut one by one, so that the whole is still JSON. */
function contentJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) => (typeof item === "string" ? shortened(item) : item));
}

function shortened(text: string): string {
  return clip(text, MAX_TEXT_BYTES);
}
