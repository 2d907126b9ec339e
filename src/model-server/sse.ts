import { type PromptCache, tokensIn } from "./cache.ts";
import type { WrittenReply } from "./reply-format.ts";
import type { WireBlock, WireRequest, WireUsage } from "./wire.ts";

export interface WireReply {
  model: string;
  content: WireBlock[];
  usage: WireUsage;
  /** By default, what the content implies. */
  stop_reason?: string;
  stop_details?: object;
}

export const STREAM_HEADERS = { "content-type": "text/event-stream", "cache-control": "no-cache" };

export function frame(type: string, fields: object = {}): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
}

/** A reply as the events of its stream. */
export function framesOf({ model, content, usage, stop_reason, stop_details }: WireReply): string[] {
  const message = { id: "msg_local", type: "message", role: "assistant", model, content: [], stop_reason: null };
  const reason = stop_reason ?? (content.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn");
  return [
    frame("message_start", { message: { ...message, usage: { ...usage, output_tokens: 1 } } }),
    ...content.flatMap((block, index) => {
      const [content_block, ...deltas] = piecesOf(block);
      return [
        frame("content_block_start", { index, content_block }),
        ...deltas.map((delta) => frame("content_block_delta", { index, delta })),
        frame("content_block_stop", { index }),
      ];
    }),
    frame("message_delta", {
      delta: { stop_reason: reason, stop_sequence: null, stop_details: stop_details ?? null },
      usage: { output_tokens: usage.output_tokens },
    }),
    frame("message_stop"),
  ];
}

/** The block as it starts, then its deltas. */
function piecesOf(block: WireBlock): object[] {
  if (block.type === "text")
    return [
      { ...block, text: "" },
      { type: "text_delta", text: block.text },
    ];
  if (block.type === "tool_use") {
    const json = typeof block.input === "string" ? block.input : JSON.stringify(block.input);
    return [
      { ...block, input: {} },
      { type: "input_json_delta", partial_json: json },
    ];
  }
  if (block.type !== "thinking") return [block];
  return [
    { ...block, thinking: "", signature: "" },
    ...(block.thinking ? [{ type: "thinking_delta", thinking: block.thinking }] : []),
    { type: "signature_delta", signature: block.signature },
  ];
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
