// What the Messages API refuses. Features that lha does not use (betas, most built-in tools, system-role messages,
// strict schemas) are refused outright, so that starting to use one means writing its rules here first.
import type { IncomingHttpHeaders } from "node:http";
import { promptBlocks, tokensIn } from "../../src/model-server/cache.ts";
import { blocksOf, type WireBlock, type WireRequest, wireText } from "../../src/model-server/wire.ts";
import type { Known } from "./services/service.ts";
import { signatureProblem } from "./stand-in-thinking.ts";

type Body = WireRequest & { max_tokens?: number; thinking?: { type: string }; tool_choice?: { type: string } };

const MODELS = /^claude-(opus-(5(-[56])?|4-[5-8])|sonnet-(5(-[56])?|4-6)|(fable|mythos)-5(-[12])?|haiku-[45]-5)$/;
const FIELDS =
  "model messages max_tokens stream system tools tool_choice thinking output_config metadata stop_sequences";
const BLOCK_FIELDS: Record<string, Record<string, string>> = {
  user: { text: "text", image: "source", tool_result: "tool_use_id content is_error" },
  assistant: {
    text: "text citations",
    tool_use: "id name input caller",
    thinking: "thinking signature",
    redacted_thinking: "data",
    server_tool_use: "id name input",
    web_search_tool_result: "tool_use_id content",
  },
};
/** By the tool's type. */
const TOOL_FIELDS: Record<string, string> = {
  custom: "description input_schema eager_input_streaming",
  web_search_20250305: "type max_uses allowed_domains",
  web_fetch_20250910: "type max_uses allowed_domains max_content_tokens",
};
const MAGIC: Record<string, string> = {
  "image/png": "\x89PNG",
  "image/jpeg": "\xff\xd8",
  "image/gif": "GIF8",
  "image/webp": "RIFF",
};

export function brokenRule(body: Body, headers: IncomingHttpHeaders, options: Known) {
  if (!MODELS.test(body.model) && !options.models?.includes(body.model)) {
    return { status: 404, type: "not_found_error", message: `model: ${body.model}` };
  }
  if (Number(headers["content-length"]) > 128e6)
    return { status: 413, type: "request_too_large", message: "Too large" };
  const [message] = problems(body, headers, options);
  return message ? { status: 400, type: "invalid_request_error", message } : undefined;
}

function* problems(body: Body, headers: IncomingHttpHeaders, { window = 1_000_000, paused }: Known) {
  if (headers["anthropic-beta"]) yield "anthropic-beta: unexpected value";
  if (hasLoneSurrogate(body)) yield "The request body is not valid JSON: no low surrogate in string";
  yield* parameterProblems(body);
  yield* toolProblems(body);
  yield* messageProblems(body);
  const last = body.messages.at(-1);
  if (last?.role === "assistant" && !paused.has(wireText(last.content)))
    yield "Prefill is unsupported: end with a user message";
  const blocks = promptBlocks(body);
  yield* markerProblems(blocks);
  yield* imageProblems(blocks.flatMap((block) => [block, ...blocksOf(block.content)]));
  const signature = signatureProblem(body);
  if (signature) yield signature;
  const tokens = tokensIn(blocks);
  if (tokens > window) yield `prompt is too long: ${tokens} tokens > ${window} maximum`;
}

function* parameterProblems(body: Body) {
  for (const field of Object.keys(body))
    if (!FIELDS.split(" ").includes(field)) yield `${field}: Extra inputs are not permitted`;
  if (!Number.isInteger(body.max_tokens)) yield "max_tokens: Field required";
  if (Number(body.max_tokens) > 128_000) yield "max_tokens: exceeds the maximum output tokens";
  if (!body.stream) yield "stream: the stand-in only streams";
  if (body.thinking && body.thinking.type !== "adaptive") yield "thinking.type: unsupported for this model";
  if (body.thinking && /-4-5$/.test(body.model)) yield "adaptive thinking is not supported on this model";
  if (["any", "tool"].includes(body.tool_choice?.type ?? "")) yield "tool_choice: unsupported for this model";
  if (blocksOf(body.system || []).some(({ text }) => !text?.trim())) yield "system: text must hold non-whitespace";
}

function* toolProblems({ tools = [] }: Body) {
  if (new Set(tools.map(({ name }) => name)).size < tools.length) yield "tools: Tool names must be unique";
  for (const [index, tool] of tools.entries()) {
    const schema = (tool.input_schema ?? {}) as Record<string, unknown>;
    if (!/^[\w-]{1,128}$/.test(tool.name)) yield `tools.${index}.name: does not match the pattern`;
    const fields = TOOL_FIELDS[Object(tool).type ?? "custom"];
    if (!fields) yield `tools.${index}: the model does not support this tool type`;
    const extra = Object.keys(tool).find((field) => !`name cache_control ${fields}`.split(" ").includes(field));
    if (extra) yield `tools.${index}.${extra}: Extra inputs are not permitted`;
    if ("type" in tool) continue;
    if (schema.oneOf || schema.allOf || schema.anyOf)
      yield `tools.${index}.input_schema: no top-level oneOf, allOf or anyOf`;
    if (schema.type !== "object") yield `tools.${index}.input_schema.type: must be object`;
  }
}

function* messageProblems({ messages }: Body) {
  if (messages[0]?.role !== "user" || messages.length > 100_000) yield "messages: 1 to 100000, the first from the user";
  const used = new Set<string>();
  let open = new Set<string>();
  for (const [m, { role, content }] of messages.entries()) {
    const blocks = blocksOf(content);
    if (blocks.length === 0) yield `messages.${m}: content must be non-empty`;
    if (role === "assistant" && blocks.at(-1)?.type.endsWith("thinking"))
      yield `messages.${m}: final block cannot be thinking`;
    if (role === "assistant" && messages[m - 1]?.role === "user") {
      if (open.size > 0) yield unanswered(m, open);
      open = new Set();
    }
    for (const [b, block] of blocks.entries()) {
      const at = `messages.${m}.content.${b}`;
      for (const problem of blockProblems(block, role)) yield `${at}: ${problem}`;
      if (block.type === "tool_use") {
        if (used.has(String(block.id))) yield `${at}: tool_use ids must be unique`;
        used.add(String(block.id));
        open.add(String(block.id));
      } else if (block.type === "tool_result") {
        if (!open.delete(String(block.tool_use_id))) yield `${at}: unexpected tool_use_id`;
      } else if (role === "user" && open.size > 0) yield unanswered(m, open);
    }
  }
  if (open.size > 0) yield unanswered(messages.length, open);
}

function unanswered(index: number, ids: Set<string>) {
  return `messages.${index}: tool_use ids found without tool_result blocks immediately after: ${[...ids]}`;
}

function* blockProblems(block: WireBlock, role: string): Generator<string> {
  const fields = BLOCK_FIELDS[role]?.[block.type];
  if (!fields) yield `a ${role} message cannot hold ${block.type}`;
  const extra = Object.keys(block).find((field) => !`type cache_control ${fields}`.split(" ").includes(field));
  if (extra) yield `${extra}: Extra inputs are not permitted`;
  if (block.type === "text" && !block.text?.trim()) yield "text must hold non-whitespace";
  if (block.type === "tool_use" && !/^[\w-]+$/.test(block.id ?? "")) yield "id: does not match the pattern";
  if (block.type === "tool_use" && block.input?.constructor !== Object) yield "input: must be an object";
  const inner = block.type === "tool_result" ? blocksOf(block.content || []) : [];
  if (block.is_error && inner.length === 0) yield "content cannot be empty if is_error is true";
  if (block.is_error && inner.some(({ type }) => type !== "text")) yield "all content must be text if is_error is true";
  if (inner.some((part) => part.cache_control)) yield "a nested marker may not be specified";
  for (const part of inner) yield* blockProblems(part, role);
}

function* markerProblems(blocks: WireBlock[]) {
  const marked = blocks.filter((block) => block.cache_control);
  const ttls = marked.map((block) => block.cache_control?.ttl ?? "5m");
  if (marked.length > 4) yield "A maximum of 4 blocks with cache_control may be provided";
  if (ttls.includes("5m") && ttls.lastIndexOf("1h") > ttls.indexOf("5m"))
    yield "cache_control: 1h must not come after 5m";
  if (marked.some(({ type }) => type.endsWith("thinking"))) yield "cache_control cannot be set on this block";
}

function* imageProblems(blocks: WireBlock[]) {
  const images = blocks.filter(({ type }) => type === "image");
  if (images.length > 600) yield "too many images";
  for (const { source: { media_type = "", data = "" } = {} } of images) {
    const head = Buffer.from(data.slice(0, 64), "base64");
    if (data.length > 10e6) yield "image exceeds 10 MB";
    if (!head.toString("latin1").startsWith(MAGIC[media_type] ?? "\0none")) yield "image does not match its media type";
    const side = media_type === "image/png" ? Math.max(head.readUInt32BE(16), head.readUInt32BE(20)) : 0;
    if (side > (images.length > 20 ? 2000 : 8000)) yield "image dimensions exceed the allowed size";
  }
}

function hasLoneSurrogate(value: unknown): boolean {
  if (typeof value === "string") return !value.isWellFormed();
  return typeof value === "object" && value !== null && Object.values(value).some(hasLoneSurrogate);
}
