import { oneLine } from "../platform/text.ts";
import type { EventOf, TraceEvent } from "../trace/events.ts";
import { isCall, textOf } from "./history.ts";

/** In a row: replies that only talk, and replies that run no tool for whatever reason. */
const MAX_TALK = 3;
const MAX_IDLE = 6;
/** Failures of one call with no success of any call between: the first number earns a warning, the second ends it. */
const REPEATS = { warn: 3, stop: 5 };

export type AgentOutcome<Value> =
  { kind: "done"; value: Value } | { kind: "said"; text: string } | { kind: "failed"; reason: string };

type Nudge = { kind: "nudge" | "repeating"; text: string };

/** What one agent's events say of how its work stands: finished, stuck, or in need of a word. */
export class Progress<Value> {
  outcome: AgentOutcome<Value> | undefined;
  /** The value that a tool has given, until the work is marked as finished with it. */
  given: { value: Value } | undefined;
  /** The call that has begun and has no result yet. */
  running: string | undefined;
  toldToWrapUp = false;
  /** How many replies ran out of output tokens. */
  cutOff = 0;
  /** The last reply, if it ran no tool and nothing has been said to it. */
  #idleReply: EventOf<"reply"> | undefined;
  #idle = 0;
  #talk = 0;
  #said = "";
  #saidInFull = true;
  readonly #inputs = new Map<string, string>();
  readonly #failures = new Map<string, { name: string; count: number; warned: boolean }>();

  add(event: TraceEvent): void {
    if (event.type === "reply" && !event.aside && event.stop_reason !== "broken") this.#addReply(event);
    else if (event.type === "message" && !event.aside) this.#addMessage(event);
    else if (event.type === "tool_started") this.running = event.id;
    else if (event.type === "tool_result") this.#addResult(event);
    else if (event.type === "compacted") this.toldToWrapUp = false;
    else if (event.type === "agent_finished") this.#finish(event);
  }

  /** How the work ends now, if it does. `finishWith` is that of the agent. */
  ending(finishWith: string | undefined): AgentOutcome<Value> | undefined {
    if (this.given) return { kind: "done", value: this.given.value };
    const reply = this.#idleReply;
    if (reply && onlyTalks(reply) && !finishWith && !reply.unseen) return { kind: "said", text: this.#said };
    const reason = this.#stuck();
    return reason === undefined ? undefined : { kind: "failed", reason };
  }

  /** What the model must be told before the next request, if anything. */
  nudge(finishWith = "Give your answer as text."): Nudge | undefined {
    const repeated = [...this.#failures.values()].find(({ count, warned }) => count >= REPEATS.warn && !warned);
    if (repeated) {
      const text = `The same ${repeated.name} call has failed ${repeated.count} times, and repeating it will end the session. Read the error and try something else.`;
      return { kind: "repeating", text };
    }
    const text = this.#idleReply && nudgeFor(this.#idleReply, finishWith);
    return text ? { kind: "nudge", text } : undefined;
  }

  #stuck(): string | undefined {
    const reply = this.#idleReply;
    if (reply?.stop_reason === "refusal") return `the model refused${reply.refusal ? ` (${reply.refusal})` : ""}`;
    if (this.#talk >= MAX_TALK) {
      return `stuck: the model only talked, ${this.#talk} times in a row. It last said: ${oneLine(this.#said)}`;
    }
    if (this.#idle >= MAX_IDLE) {
      return `stuck: ${this.#idle} replies in a row could not be used (the last ended with ${reply?.stop_reason})`;
    }
    const repeated = [...this.#failures.values()].find(({ count, warned }) => count >= REPEATS.stop && warned);
    return repeated && `stuck: the same ${repeated.name} call failed again and again`;
  }

  #addReply(reply: EventOf<"reply">): void {
    const calls = reply.discarded ? [] : reply.content.filter(isCall);
    this.#inputs.clear();
    for (const call of calls) this.#inputs.set(call.id, JSON.stringify([call.name, call.input]));
    this.#idleReply = calls.length > 0 ? undefined : reply;
    this.#idle = calls.length > 0 ? 0 : this.#idle + 1;
    this.#talk = calls.length > 0 ? 0 : this.#talk + Number(onlyTalks(reply));
    if (reply.stop_reason === "max_tokens") this.cutOff++;
    if (reply.discarded) return;
    this.#said = (this.#saidInFull ? "" : this.#said) + textOf(reply.content);
    this.#saidInFull = calls.length > 0 || onlyTalks(reply);
  }

  #addMessage({ kind }: EventOf<"message">): void {
    if (kind === "wrap_up") this.toldToWrapUp = true;
    if (kind === "nudge" || !kind) this.#idleReply = undefined;
    if (!kind) this.outcome = undefined;
    if (kind !== "repeating") return;
    for (const failure of this.#failures.values()) {
      if (failure.count >= REPEATS.warn && !failure.warned)
        Object.assign(failure, { count: REPEATS.warn, warned: true });
    }
  }

  #addResult({ id, name, is_error, value }: EventOf<"tool_result">): void {
    this.running = undefined;
    if (value !== undefined) this.given = { value: value as Value };
    const key = this.#inputs.get(id) ?? id;
    const failure = this.#failures.get(key) ?? { name, count: 0, warned: false };
    if (is_error) this.#failures.set(key, { ...failure, count: failure.count + 1 });
    else this.#failures.clear();
  }

  #finish({ outcome, reason }: EventOf<"agent_finished">): void {
    if (outcome !== "done") this.outcome = { kind: "failed", reason: reason ?? outcome };
    else this.outcome = this.given ? { kind: "done", value: this.given.value } : { kind: "said", text: this.#said };
    this.given = undefined;
    this.#idleReply = undefined;
    this.#idle = 0;
    this.#talk = 0;
    this.#failures.clear();
  }
}

function onlyTalks({ discarded, stop_reason }: EventOf<"reply">): boolean {
  return !discarded && stop_reason !== "max_tokens" && stop_reason !== "pause_turn";
}

function nudgeFor({ stop_reason, discarded, content }: EventOf<"reply">, finishWith: string): string | undefined {
  if (stop_reason === "model_context_window_exceeded" || stop_reason === "schema_enforcement_failed") return undefined;
  if (stop_reason === "pause_turn" && !discarded) return undefined;
  if (stop_reason === "max_tokens") {
    return discarded
      ? "Your reply ran out of output tokens, so it was dropped and no tool ran. Work in smaller pieces."
      : "Your reply ran out of output tokens. Go on from where it stopped.";
  }
  if (content.some(isCall)) return "Your reply was dropped: a tool call's input was not a JSON object. Send it again.";
  const fault = discarded ? "Your reply was empty." : "You called no tool, and nobody is here to answer you.";
  return `${fault} Go on with the work. When it is over: ${finishWith}`;
}
