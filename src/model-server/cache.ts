import { createHash } from "node:crypto";
import { blocksOf, unmarked, type WireBlock, type WireRequest, type WireUsage } from "./wire.ts";

const BYTES_PER_TOKEN = 4;
const IMAGE_TOKENS = 1400;
const SHORTEST_TOKENS = 512;
const LOOK_BACK = 20;
const TTL_MS = { short: 5 * 60_000, long: 60 * 60_000 };

/** The prompt up to and including one block. */
interface Prefix {
  key: string;
  tokens: number;
  /** Where the block stands for the look-back. A run of calls, or of results, counts once. */
  position: number;
  /** Set if the block is a breakpoint. */
  ttlMs?: number;
}

/** Estimates a request's usage from its size, as the API's prompt cache would split it. */
export class PromptCache {
  readonly #entries = new Map<string, { expires: number; ttlMs: number }>();
  readonly #now: () => number;

  constructor(now: () => number = Date.now) {
    this.#now = now;
  }

  /** Reads and writes the cache, as a request does when it starts. */
  use(request: WireRequest): Omit<WireUsage, "output_tokens"> {
    const now = this.#now();
    for (const [key, { expires }] of this.#entries) if (expires <= now) this.#entries.delete(key);
    const prefixes = prefixesOf(request);
    const marks = prefixes.filter(({ ttlMs, tokens }) => ttlMs && tokens >= SHORTEST_TOKENS);
    const reaches = (mark: Prefix, { position, tokens }: Prefix): boolean =>
      tokens <= mark.tokens && mark.position - position < LOOK_BACK;
    const hit = prefixes.findLast(
      (prefix) => this.#entries.has(prefix.key) && marks.some((mark) => reaches(mark, prefix)),
    );

    for (const { key, ttlMs: asked = 0 } of hit ? [hit, ...marks] : marks) {
      const ttlMs = this.#entries.get(key)?.ttlMs ?? asked;
      this.#entries.set(key, { expires: now + ttlMs, ttlMs });
    }
    const read = hit?.tokens ?? 0;
    const long = Math.max(read, marks.findLast(({ ttlMs }) => ttlMs === TTL_MS.long)?.tokens ?? 0);
    const written = Math.max(long, marks.at(-1)?.tokens ?? 0);
    return {
      input_tokens: (prefixes.at(-1)?.tokens ?? 0) - written,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: written - read,
      cache_creation: { ephemeral_5m_input_tokens: written - long, ephemeral_1h_input_tokens: long - read },
    };
  }
}

export function tokensIn(blocks: readonly WireBlock[]): number {
  return blocks.reduce((sum, block) => {
    if (block.type === "image") return sum + IMAGE_TOKENS;
    if (block.type === "tool_result") return sum + 10 + tokensIn(blocksOf(block.content));
    return sum + 1 + Math.floor(Buffer.byteLength(block.text ?? block.thinking ?? unmarked(block)) / BYTES_PER_TOKEN);
  }, 0);
}

/** Every block of a request, in the order of the prompt. */
export function promptBlocks({ tools = [], system, messages }: WireRequest): WireBlock[] {
  const definitions = tools.map((tool) => ({ type: "tool", ...tool }));
  return [...definitions, ...blocksOf(system), ...messages.flatMap(({ content }) => blocksOf(content))];
}

function prefixesOf(request: WireRequest): Prefix[] {
  const hash = createHash("sha1").update(request.model);
  let tokens = 0;
  let position = 0;
  return promptBlocks(request).map((block, index, blocks) => {
    tokens += tokensIn([block]);
    if (!block.type.startsWith("tool_") || blocks[index - 1]?.type !== block.type) position++;
    const ttlMs = block.cache_control ? TTL_MS[block.cache_control.ttl === "1h" ? "long" : "short"] : undefined;
    return { key: hash.update(unmarked(block)).copy().digest("base64"), tokens, position, ttlMs };
  });
}

/** For each block of the prompt, a hash of everything up to and including it. */
export function prefixKeys(request: WireRequest): string[] {
  const hash = createHash("sha256");
  return promptBlocks(request).map((block) => hash.update(unmarked(block)).copy().digest("hex").slice(0, 16));
}
