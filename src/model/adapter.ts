import type Anthropic from "@anthropic-ai/sdk";
import type { Env } from "../platform/settings.ts";
import type { Effort, WebConfig } from "../project/config.ts";
import type { ReplyBlock, ToolDefinition } from "../trace/events.ts";
import type { ReplyBuilder } from "./stream.ts";

/** lha keeps every history in the form of the Messages API. Another API's adapter translates it. */
export interface Message {
  role: "user" | "assistant";
  content: Anthropic.ContentBlockParam[];
}

/** The model's own turn holds its reply as the trace has it, with whatever the adapter put there to send back. */
export function replyIn({ content }: Message): ReplyBlock[] {
  return content.map((block) => ({ ...block }));
}

/** What a request can do without, and a model or a loosely compatible server may refuse. */
export type Extra =
  | "caching"
  | "effort"
  | "long_replies"
  | "thinking"
  | "summaries"
  | "eager_input"
  | "stream_usage"
  /** The older name of `max_completion_tokens`. */
  | "max_tokens";

export interface Request {
  model: string;
  system: string;
  tools: ToolDefinition[];
  messages: Message[];
  maxTokens: number;
  effort?: Effort;
  web?: WebConfig;
  /** How long the cache must outlast a pause before the next request. */
  cacheFor: "5m" | "1h";
  extras: ReadonlySet<Extra>;
}

/** What a service says of one of its models. */
export interface Traits {
  window?: number;
  maxTokens?: number;
  lacks: Extra[];
}

/** One provider's API. */
export interface Adapter {
  /** Streams one reply into `builder`. A failure is thrown as the vendor's SDK throws it. */
  receive(request: Request, signal: AbortSignal, builder: ReplyBuilder): Promise<void>;
  traitsOf?(model: string, signal: AbortSignal): Promise<Traits>;
}

/** All that an adapter may use. An SDK's client must take nothing from the process's environment. */
export interface Connection {
  address: string;
  variables: Env;
  fetch: typeof fetch;
  /** How long the server may say nothing. */
  silenceMs: number;
}

/** The address answered, but with something other than a model's reply. */
export class NotTheApi extends Error {}
