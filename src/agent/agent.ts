import { z } from "zod";
import type { Fault } from "../model/faults.ts";
import { isDiskFull, LhaError, messageOf } from "../platform/errors.ts";
import { clip, clipStart, oneLine } from "../platform/text.ts";
import { compact, needsCompaction, restartHistory } from "./compaction.ts";
import { type Agent, type AgentContext, Conversation } from "./conversation.ts";
import { type Call, isCall, isThinking } from "./history.ts";
import { IMAGES_PER_RESULT, imageParts, MAX_IMAGES } from "./images.ts";
import type { AgentOutcome } from "./progress.ts";
import { askSideQuestion, backOff, holdOff, requestReply } from "./reply.ts";
import { throwIfStopped } from "./stop.ts";
import { definitionOf, type Tool, type ToolResult } from "./tool.ts";

export type { Agent, AgentContext, AgentOutcome };

const MAX_FORCED_COMPACTIONS = 3;
/** Tools bound their own results. This is the net beneath them. */
const MAX_RESULT_BYTES = 64_000;
const INTERRUPTED =
  "lha was interrupted during this call, which may have done all, part or none of its work. Look before you repeat it.";

/**
 * Starts the conversation, or goes on from the trace. Each pass does one thing and writes it down, so a kill between
 * any two loses nothing. What pauses a session (the budget, the service, a stop) is thrown as an `LhaError`.
 */
export async function runAgent<Value>(agent: Agent<Value>, context: AgentContext): Promise<AgentOutcome<Value>> {
  const conversation = new Conversation(agent, context);
  const { history, progress } = conversation;
  if (!conversation.brief) await conversation.begin();

  while (!progress.outcome) {
    const [call] = history.calls;
    const ending = progress.ending(agent.finishWith);
    if (call) await answerCall(conversation, call);
    else if (ending) conversation.finish(ending);
    else await takeTurn(conversation);
  }
  return progress.outcome;
}

/** One more request in a finished conversation. It runs no tool, and a resume does not pay for it again. */
export async function askAgent<Value>(
  agent: Agent<Value>,
  context: AgentContext,
  question: string,
): Promise<string | undefined> {
  const conversation = new Conversation(agent, context);
  if (!conversation.brief || conversation.history.calls.length > 0) return undefined;
  return askSideQuestion(conversation, question);
}

async function takeTurn<Value>(conversation: Conversation<Value>): Promise<void> {
  await holdOff(conversation.context);
  const limit = conversation.context.meter.limitReached();
  if (limit) return conversation.finish({ kind: "failed", reason: limit });
  if (needsCompaction(conversation)) return compact(conversation);
  advise(conversation);
  const fault = await requestReply(conversation);
  if (fault) recover(conversation, fault);
}

function advise<Value>(conversation: Conversation<Value>): void {
  const { agent, context, progress } = conversation;
  const nudge = progress.nudge(agent.finishWith);
  if (nudge) conversation.say(nudge.text, { kind: nudge.kind });
  const left = progress.toldToWrapUp ? undefined : context.meter.limitNear();
  if (!left) return;
  const how = agent.finishWith ?? "Give your answer now, as text.";
  conversation.say(`The session is near its limit, with ${left} left. Wrap up. ${how}`, { kind: "wrap_up" });
}

/** Makes the next request one that can succeed, or throws why none can. */
function recover<Value>(conversation: Conversation<Value>, fault: Fault): void {
  const { agent, context, size } = conversation;
  const retry = { type: "retry", reason: fault.reason, wait_ms: 0 } as const;
  // Whatever else the service dislikes in a history, a new one is free of it.
  const canRestart =
    fault.kind === "too_long" ? conversation.forcedCompactions < MAX_FORCED_COMPACTIONS : size.replies > 0;

  if (fault.kind === "passing") backOff(conversation, fault);
  else if (fault.kind === "extra" && context.model.forgo(agent.model, fault.extra)) conversation.emit(retry);
  else if (fault.kind === "image" && size.images > 0) conversation.emit({ ...retry, drop: "images" });
  else if (fault.kind === "thinking" && holdsThinking(conversation)) conversation.emit({ ...retry, drop: "thinking" });
  else if (canRestart) {
    conversation.emit(retry);
    restartHistory(conversation);
    conversation.forcedCompactions++;
  } else throw hopeless(agent.model, fault);
}

function holdsThinking<Value>({ history }: Conversation<Value>): boolean {
  return history.prompt().messages.some((turn) => turn.role === "assistant" && turn.content.some(isThinking));
}

function hopeless(model: string, fault: Fault): LhaError {
  return fault.kind === "too_long"
    ? new LhaError(
        `even the shortest request is too long for ${model}: ${fault.reason}`,
        "The session is kept. Give the model a larger context, or choose another with LHA_MODEL.",
      )
    : new LhaError(
        `the model service refused a request for ${model}: ${fault.reason}`,
        "The session is kept. Mend what the service names, or choose another model with LHA_MODEL.",
      );
}

/** Gives one call its result, and writes that to the trace. */
async function answerCall<Value>(conversation: Conversation<Value>, call: Call): Promise<void> {
  const { trace, meter } = conversation.context;
  const started = performance.now();
  const { text, images = [], error = false, value } = await resultOf(conversation, call);
  const room = Math.min(IMAGES_PER_RESULT, MAX_IMAGES - conversation.size.images);
  // Half a byte for each token of the window is about a sixth of it.
  const maxBytes = Math.min(MAX_RESULT_BYTES, Math.floor(conversation.window / 2));
  conversation.emit({
    type: "tool_result",
    id: call.id,
    name: call.name,
    content: [{ type: "text", text: bounded(trace.mask(text), maxBytes) }, ...imageParts(images, room, trace)],
    is_error: error,
    ms: Math.round(performance.now() - started),
    value,
    clock_ms: meter.clockMs(),
  });
}

async function resultOf<Value>(conversation: Conversation<Value>, call: Call): Promise<ToolResult<Value>> {
  const { agent, context, progress } = conversation;
  const tool = agent.tools.find(({ name }) => name === call.name);
  if (progress.running === call.id && !tool?.repeatable) return { text: INTERRUPTED, error: true };
  if (!progress.given) throwIfStopped(context.stop);
  conversation.emit({ type: "tool_started", id: call.id, name: call.name, input: call.input });
  if (progress.given) return { text: "Not run: an earlier call of this reply ended the work.", error: true };
  if (!tool) {
    const names = agent.tools.map(({ name }) => name).join(", ");
    return { text: `There is no tool "${oneLine(call.name, 80)}". Your tools: ${names || "none"}.`, error: true };
  }
  const { input } = conversation.unmasked.filter(isCall).find(({ id }) => id === call.id) ?? call;
  return runTool(tool, { ...call, input }, context.stop.now);
}

async function runTool<Value>(tool: Tool<Value>, call: Call, signal: AbortSignal): Promise<ToolResult<Value>> {
  try {
    const parsed = tool.schema.safeParse(call.input);
    if (!parsed.success) return { text: badInput(tool, parsed.error), error: true };
    const result = await tool.run(parsed.data, { id: call.id, signal });
    // What an aborted tool says is about the abort. The call stays open, and a resume treats it as interrupted.
    if (result.value === undefined) signal.throwIfAborted();
    return result;
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof LhaError || isDiskFull(error)) throw error;
    return { text: `${tool.name} failed: ${messageOf(error)}`, error: true };
  }
}

function badInput<Value>(tool: Tool<Value>, error: z.ZodError): string {
  const schema = JSON.stringify(definitionOf(tool).input_schema);
  return `${tool.name} did not run, because its input is wrong.\n${clip(z.prettifyError(error), 2000)}\nIt takes: ${schema}`;
}

/** Text that the API accepts: not blank, well-formed, and with its middle left out if it is too long. */
function bounded(text: string, maxBytes: number): string {
  if (text.trim() === "") return "(no output)";
  const bytes = Buffer.byteLength(text);
  if (bytes <= maxBytes) return text.toWellFormed();
  const half = Math.floor(maxBytes / 2);
  return `${clip(text, half)}\n[${bytes - maxBytes} bytes left out]\n${clipStart(text, half)}`.toWellFormed();
}
