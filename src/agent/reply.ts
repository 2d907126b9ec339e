import { createHash, randomBytes } from "node:crypto";
import type Anthropic from "@anthropic-ai/sdk";
import type { Extra, Fault } from "../model/faults.ts";
import type { Request } from "../model/model.ts";
import type { ModelReply } from "../model/stream.ts";
import { codeOf, LhaError } from "../platform/errors.ts";
import type { ReplyBlock } from "../trace/events.ts";
import type { Trace } from "../trace/trace.ts";
import type { AgentContext, Conversation } from "./conversation.ts";
import { type HistoryTurn, isCall, isThinking, type Prompt, textOf, type UserBlock } from "./history.ts";
import { pause, throwIfStopped } from "./stop.ts";

type Message = { role: HistoryTurn["role"]; content: Anthropic.ContentBlockParam[] };

const UNUSABLE = ["broken", "refusal", "model_context_window_exceeded", "schema_enforcement_failed"];
/** Whoever asks one can do without an answer, and so does not sit out a whole outage. */
const SIDE_QUESTION_TRIES = 3;
/** Output tokens of a first try. They double after a reply that ran out, up to what such a model can give. */
const MAX_TOKENS = { long: 32_000, short: 8192 };
/** A turn never changes once it is in the history, so its images are read and encoded once. */
const encoded = new WeakMap<HistoryTurn, Message>();

/** Sends the history once, and writes down whatever was paid for. Gives the fault, if there was one. */
export async function requestReply<Value>(
  conversation: Conversation<Value>,
  sideQuestion?: string,
): Promise<Fault | undefined> {
  const { agent, context, history } = conversation;
  const { model, meter, stop } = context;
  conversation.catchUp();
  context.trace.reserveRoom();
  const notes = history.notes.length;
  const started = performance.now();
  const request = buildRequest(conversation, history.prompt({ aside: sideQuestion }));
  const { reply, fault } = await meter.during(stop.now, (signal) => model.send(request, signal));
  conversation.catchUp();
  if (reply) {
    const content = sendable(reply.content, conversation.callIds);
    const { cache_write_1h: _priced, ...usage } = reply.usage;
    conversation.unmasked = content;
    conversation.emit({
      type: "reply",
      step: meter.spend().steps + 1,
      model: agent.model,
      content,
      stop_reason: reply.stop_reason,
      usage,
      cost_usd: model.costOf(agent.model, reply.usage),
      ms: Math.round(performance.now() - started),
      discarded: isUsable(reply, content) ? undefined : true,
      refusal: reply.refusal,
      aside: sideQuestion,
      unseen: history.notes.length - notes || undefined,
      clock_ms: meter.clockMs(),
    });
  }
  if (!fault) Object.assign(conversation, { outage: undefined, forcedCompactions: 0 });
  else stop.now.throwIfAborted();
  if (fault?.kind === "fatal") throw fault.error;
  return fault;
}

/** Asks a question that stays out of the history. Gives `undefined` if a limit or a fault prevents an answer. */
export async function askSideQuestion<Value>(
  conversation: Conversation<Value>,
  question: string,
): Promise<string | undefined> {
  const { stop, meter } = conversation.context;
  const id = createHash("sha256").update(question).digest("hex").slice(0, 8);
  try {
    for (let tries = 1; !conversation.answers.has(id); tries++) {
      await holdOff(conversation.context);
      if (meter.limitReached()) return undefined;
      if (tries === 1) conversation.say(question, { aside: id });
      const fault = await requestReply(conversation, id);
      if (!fault) break;
      if (fault.kind !== "passing" || tries === SIDE_QUESTION_TRIES) return undefined;
      backOff(conversation, fault);
    }
  } catch (error) {
    throwIfStopped(stop);
    if (!(error instanceof LhaError)) throw error;
  }
  return textOf(conversation.answers.get(id) ?? []).trim() || undefined;
}

/** Puts off the next request after a passing fault, or throws if the outage has lasted too long. */
export function backOff<Value>(conversation: Conversation<Value>, fault: Fault): void {
  const { model, meter } = conversation.context;
  // No request will follow, and this one may have been cut off for that very reason.
  if (meter.limitReached()) return;
  conversation.outage = model.backOff(fault, conversation.outage);
  conversation.emit({ type: "retry", reason: fault.reason, wait_ms: conversation.outage.waitMs });
}

/** Comes before each request. A back-off, whichever agent began it, is the service's doing and so off the clock. */
export async function holdOff({ model, meter, stop }: AgentContext): Promise<void> {
  throwIfStopped(stop);
  while (model.holdOffMs() > 0) await meter.offTheClock(() => pause(model.holdOffMs(), stop));
}

function isUsable({ stop_reason }: ModelReply, content: ReplyBlock[]): boolean {
  const calls = content.filter(isCall);
  if (content.length === 0 || UNUSABLE.includes(stop_reason)) return false;
  // A call that was cut off can look whole.
  if (stop_reason === "max_tokens") return calls.length === 0;
  return calls.every(({ input }) => typeof input === "object" && input !== null && !Array.isArray(input));
}

/** The reply without what the API would refuse to take back: blank text, thinking at the end, a bad or reused id. */
function sendable(blocks: ReplyBlock[], usedIds: ReadonlySet<string>): ReplyBlock[] {
  const ids = new Set<string>();
  const content = blocks
    .filter((block) => block.type !== "text" || String(block.text).trim() !== "")
    .map((block) => {
      if (!isCall(block)) return block;
      const good =
        typeof block.id === "string" && /^[\w-]+$/.test(block.id) && !usedIds.has(block.id) && !ids.has(block.id);
      ids.add(block.id);
      return {
        ...block,
        id: good ? block.id : `toolu_${randomBytes(9).toString("hex")}`,
        name: block.name || "unnamed",
      };
    });
  return content.slice(0, content.findLastIndex((block) => !isThinking(block)) + 1);
}

function buildRequest<Value>(conversation: Conversation<Value>, { system, tools, messages }: Prompt): Request {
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
