import { parseStrictJson } from "../platform/json.ts";
import type { ReplyBlock } from "../trace/events.ts";
import type { BilledUsage } from "./prices.ts";

export interface ModelReply {
  content: ReplyBlock[];
  /** In the words of the Messages API, or "broken". */
  stop_reason: string;
  refusal?: string;
  usage: BilledUsage;
}

/** A block that is still arriving. `json` is the input of a call. */
interface OpenBlock {
  block: ReplyBlock;
  json: string;
}

export const NO_USAGE: BilledUsage = {
  input: 0,
  output: 0,
  cache_read: 0,
  cache_write: 0,
  cache_write_1h: 0,
  web_searches: 0,
};
/** Only for a reply that the server did not count. */
const BYTES_PER_TOKEN = 4;

/** Collects a reply as an adapter reads its stream, so that one which breaks off is still counted. */
export class ReplyBuilder {
  /** The server has begun to answer, so the request is paid for. */
  started = false;
  ended = false;
  stopReason: string | undefined;
  refusal: string | undefined;
  readonly #usage = { ...NO_USAGE };
  readonly #blocks = new Map<number | string, OpenBlock>();

  /** The block at `key`, which begins as `first` if there is none. */
  at(key: number | string, first: ReplyBlock): OpenBlock {
    const open = this.#blocks.get(key) ?? { block: { ...first }, json: "" };
    this.#blocks.set(key, open);
    return open;
  }

  /** Adds to the words of a `text` or a `thinking` block. */
  write(key: number | string, type: "text" | "thinking", words: string): void {
    const { block } = this.at(key, { type });
    block[type] = `${block[type] ?? ""}${words}`;
  }

  /** Counts are cumulative, and a later event may leave out what an earlier one gave. */
  count(counts: { [Name in keyof BilledUsage]?: number | null }): void {
    for (const [name, count] of Object.entries(counts)) {
      if (typeof count === "number" && count > 0) this.#usage[name as keyof BilledUsage] = count;
    }
  }

  /** Whether the reply came to its end. One that the server itself timed out did not. */
  get whole(): boolean {
    return this.ended && this.stopReason !== "server_timeout";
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
    usage.web_searches ||= parts.filter(
      ({ block }) => block.type === "server_tool_use" && block.name === "web_search",
    ).length;
    const content = parts.map(({ block, json }) => (block.type.endsWith("tool_use") ? withInput(block, json) : block));
    const implied = content.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn";
    const stop_reason = this.whole ? (this.stopReason ?? implied) : "broken";
    return { content: wellFormed(content), stop_reason, refusal: this.refusal, usage };
  }
}

/** Input that is not JSON stays the text that it is, which marks the reply as unusable. */
function withInput(block: ReplyBlock, json: string): ReplyBlock {
  const input = json.trim() === "" ? (block.input ?? {}) : parseStrictJson(json);
  // Some models encode it twice.
  return { ...block, input: (typeof input === "string" ? parseStrictJson(input) : input) ?? json };
}

function wellFormed<T>(value: T): T {
  if (typeof value === "string") return value.toWellFormed() as T;
  if (Array.isArray(value)) return value.map(wellFormed) as T;
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key.toWellFormed(), wellFormed(item)])) as T;
}
