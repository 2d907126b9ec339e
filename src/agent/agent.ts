import type { Fault } from "../model/faults.ts";
import { LhaError } from "../platform/errors.ts";
import { answerCall } from "./calls.ts";
import { compact, needsCompaction, restartHistory } from "./compaction.ts";
import { type Agent, type AgentContext, Conversation } from "./conversation.ts";
import { isThinking } from "./history.ts";
import type { AgentOutcome } from "./progress.ts";
import { askSideQuestion, backOff, holdOff, requestReply } from "./reply.ts";

export type { Agent, AgentContext, AgentOutcome };

const MAX_FORCED_COMPACTIONS = 3;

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
