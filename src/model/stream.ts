import type Anthropic from "@anthropic-ai/sdk";
import { parseStrictJson } from "../platform/json.ts";
import type { ReplyBlock } from "../trace/events.ts";
import type { BilledUsage } from "./prices.ts";

export interface ModelReply {
  content: ReplyBlock[];
  stop_reason: string;
  refusal?: string;
  usage: BilledUsage;
}

/** Only for a reply that the server did not count. */
const BYTES_PER_TOKEN = 4;

/** Builds a reply from its stream's events. Loosely compatible servers leave fields and events out. */
export class ReplyBuilder {
  /** The server has begun to answer, so the request is paid for. */
  started = false;
  ended = false;
  #stopReason: string | undefined;
  #refusal: string | undefined;
  readonly #usage: BilledUsage = { input: 0, output: 0, cache_read: 0, cache_write: 0, cache_write_1h: 0 };
  readonly #blocks = new Map<number, { block: ReplyBlock; json: string }>();

  add(event: Anthropic.RawMessageStreamEvent): void {
    this.started = true;
    if (event.type === "message_start") this.#count(event.message?.usage);
    if (event.type === "content_block_start")
      this.#blocks.set(event.index, { block: { ...event.content_block }, json: "" });
    if (event.type === "content_block_delta") this.#extend(event);
    if (event.type === "message_delta") this.#conclude(event.delta, event.usage);
    if (event.type === "message_stop") this.ended = true;
  }

  /** For a server that ignores `stream` and sends the message in one piece. */
  addWhole(message: Anthropic.Message): void {
    for (const [index, block] of message.content.entries()) {
      const json = block.type === "tool_use" ? JSON.stringify(block.input ?? {}) : "";
      this.#blocks.set(index, { block: { ...block }, json });
    }
    this.#conclude(message, message.usage);
    this.started = true;
    this.ended = true;
  }

  /** Whether the reply came to its end. One that the server itself timed out did not. */
  get whole(): boolean {
    return this.ended && this.#stopReason !== "server_timeout";
  }

  /** `requestBytes` stands in for the input of a server that counts none: no reply is free. */
  build(requestBytes: () => number): ModelReply {
    const parts = [...this.#blocks.values()];
    const usage = { ...this.#usage };
    if (usage.input + usage.cache_read + usage.cache_write === 0)
      usage.input = Math.ceil(requestBytes() / BYTES_PER_TOKEN);
    if (!this.ended || usage.output === 0) {
      const bytes = parts.reduce(
        (sum, { block, json }) => sum + `${block.text ?? block.thinking ?? ""}${json}`.length,
        0,
      );
      usage.output = Math.max(usage.output, Math.ceil(bytes / BYTES_PER_TOKEN));
    }
    const content = parts.map(({ block, json }) => (block.type === "tool_use" ? withInput(block, json) : block));
    const stop_reason = this.whole ? (this.#stopReason ?? "end_turn") : "broken";
    return { content: wellFormed(content), stop_reason, refusal: this.#refusal, usage };
  }

  #extend({ index, delta }: Anthropic.RawContentBlockDeltaEvent): void {
    const part = this.#blocks.get(index) ?? {
      block: { type: delta.type === "text_delta" ? "text" : "thinking" },
      json: "",
    };
    this.#blocks.set(index, part);
    const block: ReplyBlock = part.block;
    if (delta.type === "text_delta") block.text = `${block.text ?? ""}${delta.text}`;
    if (delta.type === "thinking_delta") block.thinking = `${block.thinking ?? ""}${delta.thinking}`;
    if (delta.type === "signature_delta") block.signature = delta.signature;
    if (delta.type === "input_json_delta") part.json += delta.partial_json;
  }

  #conclude(
    end: Partial<Anthropic.RawMessageDeltaEvent.Delta> | undefined,
    usage: Partial<Anthropic.MessageDeltaUsage>,
  ): void {
    this.#stopReason = end?.stop_reason ?? this.#stopReason;
    const details = end?.stop_details;
    if (details?.type === "refusal") this.#refusal = [details.category, details.explanation].filter(Boolean).join(": ");
    this.#count(usage);
  }

  /** Counts are cumulative, and a later event may leave out what an earlier one gave. */
  #count(
    usage: (Partial<Anthropic.MessageDeltaUsage> & Partial<Pick<Anthropic.Usage, "cache_creation">>) | undefined,
  ): void {
    const counts = {
      input: usage?.input_tokens,
      output: usage?.output_tokens,
      cache_read: usage?.cache_read_input_tokens,
      cache_write: usage?.cache_creation_input_tokens,
      cache_write_1h: usage?.cache_creation?.ephemeral_1h_input_tokens,
    };
    for (const [name, count] of Object.entries(counts)) {
      if (typeof count === "number" && count > 0) this.#usage[name as keyof BilledUsage] = count;
    }
  }
}

/** The message in a body that is no stream, if it holds one. */
export function wholeMessage(body: string): Anthropic.Message | undefined {
  const message = parseStrictJson(body) as Anthropic.Message | null | undefined;
  return message && Array.isArray(message.content) ? message : undefined;
}

/** Input that is not JSON stays the text that it is, which marks the reply as unusable. */
function withInput(block: ReplyBlock, json: string): ReplyBlock {
  const input = json.trim() === "" ? (block.input ?? {}) : parseStrictJson(json);
  return { ...block, input: input === undefined ? json : input };
}

function wellFormed<T>(value: T): T {
  if (typeof value === "string") return value.toWellFormed() as T;
  if (Array.isArray(value)) return value.map(wellFormed) as T;
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key.toWellFormed(), wellFormed(item)])) as T;
}
