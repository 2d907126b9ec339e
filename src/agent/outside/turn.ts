import { Exit, LhaError } from "../../platform/errors.ts";
import { oneLine } from "../../platform/text.ts";
import { restartHistory } from "../compaction.ts";
import type { Conversation } from "../conversation.ts";
import { hostOf } from "../host.ts";
import { pause, RESUME, throwIfStopped } from "../stop.ts";
import { assertStartable, nameOf, type OutsideAgent } from "./choice.ts";
import { runProgram } from "./run.ts";

const WAIT_MS = { first: 2000, longest: 60_000 };

/**
 * Has an outside agent go on with the conversation. Each start of its program is a new conversation to it, made from the
 * trace. So a resume needs none of the agent's own files, and may go on with another agent or with lha's own loop.
 */
export async function takeOutsideTurn<Value>(conversation: Conversation<Value>, agent: OutsideAgent): Promise<void> {
  const { meter, stop, trace } = conversation.context;
  const host = hostOf(conversation.context);
  const name = nameOf(agent);
  assertStartable(agent, host.sandbox.settings);
  let outage: { since: number; tries: number } | undefined;

  for (;;) {
    throwIfStopped(stop);
    const limit = meter.limitReached();
    if (limit) return conversation.finish({ kind: "failed", reason: limit });
    if (conversation.steps.length > 0) restartHistory(conversation, undefined, { wholeBrief: true });
    const calls = conversation.callIds.size;
    const fault = await runProgram(conversation, agent, host);
    if (!fault) return;

    const reason = oneLine(trace.mask(fault.reason), 700);
    const gotSomewhere = conversation.callIds.size > calls;
    if (fault.kind === "refusal") return conversation.finish({ kind: "failed", reason: `${name} refused (${reason})` });
    if (fault.kind === "fatal") throw new LhaError(`${name} cannot work: ${reason}`, fault.hint);
    if (fault.kind === "crash" && !gotSomewhere)
      throw new LhaError(`${name} failed: ${reason}`, "The session is kept. `lha doctor` tries the agent by itself.");

    if (gotSomewhere || !outage) outage = { since: Date.now(), tries: 0 };
    const resetsAt = fault.kind === "usage_limit" ? fault.resetsAt : undefined;
    const backOff = Math.min(WAIT_MS.first * 2 ** outage.tries++, WAIT_MS.longest);
    const until = Math.max(Date.now() + backOff, resetsAt ?? 0);
    const what = `${name} ${fault.kind === "usage_limit" ? "has reached a usage limit" : "failed"}`;
    if (resetsAt && until > (stop.deadline ?? 0)) {
      throw new LhaError(
        `${what}, which resets at ${new Date(resetsAt).toISOString()}: ${reason}`,
        `${RESUME} \`lha run\` waits for a reset that falls within its --max-minutes.`,
        Exit.serviceUnavailable,
      );
    }
    if (resetsAt) outage.since = until;
    else if (until > outage.since + host.config.limits.outage_minutes * 60_000)
      throw new LhaError(`${what}: ${reason}`, RESUME, Exit.serviceUnavailable);
    const wait_ms = until - Date.now();
    conversation.emit({ type: "retry", reason: `${what}: ${reason}`, wait_ms });
    await meter.offTheClock(() => pause(wait_ms, stop));
  }
}
