// Chat Completions, as strict as OpenAI's own, with the `reasoning_content` that other vendors add and want back.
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

const MESSAGE_FIELDS: Record<string, string> = { assistant: "tool_calls reasoning_content", tool: "tool_call_id" };
const FINISH: Record<string, string> = { max_tokens: "length", refusal: "content_filter" };

const blocksIn = (content): WireBlock[] =>
  (typeof content === "string" ? [{ text: content }] : (content ?? [])).map(({ text, image_url }) =>
    image_url ? imageOf(image_url.url) : { type: "text", text },
  );

export const chat: Service = {
  ...OPENAI,
  read: reader({
    path: "/v1/chat/completions",
    fields: "model stream stream_options max_tokens max_completion_tokens reasoning_effort tools messages",
    problems,
    translate: ({ tools, messages }) => ({
      system: messages.find(({ role }) => role === "system")?.content,
      tools: tools?.map(({ function: { name, parameters } }) => ({ name, input_schema: parameters })),
      messages: turnsOf(messages.filter(({ role }) => role !== "system").map(pieceOf)),
    }),
  }),
  frames({ content, usage, stop_reason }, { stream_options }) {
    const calls = content.filter(({ type }) => type === "tool_use");
    const deltas = content.flatMap((block): object[] => {
      if (block.type === "text") return [{ content: block.text }];
      if (block.type === "thinking") return [{ reasoning_content: block.thinking }];
      const [index, json] = [calls.indexOf(block), argumentsOf(block)];
      const pieces = [json.slice(0, 5), json.slice(5)].map((piece) => ({ index, function: { arguments: piece } }));
      const start = { index, id: block.id, type: "function", function: { name: block.name, arguments: "" } };
      return [start, ...pieces].map((call) => ({ tool_calls: [call] }));
    });
    const { input, output, details } = countsOf(usage);
    const counts = { prompt_tokens: input, completion_tokens: output, prompt_tokens_details: details };
    const finish_reason = FINISH[stop_reason ?? ""] ?? (calls.length > 0 ? "tool_calls" : "stop");
    const end = data({ choices: [{ index: 0, delta: {}, finish_reason }] });
    return [
      ...[{ role: "assistant" }, ...deltas].map((delta) =>
        data({ choices: [{ index: 0, delta, finish_reason: null }] }),
      ),
      end + (Object(stream_options).include_usage ? data({ choices: [], usage: counts }) : ""),
      "data: [DONE]\n\n",
    ];
  },
};

function* problems({ model, max_tokens, tools, messages }) {
  if (max_tokens && model.startsWith("gpt-"))
    yield "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
  if (tools?.length === 0) yield "Invalid 'tools': empty array.";
  for (const tool of tools ?? []) yield* functionProblems(tool.function);
  const unanswered = "An assistant message with 'tool_calls' must be followed by tool messages responding to each.";
  const open = new Set<string>();
  for (const message of messages) {
    const { role, content, tool_calls, tool_call_id } = message;
    yield* extraField(message, `role content ${MESSAGE_FIELDS[role]}`) ?? [];
    if (role === "tool" && !open.delete(tool_call_id)) yield "A message with role 'tool' must answer a 'tool_calls'.";
    if (role !== "tool" && open.size > 0) yield unanswered;
    if (role !== "user" && blocksIn(content).some(({ type }) => type === "image"))
      yield "Image URLs are only allowed for messages with role 'user'.";
    if (content === null && !tool_calls?.length) yield "Invalid value for 'content': expected a string, got null.";
    for (const call of tool_calls ?? []) {
      yield* extraField(call, "id type function") ?? [];
      if (call.id.length > 40) yield "Invalid 'tool_calls.id': string too long.";
      open.add(call.id);
    }
  }
  if (open.size > 0) yield unanswered;
}

function pieceOf({ role, content, tool_calls = [], tool_call_id, reasoning_content: thinking }): [string, WireBlock[]] {
  if (role === "tool") return ["user", [resultOf(tool_call_id, blocksIn(content))]];
  const calls = tool_calls.map(({ id, function: { name, arguments: json } }) => {
    return { type: "tool_use", id, name, input: JSON.parse(json) };
  });
  return [role, [...(thinking ? [{ type: "thinking", thinking }] : []), ...blocksIn(content), ...calls]];
}
