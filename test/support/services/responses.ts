// OpenAI's Responses API, for a client that stores nothing there.
import { randomUUID } from "node:crypto";
import type { WireBlock } from "../../../src/model-server/wire.ts";
import {
  argumentsOf,
  countsOf,
  data,
  extraField,
  functionProblems,
  imageOf,
  OPENAI,
  reader,
  resultOf,
  turnsOf,
} from "./openai.ts";
import type { Service } from "./service.ts";

const ITEM_FIELDS: Record<string, string> = {
  message: "role content id status phase",
  function_call: "id call_id name arguments status",
  function_call_output: "call_id output",
  reasoning: "id summary encrypted_content",
  web_search_call: "id action status",
};
const sealed = (id: string) => Buffer.from(id).toString("base64");
const partsOf = (content) => (typeof content === "string" ? [{ text: content }] : content);
const blockOf = (part): WireBlock => (part.image_url ? imageOf(part.image_url) : { type: "text", text: part.text });

export const responses: Service = {
  ...OPENAI,
  read: reader({
    path: "/v1/responses",
    fields:
      "model stream store max_output_tokens max_tool_calls include reasoning prompt_cache_key instructions tools input",
    problems,
    translate: ({ instructions, tools, input }) => ({
      system: instructions,
      tools: tools?.map(({ name, type, parameters }) => ({ name: name ?? type, input_schema: parameters })),
      messages: turnsOf(input.map(pieceOf)),
    }),
  }),
  frames({ content, usage, stop_reason }, sent) {
    // An item's id says which reasoning led to it.
    const thought = content.some(({ type }) => type === "thinking") ? `rs_${randomUUID()}` : "";
    const output = content.map((block) => itemOf(block, thought, sent));
    if (stop_reason === "refusal")
      output.push({ ...message(thought), content: [{ type: "refusal", refusal: "Declined by the stand-in." }] });
    const { input, output: output_tokens, details } = countsOf(usage);
    const status = stop_reason === "max_tokens" ? "incomplete" : "completed";
    const response = {
      status,
      output,
      incomplete_details: status === "incomplete" ? { reason: "max_output_tokens" } : null,
      usage: { input_tokens: input, output_tokens, input_tokens_details: details },
    };
    const events = output.flatMap((item, output_index) => [
      { type: "response.output_item.added", output_index, item: { ...item, content: [], arguments: "" } },
      ...(item.arguments
        ? [{ type: "response.function_call_arguments.delta", output_index, delta: item.arguments }]
        : []),
      { type: "response.output_item.done", output_index, item },
    ]);
    return [
      { type: "response.created", response: { output: [] } },
      ...events,
      { type: `response.${status}`, response },
    ].map((event) => `event: ${event.type}\n${data(event)}`);
  },
};

function* problems({ tools = [], input, max_output_tokens, prompt_cache_key = "", store }) {
  if (store !== false) yield "The stand-in stores nothing.";
  if (max_output_tokens < 16) yield "Invalid 'max_output_tokens': integer below minimum value.";
  if (prompt_cache_key.length > 64) yield "Invalid 'prompt_cache_key': string too long.";
  for (const tool of tools) if (tool.type !== "web_search") yield* functionProblems(tool);
  const open = new Set<string>();
  for (const [index, item] of input.entries()) {
    const type = item.type ?? "message";
    yield* extraField(item, `type ${ITEM_FIELDS[type]}`) ?? [];
    yield* reasoningProblems(item, index, input);
    if (item.call_id?.length > 64) yield "Invalid 'call_id': string too long.";
    if (type === "function_call") open.add(item.call_id);
    if (type === "function_call_output" && !open.delete(item.call_id))
      yield `No tool call found for function call output with call_id ${item.call_id}.`;
    const allowed = item.role === "assistant" ? /^(output_text|refusal)$/ : /^input_(text|image)$/;
    for (const part of partsOf(item.content ?? item.output ?? []))
      if (part.type && !allowed.test(part.type)) yield `Invalid value: '${part.type}'.`;
  }
  for (const id of open) yield `No tool output found for function call ${id}.`;
}

function* reasoningProblems({ type, id = "", encrypted_content }, index: number, input) {
  const thought = id.split("+")[1];
  if (thought && !input.slice(0, index).some((item) => item.id === thought))
    yield `Item '${id}' of type '${type}' was provided without its required 'reasoning' item: '${thought}'.`;
  if (type !== "reasoning") return;
  if (!encrypted_content) yield `Item with id '${id}' not found. Items are not persisted when store is false.`;
  if (encrypted_content !== sealed(id)) yield `The encrypted content for item ${id} could not be verified.`;
  if (!input[index + 1]?.id?.endsWith(id))
    yield `Item '${id}' of type 'reasoning' was provided without its required following item.`;
}

function pieceOf(item): [string, WireBlock[]] {
  if (item.role) return [item.role, partsOf(item.content).map(blockOf)];
  if (item.type === "function_call_output")
    return ["user", [resultOf(item.call_id, partsOf(item.output).map(blockOf))]];
  if (item.type === "reasoning") return ["assistant", [{ type: "thinking", thinking: item.summary[0]?.text ?? "" }]];
  if (item.type !== "function_call") return ["assistant", []];
  return ["assistant", [{ type: "tool_use", id: item.call_id, name: item.name, input: JSON.parse(item.arguments) }]];
}

function message(thought: string) {
  return { type: "message", id: `msg_${randomUUID()}+${thought}`, role: "assistant", status: "completed" };
}

function itemOf(
  block: WireBlock,
  thought: string,
  { include, reasoning }: Record<string, unknown>,
): Record<string, unknown> {
  if (block.type === "text") return { ...message(thought), content: [{ type: "output_text", text: block.text }] };
  if (block.type === "thinking") {
    const summary = Object(reasoning).summary ? [{ type: "summary_text", text: block.thinking }] : [];
    const encrypted_content = String(include).includes("reasoning.encrypted_content") ? sealed(thought) : null;
    return { type: "reasoning", id: thought, summary, encrypted_content };
  }
  const id = `${randomUUID()}+${thought}`;
  if (block.type === "server_tool_use")
    return {
      type: "web_search_call",
      id: `ws_${id}`,
      status: "completed",
      action: { type: "search", ...Object(block.input) },
    };
  return { type: "function_call", id: `fc_${id}`, call_id: block.id, name: block.name, arguments: argumentsOf(block) };
}
