import type { Fault } from "../model/faults.ts";
import { LhaError } from "../platform/errors.ts";
import { restartHistory } from "./compaction.ts";
import type { Conversation } from "./conversation.ts";
import { isThinking } from "./history.ts";
import { backOff } from "./reply.ts";

const MAX_FORCED_COMPACTIONS = 3;

/** Makes the next request one that can succeed, or throws why none can. */
export function recover<Value>(conversation: Conversation<Value>, fault: Fault): void {
  const { model, size, refused } = conversation;
  const retry = { type: "retry", reason: fault.reason, wait_ms: 0 } as const;
  // Whatever else the service dislikes in a history, a new one is free of it.
  const canRestart =
    fault.kind === "too_long" ? conversation.forcedCompactions < MAX_FORCED_COMPACTIONS : size.replies > 0;

  if (fault.kind === "passing") backOff(conversation, fault);
  else if (fault.kind === "extra") conversation.emit(retry);
  else if (fault.kind === "denied" && conversation.onFallback) {
    const why = refused?.refusal ? ` (${refused.refusal})` : "";
    conversation.finish({ kind: "failed", reason: `the model refused${why}, and ${fault.error.message}` });
  } else if (fault.kind === "denied") throw fault.error;
  else if (fault.kind === "image" && size.images > 0) conversation.emit({ ...retry, drop: "images" });
  else if (fault.kind === "thinking" && holdsThinking(conversation)) conversation.emit({ ...retry, drop: "thinking" });
  else if (canRestart) {
    conversation.emit(retry);
    restartHistory(conversation);
    conversation.forcedCompactions++;
  } else throw hopeless(model.name, fault);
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
