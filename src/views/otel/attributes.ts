import type { Attributes } from "@opentelemetry/api";
import { clip } from "../../platform/text.ts";
import type { EventOf, ReplyBlock, Usage } from "../../trace/events.ts";
import { textOf } from "../calls.ts";

const MAX_TEXT_BYTES = 16_000;

/** Whatever goes to a model between two of its replies. */
export type Input = EventOf<"message" | "compacted" | "tool_result">;

export function chatAttributes(reply: EventOf<"reply">, requested: string): Attributes {
  return {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "anthropic",
    "gen_ai.request.model": requested,
    "gen_ai.response.model": reply.model,
    "gen_ai.response.finish_reasons": [reply.stop_reason],
    ...usageAttributes(reply.usage),
    "lha.step": reply.step,
    "lha.cost_usd": reply.cost_usd ?? undefined,
    "lha.discarded": reply.discarded,
  };
}

/** The conventions count cached tokens as input; the Messages API does not. */
function usageAttributes(usage: Usage): Attributes {
  return {
    "gen_ai.usage.input_tokens": usage.input + usage.cache_read + usage.cache_write,
    "gen_ai.usage.output_tokens": usage.output,
    "gen_ai.usage.cache_read.input_tokens": usage.cache_read,
    "gen_ai.usage.cache_creation.input_tokens": usage.cache_write,
  };
}

/** Only what is new since the last reply: whole histories would grow with the square of the steps. */
export function chatContent(inputs: readonly Input[], reply: EventOf<"reply">): Attributes {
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
export function contentJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) => (typeof item === "string" ? shortened(item) : item));
}

export function shortened(text: string): string {
  return clip(text, MAX_TEXT_BYTES);
}
