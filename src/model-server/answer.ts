import { createHash } from "node:crypto";
import { type PromptCache, promptBlocks, tokensIn } from "./cache.ts";
import type { WrittenReply } from "./reply-format.ts";
import { framesOf } from "./sse.ts";
import { unmarked, type WireBlock, type WireRequest } from "./wire.ts";

/** Each role is known by the tool that ends its work. */
const ROLES = { verdict: "reviewer", submit: "coder", finish_setup: "initializer" } as const;

export type RequestRole = (typeof ROLES)[keyof typeof ROLES] | "other";

export function roleOf({ tools = [] }: WireRequest): RequestRole {
  return Object.entries(ROLES).find(([ending]) => tools.some(({ name }) => name === ending))?.[1] ?? "other";
}

/** For each block of the prompt, a hash of everything up to and including it. */
export function prefixKeys(request: WireRequest): string[] {
  const hash = createHash("sha256");
  return promptBlocks(request).map((block) => hash.update(unmarked(block)).copy().digest("hex").slice(0, 16));
}

/** The stream that answers `request` with a written reply. `number` makes the ids of its calls. */
export function streamOf(reply: WrittenReply, number: number, request: WireRequest, cache: PromptCache): string {
  const content: WireBlock[] = [
    ...(reply.text ? [{ type: "text", text: reply.text }] : []),
    ...reply.calls.map((call, index) => ({ type: "tool_use", id: `toolu_${number}_${index + 1}`, ...call })),
  ];
  const usage = { ...cache.use(request), output_tokens: tokensIn(content) };
  return framesOf({ model: request.model, content, usage }).join("");
}
