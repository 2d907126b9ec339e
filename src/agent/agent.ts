import { advise } from "./advice.ts";
import { answerCall } from "./calls.ts";
import { compact, needsCompaction } from "./compaction.ts";
import { type Agent, type AgentContext, Conversation } from "./conversation.ts";
import type { AgentOutcome } from "./progress.ts";
import { recover } from "./recovery.ts";
import { askSideQuestion, holdOff, requestReply } from "./reply.ts";

export type { Agent, AgentContext, AgentOutcome };

/** Starts the conversation, or goes on from the trace. What pauses a session (the budget, the service, a stop) is thrown. */
export async function runAgent<Value>(agent: Agent<Value>, context: AgentContext): Promise<AgentOutcome<Value>> {
  if (!agent.servers) return converse(agent, context);
  const { withServers } = await import("./mcp/with-servers.ts");
  return withServers(agent, context, (equipped) => converse(equipped, context));
}

/** Each pass does one thing and writes it down, so a kill between any two loses nothing. */
async function converse<Value>(agent: Agent<Value>, context: AgentContext): Promise<AgentOutcome<Value>> {
  const conversation = new Conversation(agent, context);
  const { history, progress } = conversation;
  if (!conversation.brief) await conversation.begin();

  while (!progress.outcome) {
    const [call] = history.calls;
    const ending = progress.ending(agent.finishWith);
    if (call) await answerCall(conversation, call);
    else if (ending) conversation.finish(ending);
    else if (agent.outside) await (await import("./outside/turn.ts")).takeOutsideTurn(conversation, agent.outside);
    else await takeTurn(conversation);
  }
  return progress.outcome;
}

/** One more request in a finished conversation of lha's own loop. It runs no tool, and a resume does not pay for it again. */
export async function askAgent<Value>(
  agent: Agent<Value>,
  context: AgentContext,
  question: string,
): Promise<string | undefined> {
  const conversation = new Conversation(agent, context);
  if (agent.outside || !conversation.brief || conversation.history.calls.length > 0) return undefined;
  return askSideQuestion(conversation, question);
}

async function takeTurn<Value>(conversation: Conversation<Value>): Promise<void> {
  await holdOff(conversation);
  const limit = conversation.context.meter.limitReached();
  if (limit) return conversation.finish({ kind: "failed", reason: limit });
  if (needsCompaction(conversation)) return compact(conversation);
  advise(conversation);
  const fault = await requestReply(conversation);
  if (fault) recover(conversation, fault);
}
