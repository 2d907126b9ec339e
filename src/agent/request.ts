import type Anthropic from "@anthropic-ai/sdk";
import type { Extra } from "../model/faults.ts";
import type { Request } from "../model/model.ts";
import { codeOf } from "../platform/errors.ts";
import type { Trace } from "../trace/trace.ts";
import type { Conversation } from "./conversation.ts";
import type { HistoryTurn, Prompt, UserBlock } from "./history.ts";

type Message = { role: HistoryTurn["role"]; content: Anthropic.ContentBlockParam[] };

/** Output tokens of a first try. They double after a reply that ran out, up to what such a model can give. */
const MAX_TOKENS = { long: 32_000, short: 8192 };

/** A turn never changes once it is in the history, so its images are read and encoded once. */
const encoded = new WeakMap<HistoryTurn, Message>();

export function buildRequest<Value>(conversation: Conversation<Value>, { system, tools, messages }: Prompt): Request {
  const { agent, context, progress } = conversation;
  const takes = (extra: Extra): boolean => context.model.takes(agent.model, extra);
  const maxTokens = takes("long_replies")
    ? MAX_TOKENS.long * 2 ** Math.min(progress.cutOff, 2)
    : Math.min(MAX_TOKENS.short, Math.floor(conversation.window / 4)) * 2 ** Math.min(progress.cutOff, 1);
  const request: Request = {
    model: agent.model,
    max_tokens: maxTokens,
    stream: true,
    output_config: agent.effort && takes("effort") ? { effort: agent.effort } : undefined,
    system: system || undefined,
    tools: tools.length > 0 ? (tools as Anthropic.Tool[]) : undefined,
    messages: messages.map((turn) => encode(turn, context.trace)),
  };
  if (!takes("caching")) return request;
  return {
    ...request,
    system: system ? [{ type: "text", text: system, cache_control: { type: "ephemeral", ttl: "1h" } }] : undefined,
    // A main agent waits for gates and subagents, which can outlast five minutes. Those under it wait for neither.
    messages: withBreakpoints(request.messages as Message[], agent.parent ? "5m" : "1h"),
  };
}

/** Marks the end of this request, and of the one before: the cache looks back only twenty blocks for an entry. */
function withBreakpoints(messages: Message[], ttl: "5m" | "1h"): Message[] {
  const last = messages.findLastIndex(({ role }) => role === "user");
  const before = messages.findLastIndex(({ role }, index) => role === "user" && index < last);
  return messages.map((message, index) => {
    if (index !== last && index !== before) return message;
    const end = { ...message.content.at(-1), cache_control: { type: "ephemeral", ttl } };
    return { ...message, content: message.content.with(-1, end as Anthropic.ContentBlockParam) };
  });
}

function encode(turn: HistoryTurn, trace: Trace): Message {
  const known = encoded.get(turn);
  if (known) return known;
  const content = turn.role === "user" ? turn.content.map((block) => encodeBlock(block, trace)) : turn.content;
  const message = { role: turn.role, content } as Message;
  encoded.set(turn, message);
  return message;
}

function encodeBlock(block: UserBlock, trace: Trace): object {
  if (block.type === "text") return block;
  if (block.type === "tool_result") return { ...block, content: block.content.map((part) => encodeBlock(part, trace)) };
  try {
    const media_type = block.file.endsWith(".jpg") ? "image/jpeg" : "image/png";
    return {
      type: "image",
      source: { type: "base64", media_type, data: trace.readImage(block.file).toString("base64") },
    };
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    return { type: "text", text: "[An image was left out: its file is gone.]" };
  }
}
