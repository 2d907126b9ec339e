// OpenAI's Responses API. Nothing is stored there: reasoning comes back encrypted, and is sent again with the history.
import { createHash } from "node:crypto";
import type { Responses } from "openai/resources/responses/responses";
import type { ReplyBlock } from "../../trace/events.ts";
import { type Adapter, type Connection, type Message, NotTheApi, type Request, replyIn } from "../adapter.ts";
import type { ReplyBuilder } from "../stream.ts";
import { countTokens, isText, openaiClient, type Piece, piecesOf, readStream, resultOf, textIn } from "./openai.ts";

type Item = Responses.ResponseInputItem;

/** Searches and fetches for one request. Each search is billed. */
const WEB_CALLS = 10;

export function responses(connection: Connection): Adapter {
  const client = openaiClient(connection);
  return {
    receive: (request, signal, builder) =>
      readStream(
        client.responses.create(bodyOf(request), { signal }),
        connection.silenceMs,
        (event) => addEvent(event, builder),
        (body) => {
          if (!Array.isArray(Object(body).output)) throw new NotTheApi();
          conclude(body as Responses.Response, builder);
        },
      ),
  };
}

function bodyOf(request: Request): Responses.ResponseCreateParamsStreaming {
  const { model, system, web, extras } = request;
  const tools: Responses.Tool[] = request.tools.map(({ name, description, input_schema }) => {
    return { type: "function", name, description, parameters: input_schema, strict: false };
  });
  if (web) tools.push({ type: "web_search", filters: web.domains && { allowed_domains: web.domains } });
  const effort = extras.has("effort") ? request.effort : undefined;
  const summary = extras.has("thinking") && extras.has("summaries") ? "auto" : undefined;
  return {
    model,
    stream: true,
    store: false,
    max_output_tokens: request.maxTokens,
    ...(web && { max_tool_calls: WEB_CALLS }),
    include: extras.has("thinking") ? ["reasoning.encrypted_content"] : undefined,
    reasoning: effort || summary ? { effort, summary } : undefined,
    // The key sends a conversation's requests to the machine that has its start in the cache.
    prompt_cache_key: extras.has("caching") ? cacheKey(request) : undefined,
    instructions: system || undefined,
    tools: tools.length > 0 ? tools : undefined,
    input: request.messages.flatMap((message) => (message.role === "user" ? userItems(message) : ownItems(message))),
  };
}

function cacheKey({ system, messages }: Request): string {
  return createHash("sha256")
    .update(system)
    .update(textIn(piecesOf(messages[0]?.content ?? [])))
    .digest("hex");
}

function userItems({ content }: Message): Item[] {
  const parts = (pieces: Piece[]): (Responses.ResponseInputText | Responses.ResponseInputImage)[] =>
    pieces.map((piece) =>
      "text" in piece
        ? { type: "input_text", text: piece.text }
        : { type: "input_image", image_url: piece.image, detail: "auto" },
    );
  const results = content.flatMap((block): Item[] => {
    if (block.type !== "tool_result") return [];
    const pieces = resultOf(block);
    const output = isText(pieces) ? textIn(pieces) : parts(pieces);
    return [{ type: "function_call_output", call_id: block.tool_use_id, output }];
  });
  const rest = piecesOf(content);
  return rest.length > 0 ? [...results, { role: "user", content: parts(rest) }] : results;
}

/** The service wants an item's id only together with the reasoning that led to it, so ids go with that or not at all. */
function ownItems(turn: Message): Item[] {
  const blocks = replyIn(turn);
  const hasReasoning = blocks.some(({ type }) => type === "thinking");
  const linked =
    hasReasoning && blocks.every((block) => block.type !== "thinking" || Object(block.item).encrypted_content);
  return blocks.flatMap((block): Item[] => {
    const item = linked ? (block.item as Item | undefined) : undefined;
    if (block.type === "tool_use") {
      const call = { call_id: String(block.id), name: String(block.name), arguments: JSON.stringify(block.input) };
      return [{ ...item, type: "function_call", ...call } as Item];
    }
    if (block.type !== "text") return item ? [item] : [];
    if (!item) return [{ role: "assistant", content: String(block.text), phase: Object(block.item).phase }];
    return [{ ...item, content: [{ type: "output_text", text: block.text, annotations: [] }] } as Item];
  });
}

/** Items are taken whole from the last event. The pieces before it count only if the stream breaks. */
function addEvent(event: Responses.ResponseStreamEvent, builder: ReplyBuilder): void {
  builder.started = true;
  if (event.type === "response.output_text.delta") builder.write(event.output_index, "text", event.delta);
  if (event.type === "response.reasoning_summary_text.delta")
    builder.write(event.output_index, "thinking", event.delta);
  if (event.type === "response.function_call_arguments.delta")
    builder.at(event.output_index, { type: "tool_use" }).json += event.delta;
  if (event.type === "response.output_item.added" || event.type === "response.output_item.done")
    addItem(event.output_index, event.item, builder);
  if (event.type === "error") throw failure(event);
  if (event.type === "response.completed" || event.type === "response.incomplete" || event.type === "response.failed")
    conclude(event.response, builder);
}

function addItem(index: number, item: Responses.ResponseOutputItem, builder: ReplyBuilder): void {
  const set = (block: ReplyBlock, json = ""): void => void Object.assign(builder.at(index, block), { block, json });
  if (item.type === "reasoning") {
    set({ type: "thinking", thinking: (item.summary ?? []).map(({ text }) => text).join("\n\n"), item });
  } else if (item.type === "function_call") {
    set({ type: "tool_use", id: item.call_id, name: item.name, item: { id: item.id } }, item.arguments ?? "");
  } else if (item.type === "web_search_call") {
    const name = item.action?.type === "search" ? "web_search" : "web_fetch";
    set({ type: "server_tool_use", id: item.id, name, input: item.action, item });
  } else if (item.type === "message") {
    const { content = [], ...rest } = item;
    set({ type: "text", text: content.map((part) => ("text" in part ? part.text : "")).join(""), item: rest });
    builder.refusal ??= content.find((part) => part.type === "refusal")?.refusal;
  }
}

function conclude({ output, usage, error, incomplete_details }: Responses.Response, builder: ReplyBuilder): void {
  builder.started = true;
  for (const [index, item] of (output ?? []).entries()) addItem(index, item, builder);
  if (usage) countTokens(builder, usage.input_tokens, usage.output_tokens, usage.input_tokens_details);
  if (error && !/_policy$|^invalid_prompt$/.test(error.code)) throw failure(error);
  builder.refusal ??= error?.message;
  if (incomplete_details?.reason === "max_output_tokens") builder.stopReason = "max_tokens";
  if (builder.refusal !== undefined || incomplete_details?.reason === "content_filter") builder.stopReason = "refusal";
  builder.ended = true;
}

/** In the shape of the SDK's own errors. */
function failure(error: { message: string; code: string | null }): Error {
  return Object.assign(new Error(error.message), { error });
}
