import { createHash, randomBytes } from "node:crypto";
import type { Message } from "../model/adapter.ts";
import type { Fault } from "../model/faults.ts";
import type { ModelReply } from "../model/stream.ts";
import { codeOf, LhaError } from "../platform/errors.ts";
import type { ReplyBlock } from "../trace/events.ts";
import type { Trace } from "../trace/trace.ts";
import type { Conversation } from "./conversation.ts";
import { type HistoryTurn, isCall, isThinking, textOf, type UserBlock } from "./history.ts";
import { pause, throwIfStopped } from "./stop.ts";

const UNUSABLE = ["broken", "refusal", "model_context_window_exceeded", "schema_enforcement_failed"];
/** Whoever asks one can do without an answer, and so does not sit out a whole outage. */
const SIDE_QUESTION_TRIES = 3;
/** A turn never changes once it is in the history, so its images are read and encoded once. */
const encoded = new WeakMap<HistoryTurn, Message>();

/** Sends the history once, and writes down whatever was paid for. Gives the fault, if there was one. */
export async function requestReply<Value>(
  conversation: Conversation<Value>,
  sideQuestion?: string,
): Promise<Fault | undefined> {
  const { agent, context, history, progress, model } = conversation;
  const { meter, stop, trace } = context;
  conversation.catchUp();
  trace.reserveRoom();
  leaveOldProvider(conversation);
  const notes = history.notes.length;
  const started = performance.now();
  const { system, tools, messages } = history.prompt({ aside: sideQuestion });
  const { reply, fault } = await meter.during(stop.now, async (signal) => {
    await model.lookUp();
    return model.send(
      {
        system,
        tools,
        messages: messages.map((turn) => encode(turn, trace)),
        maxTokens: model.replyTokens(conversation.window, progress.cutOff),
        effort: agent.effort,
        web: agent.web,
        // A main agent waits for gates and subagents, which can outlast five minutes. Those under it wait for neither.
        cacheFor: agent.parent ? "5m" : "1h",
      },
      signal,
    );
  });
  conversation.catchUp();
  if (reply) {
    const content = sendable(reply.content, conversation.callIds);
    const { cache_write_1h: _priced, web_searches, ...usage } = reply.usage;
    const handsOver = reply.stop_reason === "refusal" && !sideQuestion && !conversation.onFallback;
    conversation.unmasked = content;
    conversation.emit({
      type: "reply",
      step: meter.spend().steps + 1,
      provider: agent.provider,
      model: model.name,
      content,
      stop_reason: reply.stop_reason,
      usage,
      cost_usd: model.costOf(reply.usage),
      ms: Math.round(performance.now() - started),
      discarded: isUsable(reply, content) ? undefined : true,
      refusal: reply.refusal,
      fallback: handsOver ? agent.fallback : undefined,
      web_searches: web_searches || undefined,
      aside: sideQuestion,
      unseen: history.notes.length - notes || undefined,
      clock_ms: meter.clockMs(),
    });
    if (handsOver && agent.fallback)
      conversation.emit({
        type: "retry",
        reason: `${model.name} refused, so ${agent.fallback} takes over`,
        wait_ms: 0,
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
      await holdOff(conversation);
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
  const { meter } = conversation.context;
  // No request will follow, and this one may have been cut off for that very reason.
  if (meter.limitReached()) return;
  conversation.outage = conversation.model.service.backOff(fault, conversation.outage);
  conversation.emit({ type: "retry", reason: fault.reason, wait_ms: conversation.outage.waitMs });
}

/** Comes before each request. A back-off, whichever agent began it, is the service's doing and so off the clock. */
export async function holdOff<Value>({ agent, context, model: { service } }: Conversation<Value>): Promise<void> {
  const { meter, stop, beforeRequest } = context;
  throwIfStopped(stop);
  while (service.holdOffMs() > 0) await meter.offTheClock(() => pause(service.holdOffMs(), stop));
  if (beforeRequest) await meter.offTheClock(() => beforeRequest(agent.id));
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
        typeof block.id === "string" && /^[\w-]{1,40}$/.test(block.id) && !usedIds.has(block.id) && !ids.has(block.id);
      ids.add(block.id);
      return {
        ...block,
        id: good ? block.id : `toolu_${randomBytes(9).toString("hex")}`,
        name: block.name || "unnamed",
      };
    });
  return content.slice(0, content.findLastIndex((block) => !isThinking(block)) + 1);
}

/** Thinking and the results of a provider's own tools mean nothing to another, which would refuse them. */
function leaveOldProvider<Value>(conversation: Conversation<Value>): void {
  const [before, now] = [conversation.history.provider, conversation.agent.provider];
  if (before === undefined || before === now) return;
  conversation.emit({
    type: "retry",
    reason: `going on with ${now} in place of ${before}`,
    wait_ms: 0,
    drop: "thinking",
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
