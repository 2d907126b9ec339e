import { z } from "zod";
import { isDiskFull, LhaError, messageOf } from "../platform/errors.ts";
import { clip, clipStart, oneLine } from "../platform/text.ts";
import type { Conversation } from "./conversation.ts";
import { type Call, isCall } from "./history.ts";
import { IMAGES_PER_RESULT, imageParts, MAX_IMAGES } from "./images.ts";
import { throwIfStopped } from "./stop.ts";
import { definitionOf, parseInput, type Tool, type ToolResult } from "./tool.ts";

/** Tools bound their own results. This is the net beneath them. */
const MAX_RESULT_BYTES = 64_000;
const INTERRUPTED =
  "lha was interrupted during this call, which may have done all, part or none of its work. Look before you repeat it.";

/** Gives one call its result, and writes that to the trace. */
export async function answerCall<Value>(conversation: Conversation<Value>, call: Call): Promise<{ is_error: boolean }> {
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
  return { is_error: error };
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

/** Checks the input and runs the tool. Only what must stop the session is thrown. */
export async function runTool<Value>(tool: Tool<Value>, call: Call, signal: AbortSignal): Promise<ToolResult<Value>> {
  try {
    const parsed = parseInput(tool.schema, call.input);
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
