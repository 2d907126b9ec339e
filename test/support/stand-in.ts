// The only stand-in of the tests: a loopback server that speaks the streaming Messages API and scripts its replies.
import { randomBytes } from "node:crypto";
import type { ServerResponse } from "node:http";
import { setTimeout as delay } from "node:timers/promises";
import { PromptCache, promptBlocks, tokensIn } from "../../src/model-server/cache.ts";
import { framesOf, STREAM_HEADERS, sendError, serveMessages } from "../../src/model-server/endpoint.ts";
import {
  blocksOf,
  type RequestRole,
  roleOf,
  type WireBlock,
  type WireRequest,
  type WireUsage,
  wireText,
} from "../../src/model-server/wire.ts";
import { type Fault, injectFault } from "./stand-in-faults.ts";
import { brokenRule } from "./stand-in-rules.ts";
import { signedThinking } from "./stand-in-thinking.ts";

export interface StandInRequest {
  body: WireRequest & Record<string, unknown>;
  role: RequestRole;
  tools: string[];
  system: string;
  /** Assistant messages so far. It starts again from 0 after a compaction. */
  turn: number;
  /** The first user text. */
  brief: string;
  /** The text of the last user message, results included. */
  last: string;
  results: { text: string; isError: boolean }[];
  /** The prompt's size. */
  tokens: number;
}

export interface StandInReply {
  text?: string;
  /** An input that is a string is sent as it is, in place of JSON. */
  calls?: [name: string, input: unknown][];
  /** Blocks to send in place of thinking, text and calls. */
  content?: WireBlock[];
  stop_reason?: string;
  /** The API's fields. If any input field is given, the others are 0 and the cache model is left out. */
  usage?: Partial<WireUsage>;
  delayMs?: number;
  fault?: Fault;
}

export interface StandInOptions {
  /** Whether replies begin with a signed thinking block. They do by default. */
  thinking?: boolean;
  /** The context window in tokens. */
  window?: number;
  /** Models to know besides the API's own. */
  models?: string[];
  /** The cache's clock. */
  now?: () => number;
  /** Set to false to keep no requests, in a long run. */
  keep?: boolean;
}

export type Script = (request: StandInRequest) => StandInReply | Promise<StandInReply>;
export type StandIn = Awaited<ReturnType<typeof startStandIn>>;

const NO_INPUT = {
  input_tokens: 0,
  cache_read_input_tokens: 0,
  cache_creation_input_tokens: 0,
  cache_creation: { ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0 },
};

export function call(name: string, input: unknown = {}): StandInReply {
  return { calls: [[name, input]] };
}

export async function startStandIn(script: Script, options: StandInOptions = {}) {
  const requests: StandInRequest[] = [];
  /** What broke the API's rules, and what the script threw. */
  const rejected: string[] = [];
  const cache = new PromptCache(options.now);
  /** The text of each reply that paused its turn. Only such a reply may end a request. */
  const paused = new Set<string>();

  const endpoint = await serveMessages(async (body, response, incoming) => {
    const broken = brokenRule(body, incoming.headers, { ...options, paused });
    if (broken) {
      rejected.push(broken.message);
      return sendError(response, broken.status, broken.type, broken.message);
    }
    const request = describe(body);
    if (options.keep !== false) requests.push(request);
    const reply = await (async () => script(request))().catch((error) => void rejected.push(`script: ${error?.stack}`));
    if (!reply) return sendError(response, 410, "api_error", `The script has no reply. ${rejected.at(-1) ?? ""}`);
    if (reply.delayMs) await waitWhileOpen(reply.delayMs, response);

    const content = reply.content ?? [
      ...(options.thinking === false ? [] : [signedThinking(body)]),
      ...(reply.text ? [{ type: "text", text: reply.text }] : []),
      ...(reply.calls ?? []).map(([name, input]) => ({ type: "tool_use", id: newId(), name, input })),
    ];
    if (reply.stop_reason === "pause_turn") paused.add(wireText(content));
    const frames = () => {
      const given = Object.keys(reply.usage ?? {}).some((field) => field in NO_INPUT);
      const usage = { ...(given ? NO_INPUT : cache.use(body)), output_tokens: tokensIn(content), ...reply.usage };
      const refusal = { type: "refusal", category: "cyber", explanation: "Declined by the stand-in." };
      const stop_details = reply.stop_reason === "refusal" ? refusal : undefined;
      return framesOf({ model: body.model, content, usage, stop_reason: reply.stop_reason, stop_details });
    };
    if (reply.fault) injectFault(reply.fault, response, frames);
    else response.writeHead(200, STREAM_HEADERS).end(frames().join(""));
  });
  const env = { ANTHROPIC_BASE_URL: endpoint.url, ANTHROPIC_API_KEY: "dummy-key-for-tests" };
  return { ...endpoint, env, requests, rejected };
}

function describe(body: WireRequest): StandInRequest {
  const tools = (body.tools ?? []).map(({ name }) => name);
  const last = body.messages.findLast(({ role }) => role === "user")?.content;
  return {
    body: body as StandInRequest["body"],
    role: roleOf(body),
    tools,
    system: wireText(body.system),
    turn: body.messages.filter(({ role }) => role === "assistant").length,
    brief: wireText(body.messages[0]?.content),
    last: wireText(last),
    results: blocksOf(last)
      .filter(({ type }) => type === "tool_result")
      .map((result) => ({ text: wireText(result.content), isError: result.is_error === true })),
    tokens: tokensIn(promptBlocks(body)),
  };
}

async function waitWhileOpen(ms: number, response: ServerResponse) {
  const closed = new AbortController();
  response.once("close", () => closed.abort());
  await delay(ms, undefined, { signal: closed.signal }).catch(() => {});
}

function newId() {
  return `toolu_${randomBytes(9).toString("hex")}`;
}
