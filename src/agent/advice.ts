import type { Conversation } from "./conversation.ts";

/** Says what the model must be told before its next request: that it is going in circles, or near a limit. */
export function advise<Value>(conversation: Conversation<Value>): void {
  const { agent, context, progress } = conversation;
  const nudge = progress.nudge(agent.finishWith);
  if (nudge) conversation.say(nudge.text, { kind: nudge.kind });
  const left = progress.toldToWrapUp ? undefined : context.meter.limitNear();
  if (!left) return;
  const how = agent.finishWith ?? "Give your answer now, as text.";
  conversation.say(`The session is near its limit, with ${left} left. Wrap up. ${how}`, { kind: "wrap_up" });
}
