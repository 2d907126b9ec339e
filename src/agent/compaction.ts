import { clip, clipStart, oneLine } from "../platform/text.ts";
import type { EventOf } from "../trace/events.ts";
import type { Conversation } from "./conversation.ts";
import { isCall, textOf } from "./history.ts";
import { IMAGES_PER_RESULT, MAX_IMAGES } from "./images.ts";
import { askSideQuestion } from "./reply.ts";
import { BYTES_PER_TOKEN } from "./size.ts";

type StepEvent = EventOf<"reply" | "tool_result">;

/** Shares of the context window: when to compact, the least that it must free, and the most that it keeps. */
const FULL = 0.75;
const WORTH_IT = 0.1;
const KEPT = 0.25;
const MAX_KEPT_BYTES = 120_000;

const SUMMARY_REQUEST = `Your context is nearly full. The conversation will start again from your task, the last few steps \
and a summary that you write now. Call no tool. In under 600 words, say what is done, which files matter and why, what you \
learned (exact names, commands and errors), what failed, and what to do next.`;
const SUMMARY_HEADING = "\n\n# The work so far\n";
const STEPS_HEADING = "\n\n# The last steps\n";

export function needsCompaction<Value>({ size, window }: Conversation<Value>): boolean {
  if (size.overflowed) return true;
  if (size.floor === undefined) return false;
  const full = size.tokens > window * FULL && size.tokens - size.floor > window * WORTH_IT;
  return full || size.images > MAX_IMAGES - IMAGES_PER_RESULT;
}

/** Starts the history again from the model's own summary, if it still has room to write one, and does. */
export async function compact<Value>(conversation: Conversation<Value>): Promise<void> {
  const { size, window } = conversation;
  const room = !size.overflowed && size.tokens + SUMMARY_REQUEST.length < window;
  restartHistory(conversation, room ? await askSideQuestion(conversation, SUMMARY_REQUEST) : undefined);
}

/** One user message replaces the history: no thinking is kept, so no signature can break. */
export function restartHistory<Value>(
  conversation: Conversation<Value>,
  summary?: string,
  { wholeBrief = false } = {},
): void {
  const { agent, history, steps, brief = [] } = conversation;
  const budget =
    Math.min(conversation.window * KEPT * BYTES_PER_TOKEN, MAX_KEPT_BYTES) / 2 ** conversation.forcedCompactions;
  const share = (part: number): number => Math.floor(budget * part);
  const pinned = agent.pinned?.() ?? "";
  const work = [
    "\n\n# This conversation was compacted\nYour earlier steps are summed up below. All their changes are still in place.",
    SUMMARY_HEADING,
    summary ? clip(summary, share(0.3)) : summaryFromEvents(conversation, share(0.3)),
    STEPS_HEADING,
    lastSteps(steps, share(0.3)),
    "\n\nGo on from here.",
  ].join("");
  // If the very first request was too long, there is no work to tell of.
  const rest = `\n\n${clip(pinned, Math.max(share(1), 8000))}${conversation.callIds.size > 0 || summary ? work : ""}`;
  const text = clip(textOf(brief), Math.max(share(0.4), share(1) - Buffer.byteLength(rest))) + rest;
  const images = conversation.forcedCompactions > 0 ? [] : history.unseenImages().slice(-IMAGES_PER_RESULT);
  const last = { type: "text" as const, text: (wholeBrief ? rest : text).toWellFormed() };
  conversation.emit({ type: "compacted", content: [...(wholeBrief ? brief : []), last, ...images] });
}

/** The summary before this one, then a line for each call since. */
function summaryFromEvents<Value>({ compaction, steps }: Conversation<Value>, maxBytes: number): string {
  const earlier = compaction && textOf(compaction.content).split(SUMMARY_HEADING).at(-1)?.split(STEPS_HEADING)[0];
  const lines = steps.flatMap((step) => {
    if (step.type === "reply") return describe(step, 160).map((line) => oneLine(line));
    return step.is_error ? [`  ${step.name} failed: ${oneLine(textOf(step.content), 160)}`] : [];
  });
  const kept = earlier ? `${clip(earlier, Math.floor(maxBytes / 2))}\n` : "";
  return kept + clipStart(lines.join("\n"), maxBytes - Buffer.byteLength(kept));
}

function lastSteps(steps: StepEvent[], maxBytes: number): string {
  const lines = steps.slice(-8).flatMap((step) => describe(step, Math.floor(maxBytes / 2)));
  return clipStart(lines.join("\n"), maxBytes);
}

function describe(step: StepEvent, maxBytes: number): string[] {
  const text = clip(textOf(step.content), maxBytes);
  if (step.type === "tool_result") return [`${step.name} ${step.is_error ? "failed" : "gave"}: ${text}`];
  const calls = step.content.filter(isCall).map(({ name, input }) => `${name} ${JSON.stringify(input)}`);
  return [...(text ? [`You said: ${text}`] : []), ...calls.map((call) => `You called ${clip(call, maxBytes)}`)];
}
