// A scripted model for the real Claude Code and Codex: the Messages and Responses APIs, on a socket.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { frame, framesOf, STREAM_HEADERS } from "../../../src/model-server/endpoint.ts";
import { closeServer } from "../../../src/platform/network.ts";

export const KEY = "dummy-key-of-the-agent";
/** Of every reply. */
export const USAGE = { input: 1000, output: 100, cache_read: 500, cache_write: 0 };
const LHA = "mcp__harness";

/** A message, a block, an item or a tool, of either API. */
interface Part {
  type?: string;
  role?: string;
  name?: string;
  text?: string;
  id?: string;
  call_id?: string;
  tool_use_id?: string;
  content?: string | Part[];
  output?: string | Part[];
  tools?: Part[];
}
type Body = {
  model: string;
  parallel_tool_calls?: boolean;
  prompt_cache_key?: string;
  messages?: Part[];
  input?: Part[];
  tools?: Part[];
};

export interface AgentRequest {
  model: string;
  /** lha's tools by their own names, and all others. */
  tools: string[];
  ownTools: string[];
  /** Replies so far in this start of the program. */
  turn: number;
  /** What the user's side has said before the first reply, and since the last. */
  brief: string;
  last: string;
  /** The whole request. */
  json: string;
}

export interface AgentReply {
  text?: string;
  calls?: [name: string, input: unknown][];
  /** Calls of the agent's own tools. For Codex, the input is the text of a freeform tool. */
  ownCalls?: [name: string, input: unknown][];
  /** For Claude Code, in place of the usual. */
  inputTokens?: number;
  /** Seconds from now. */
  usageLimitFor?: number;
  status?: number;
}

export type AgentScript = (request: AgentRequest) => AgentReply | Promise<AgentReply>;

export async function startEndpoint(socket: string, script: AgentScript) {
  const requests: AgentRequest[] = [];
  const rejected: string[] = [];
  const threads = new Map<string | undefined, { turn: number; calls: NonNullable<AgentReply["calls"]> }>();
  let replies = 0;

  /** Where the request forbids calls in parallel, those of a scripted reply are sent one a reply. */
  async function answer(body: Body): Promise<AgentReply> {
    const thread = threads.get(body.prompt_cache_key);
    if (thread?.calls.length) return { calls: thread.calls.splice(0, 1) };
    const request = { ...describe(body), ...(thread && { turn: thread.turn }) };
    requests.push(request);
    const reply = await script(request);
    if (body.parallel_tool_calls !== false) return reply;
    threads.set(body.prompt_cache_key, { turn: request.turn + 1, calls: reply.calls?.slice(1) ?? [] });
    return { ...reply, calls: reply.calls?.slice(0, 1) };
  }

  const server = createServer(async (incoming, response) => {
    const api = /^\/v1\/(messages|responses)(\?|$)/.exec(incoming.url ?? "")?.[1];
    if (!api || incoming.method !== "POST") return response.writeHead(404).end();
    const body = (await json(incoming)) as Body;
    const problem = problemOf(body, String(incoming.headers["x-api-key"] ?? incoming.headers.authorization));
    if (problem) rejected.push(problem);
    const reply = problem ? { status: 400 } : await answer(body);
    if (reply.status || reply.usageLimitFor) return refuse(reply, response);
    replies++;
    response.writeHead(200, STREAM_HEADERS).end((api === "messages" ? message : completion)(body, reply).join(""));
  });
  await once(server.listen(socket), "listening");
  return { requests, rejected, replies: () => replies, close: () => closeServer(server) };
}

function flatten(parts: string | Part[] = []): Part[] {
  if (typeof parts === "string") return [{ text: parts }];
  return parts.flatMap((part) => [part, ...flatten(part.content), ...flatten(part.output)]);
}

function problemOf({ messages, input }: Body, credential: string) {
  if (!credential.endsWith(KEY) && !credential.endsWith("dummy-login")) return "a credential is required";
  const parts = flatten(messages ?? input);
  const answered = parts.map((part) => (part.type?.endsWith("_output") ? part.call_id : part.tool_use_id));
  const calls = parts.filter(({ type = "" }) => /^tool_use$|_call$/.test(type));
  if (calls.some((call) => !answered.includes(call.call_id ?? call.id))) return "a call has no result";
  return parts.some(({ type, text }) => type === "text" && !text?.trim()) ? "text must hold non-whitespace" : undefined;
}

function describe(body: Body): AgentRequest {
  const items = body.messages ?? body.input ?? [];
  const isReply = ({ role, type }: Part = {}) => role === "assistant" || type?.endsWith("_call");
  const textOf = (parts: Part[]) =>
    flatten(parts.filter(({ role }) => role !== "system" && role !== "developer"))
      .flatMap(({ text }) => text ?? [])
      .join("\n");
  const names = [...(body.tools ?? []), ...items.flatMap(({ tools = [] }) => tools)].flatMap(
    ({ name, type, tools }) => tools?.map((tool) => `${name}__${tool.name}`) ?? name ?? type ?? [],
  );
  const first = items.findIndex(isReply);
  return {
    model: body.model,
    tools: names.filter((name) => name.startsWith(LHA)).map((name) => name.slice(LHA.length + 2)),
    ownTools: names.filter((name) => !name.startsWith(LHA)),
    turn: items.filter((item, index) => isReply(item) && !isReply(items[index - 1])).length,
    brief: textOf(first < 0 ? items : items.slice(0, first)),
    last: textOf(items.slice(items.findLastIndex(isReply) + 1)),
    json: JSON.stringify(body),
  };
}

function message({ model }: Body, { inputTokens = USAGE.input, text, calls = [], ownCalls = [] }: AgentReply) {
  const all = [...ownCalls, ...calls.map(([name, input]) => [`${LHA}__${name}`, input] as const)];
  const content = [
    ...(text ? [{ type: "text", text }] : []),
    ...all.map(([name, input]) => ({ type: "tool_use", id: `toolu_${randomUUID()}`, name, input })),
  ];
  const usage = {
    ...{ input_tokens: inputTokens, output_tokens: USAGE.output, cache_read_input_tokens: USAGE.cache_read },
    ...{
      cache_creation_input_tokens: 0,
      cache_creation: { ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0 },
    },
  };
  return framesOf({ model, content, usage }).map((one) => one.replace("msg_local", `msg_${randomUUID()}`));
}

function completion(_body: Body, { text, calls = [], ownCalls = [] }: AgentReply) {
  const id = randomUUID();
  const items = [
    ...(text ? [{ type: "message", role: "assistant", id, content: [{ type: "output_text", text }] }] : []),
    ...ownCalls.map(([name, input]) => ({ type: "custom_tool_call", call_id: randomUUID(), name, input })),
    ...calls.map(([name, input]) => {
      return { type: "function_call", call_id: randomUUID(), namespace: LHA, name, arguments: JSON.stringify(input) };
    }),
  ];
  const input_tokens = USAGE.input + USAGE.cache_read;
  const usage = {
    ...{ input_tokens, input_tokens_details: { cached_tokens: USAGE.cache_read } },
    ...{ output_tokens: USAGE.output, total_tokens: input_tokens + USAGE.output },
  };
  return [
    frame("response.created", { response: { id } }),
    ...items.map((item) => frame("response.output_item.done", { item })),
    frame("response.completed", { response: { id, usage } }),
  ];
}

/** With the headers and fields of both vendors. */
function refuse({ status = 429, usageLimitFor }: AgentReply, response: ServerResponse) {
  const resets_at = Math.ceil(Date.now() / 1000 + (usageLimitFor ?? 0));
  const limit = {
    "anthropic-ratelimit-unified-status": "rejected",
    "anthropic-ratelimit-unified-reset": resets_at,
    "anthropic-ratelimit-unified-representative-claim": "five_hour",
    "x-codex-primary-used-percent": 100,
    "x-codex-primary-window-minutes": 300,
    "x-codex-primary-reset-at": resets_at,
  };
  const type = { 429: "usage_limit_reached", 401: "authentication_error" }[status] ?? "api_error";
  response.writeHead(status, { "content-type": "application/json", ...(usageLimitFor && limit) });
  response.end(JSON.stringify({ type: "error", error: { type, message: "The endpoint says no.", resets_at } }));
}
