// The Messages API, which Anthropic and the three clouds all speak.
import type Anthropic from "@anthropic-ai/sdk";
import { parseHeaders } from "../../platform/access.ts";
import { parseStrictJson } from "../../platform/json.ts";
import { type Adapter, type Connection, type Message, NotTheApi, type Request } from "../adapter.ts";
import type { ReplyBuilder } from "../stream.ts";

type Client = { messages: Pick<Anthropic.Messages, "create"> };
type WireUsage = Partial<Anthropic.MessageDeltaUsage> & Partial<Pick<Anthropic.Usage, "cache_creation">>;

/** For one request. A page of docs fits, and a whole book does not fill the context. */
const WEB = { uses: 5, pageTokens: 20_000 };

/** What every client of this family is made with. Retries are lha's own. */
export function clientOptions({ address, fetch, silenceMs }: Connection) {
  const quiet = { logLevel: "off", openTelemetry: false, webhookKey: null } as const;
  return { baseURL: address, fetch, timeout: silenceMs, streamIdleTimeout: silenceMs, maxRetries: 0, ...quiet };
}

export function messagesAdapter(client: Client, { variables }: Connection, { canFetch = true } = {}): Adapter {
  // The SDK has read ANTHROPIC_CUSTOM_HEADERS from the process, and those may not be meant for this address.
  Reflect.get(client, "_options").defaultHeaders = {
    "anthropic-workspace-id": variables.ANTHROPIC_WORKSPACE_ID,
    ...parseHeaders(variables.ANTHROPIC_CUSTOM_HEADERS),
  };
  return {
    async receive(request, signal, builder) {
      const { data, response } = await client.messages.create(bodyOf(request, canFetch), { signal }).withResponse();
      if (/json|html/.test(response.headers.get("content-type") ?? "")) addWhole(await response.text(), builder);
      else for await (const event of data) addEvent(event, builder);
    },
  };
}

function bodyOf(request: Request, canFetch: boolean): Anthropic.MessageCreateParamsStreaming {
  const { model, system, messages, effort, extras } = request;
  const own = extras.has("eager_input")
    ? request.tools
    : request.tools.map(({ eager_input_streaming: _, ...tool }) => tool);
  const tools = [...(own as Anthropic.Tool[]), ...webTools(request, canFetch)];
  const caching = extras.has("caching");
  const cached: Anthropic.TextBlockParam = {
    type: "text",
    text: system,
    cache_control: { type: "ephemeral", ttl: "1h" },
  };
  return {
    model,
    max_tokens: request.maxTokens,
    stream: true,
    thinking: extras.has("thinking") ? { type: "adaptive", display: "summarized" } : undefined,
    output_config: effort && extras.has("effort") ? { effort } : undefined,
    system: system && caching ? [cached] : system || undefined,
    tools: tools.length > 0 ? tools : undefined,
    messages: caching ? withBreakpoints(messages, request.cacheFor) : messages,
  };
}

function webTools({ web }: Request, canFetch: boolean): Anthropic.ToolUnion[] {
  if (!web) return [];
  const limits = { max_uses: WEB.uses, allowed_domains: web.domains };
  const search = { type: "web_search_20250305", name: "web_search", ...limits } as const;
  const fetch = {
    type: "web_fetch_20250910",
    name: "web_fetch",
    max_content_tokens: WEB.pageTokens,
    ...limits,
  } as const;
  return canFetch ? [search, fetch] : [search];
}

/** Marks the end of this request, and of the one before: the cache looks back only twenty blocks for an entry. */
function withBreakpoints(messages: Message[], ttl: "5m" | "1h"): Message[] {
  const last = messages.findLastIndex(({ role }) => role === "user");
  const before = messages.findLastIndex(({ role }, index) => role === "user" && index < last);
  return messages.map((message, index) => {
    if (index !== last && index !== before) return message;
    const end = { ...message.content.at(-1), cache_control: { type: "ephemeral", ttl } };
    return { ...message, content: message.content.with(-1, end as Anthropic.ContentBlockParam) };
  });
}

/** Loosely compatible servers leave fields and events out. */
function addEvent(event: Anthropic.RawMessageStreamEvent, builder: ReplyBuilder): void {
  builder.started = true;
  if (event.type === "message_start") count(event.message?.usage, builder);
  if (event.type === "content_block_start") builder.at(event.index, { ...event.content_block });
  if (event.type === "content_block_delta") extend(event, builder);
  if (event.type === "message_delta") conclude(event.delta, event.usage, builder);
  if (event.type === "message_stop") builder.ended = true;
}

function extend({ index, delta }: Anthropic.RawContentBlockDeltaEvent, builder: ReplyBuilder): void {
  const open = builder.at(index, { type: delta.type === "text_delta" ? "text" : "thinking" });
  if (delta.type === "text_delta") builder.write(index, "text", delta.text);
  if (delta.type === "thinking_delta") builder.write(index, "thinking", delta.thinking);
  if (delta.type === "signature_delta") open.block.signature = delta.signature;
  if (delta.type === "citations_delta") open.block.citations = [open.block.citations ?? [], delta.citation].flat();
  if (delta.type === "input_json_delta") open.json += delta.partial_json;
}

/** For a server that ignores `stream` and sends the message in one piece. */
function addWhole(body: string, builder: ReplyBuilder): void {
  const message = parseStrictJson(body) as Anthropic.Message | null | undefined;
  if (!Array.isArray(message?.content)) throw new NotTheApi();
  for (const [index, block] of message.content.entries())
    builder.at(index, { ...block }).json = block.type === "tool_use" ? JSON.stringify(block.input ?? {}) : "";
  conclude(message, message.usage, builder);
  builder.started = true;
  builder.ended = true;
}

function conclude(
  end: Partial<Anthropic.RawMessageDeltaEvent.Delta> | undefined,
  usage: WireUsage | undefined,
  builder: ReplyBuilder,
): void {
  builder.stopReason = end?.stop_reason ?? builder.stopReason;
  const details = end?.stop_details;
  if (details?.type === "refusal") builder.refusal = [details.category, details.explanation].filter(Boolean).join(": ");
  count(usage, builder);
}

function count(usage: WireUsage | undefined, builder: ReplyBuilder): void {
  builder.count({
    input: usage?.input_tokens,
    output: usage?.output_tokens,
    cache_read: usage?.cache_read_input_tokens,
    cache_write: usage?.cache_creation_input_tokens,
    cache_write_1h: usage?.cache_creation?.ephemeral_1h_input_tokens,
    web_searches: usage?.server_tool_use?.web_search_requests,
  });
}
