/** Tokens of one reply, or of many added up. */
export interface Usage {
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
}

/** What some replies cost. */
export interface Spend {
  cost_usd: number;
  /** Tokens of models with no known price, which `cost_usd` leaves out. */
  unpriced_tokens: number;
  usage: Usage;
  steps: number;
}

/** What goes to a model. An image is kept beside the trace, and `file` is its name there. */
export type Part = { type: "text"; text: string } | { type: "image"; file: string };

/** A block of a reply, as the Messages API sends it. Another provider's adapter adds what it must send back. */
export interface ReplyBlock {
  type: string;
  [field: string]: unknown;
}

export interface ToolDefinition {
  name: string;
  description: string;
  input_schema: Record<string, unknown>;
  /**
   * Without it a long input is held back until it is whole, and the silence looks like a dead connection. It is kept with
   * the conversation, whose thinking is signed together with its tools.
   */
  eager_input_streaming?: boolean;
}

export type SessionKind = "init" | "add" | "feature" | "repair" | "startup" | "specialist";

/** What happens in a session, as plain data. The trace, the terminal and `--json` all get the same events. */
export type EventBody = SessionEvent | AgentEvent | GateEvent | NoticeEvent;

export type TraceEvent = EventBody & {
  session: string;
  /** Milliseconds since 1970. */
  t: number;
};

export type EventOf<Type extends EventBody["type"]> = Extract<TraceEvent, { type: Type }>;

export type Emit = (event: EventBody) => void;

/** How a part that knows of no session tells a person what it is doing. */
export type Notify = (event: NoticeEvent) => void;

type SessionEvent =
  | { type: "session_started"; kind: SessionKind; title: string; feature?: string; role?: string; base?: string }
  /** `spend` is what the session had cost before. */
  | { type: "session_resumed"; title: string; feature?: string; role?: string; spend?: Spend }
  /** The session stopped in good order, to be resumed. */
  | { type: "session_paused"; reason: string }
  | { type: "session_finished"; outcome: string; message: string; cost_usd: number; commit?: string }
  /** What a resumed session must know beyond its conversations. The last value of a key counts. */
  | { type: "checkpoint"; key: string; value: unknown };

/** `agent` names one conversation of the session: the main one, a reviewer's or a subagent's. */
type AgentEvent = { agent: string } & (
  | {
      type: "agent_started";
      role: string;
      parent?: string;
      provider?: string;
      model: string;
      system: string;
      tools: ToolDefinition[];
    }
  /** Words of the harness to the model: the brief, a warning, a nudge. */
  | {
      type: "message";
      content: Part[];
      /** Set on the loop's own messages. Any other message reopens a finished conversation. */
      kind?: "brief" | "nudge" | "repeating" | "wrap_up";
      /** Names a question, such as the request for a summary, that stays out of the history, as does its answer. */
      aside?: string;
    }
  | {
      type: "reply";
      /** Counts the session's replies from 1, over all its agents. */
      step: number;
      /** Left out, it is `anthropic`. */
      provider?: string;
      model: string;
      content: ReplyBlock[];
      /** The API's, or "broken" for a stream that ended early. */
      stop_reason: string;
      usage: Usage;
      /** `null` for a model with no known price. */
      cost_usd: number | null;
      ms: number;
      /** Paid for, but left out of the history: cut off, refused or empty. */
      discarded?: boolean;
      /** The API's explanation of a refusal. */
      refusal?: string;
      /** The model that takes over the conversation after this refusal. */
      fallback?: string;
      /** Searches that the provider ran for this reply, and that `cost_usd` includes. */
      web_searches?: number;
      /** The `aside` of the message that this answers. */
      aside?: string;
      /** How many messages were appended while the request was under way, and so were not in it. */
      unseen?: number;
      /** The session's working time so far. */
      clock_ms?: number;
    }
  | { type: "tool_started"; id: string; name: string; input: unknown }
  | {
      type: "tool_result";
      id: string;
      name: string;
      content: Part[];
      is_error: boolean;
      ms: number;
      value?: unknown;
      clock_ms?: number;
    }
  /** The history starts again from `content`. */
  | { type: "compacted"; content: Part[] }
  /** The history goes on without what `drop` names. With thinking goes all else that only its provider can read. */
  | { type: "retry"; reason: string; wait_ms: number; drop?: "thinking" | "images" }
  | { type: "agent_finished"; outcome: "done" | "failed" | "cancelled"; reason?: string }
);

type GateEvent =
  | { type: "gate_started" }
  /** `screenshots` are names of images beside the trace. */
  | { type: "gate_rule"; rule: number; name: string; ok: boolean; detail: string; ms: number; screenshots?: string[] }
  /** With `advice`, the work went back to its coder unreviewed, and was not rejected. */
  | { type: "gate_finished"; ok: boolean; ms: number; strength?: { tried: number; caught: number }; advice?: string[] };

type NoticeEvent =
  | { type: "phase"; name: string }
  | { type: "progress"; label: string; done: number; total?: number }
  | { type: "warning"; message: string };
