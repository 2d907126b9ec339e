// The stand-in for a model: a loopback server that speaks one provider's API and scripts its replies.
import { randomBytes } from "node:crypto";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { PromptCache, promptBlocks, tokensIn } from "../../src/model-server/cache.ts";
import {
  blocksOf,
  type RequestRole,
  roleOf,
  type WireBlock,
  type WireRequest,
  type WireUsage,
  wireText,
} from "../../src/model-server/wire.ts";
import type { Provider } from "../../src/platform/access.ts";
import { closeServer, listenOnLoopback } from "../../src/platform/network.ts";
import { chat } from "./services/chat.ts";
import { anthropic, bedrock, foundry, vertex } from "./services/claude.ts";
import { responses } from "./services/responses.ts";
import { invalid, notFound, sendJson } from "./services/service.ts";
import { type Fault, injectFault } from "./stand-in-faults.ts";
import { signedThinking } from "./stand-in-thinking.ts";

export interface StandInRequest {
  /** In the form of the Messages API, whatever the provider. */
  body: WireRequest & Record<string, unknown>;
  /** As it came. */
  sent: Record<string, unknown>;
  headers: IncomingHttpHeaders;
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
  thinking?: string;
  text?: string;
  /** An input that is a string is sent as it is, in place of JSON. */
  calls?: [name: string, input: unknown][];
  /** Blocks to send in place of thinking, text and calls. */
  content?: WireBlock[];
  stop_reason?: string;
  /** The API's fields. If any input field is given, the others are 0 and the cache model is left out. */
  usage?: Partial<WireUsage> & { server_tool_use?: object };
  delayMs?: number;
  fault?: Fault;
}

export interface StandInOptions {
  provider?: Provider;
  /** What `models.retrieve` says of any model. Without it, the server does not say, as most gateways do not. */
  traits?: object;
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

const SERVICES = { anthropic, bedrock, vertex, foundry, openai: responses, "openai-compatible": chat };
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
  const paused = new Set<string>();

  const service = SERVICES[options.provider ?? "anthropic"];

  async function answer(incoming: IncomingMessage, response: ServerResponse) {
    if (incoming.method !== "POST") {
      const isKnown = options.traits && incoming.url?.startsWith("/v1/models/");
      return isKnown ? sendJson(response, 200, options.traits) : service.fail(response, notFound("Not found"));
    }
    const json = await text(incoming);
    const body = service.read(incoming, json, { ...options, paused });
    if ("status" in body) {
      rejected.push(body.message);
      return service.fail(response, body);
    }
    const sent = service === anthropic ? body : JSON.parse(json);
    const request = { ...describe(body), sent, headers: incoming.headers };
    if (options.keep !== false) requests.push(request);
    const reply = await (async () => script(request))().catch((error) => void rejected.push(`script: ${error?.stack}`));
    if (!reply) {
      const message = `The script has no reply. ${rejected.at(-1) ?? ""}`;
      return service.fail(response, { status: 410, type: "api_error", message });
    }
    if (reply.delayMs) await waitWhileOpen(reply.delayMs, response);

    const content = reply.content ?? [
      ...(options.thinking === false ? [] : [signedThinking(body, reply.thinking)]),
      ...(reply.text ? [{ type: "text", text: reply.text }] : []),
      ...(reply.calls ?? []).map(([name, input]) => ({ type: "tool_use", id: newId(), name, input })),
    ];
    if (reply.stop_reason === "pause_turn") paused.add(wireText(content));
    const frames = () => {
      const given = Object.keys(reply.usage ?? {}).some((field) => field in NO_INPUT);
      const usage = { ...(given ? NO_INPUT : cache.use(body)), output_tokens: tokensIn(content), ...reply.usage };
      const refusal = { type: "refusal", category: "cyber", explanation: "Declined by the stand-in." };
      const stop_details = reply.stop_reason === "refusal" ? refusal : undefined;
      const whole = { model: body.model, content, usage, stop_reason: reply.stop_reason, stop_details };
      return service.frames(whole, sent).map((frame) => Buffer.from(frame));
    };
    if (reply.fault) injectFault(reply.fault, service, response, frames);
    else response.writeHead(200, { "content-type": service.contentType }).end(Buffer.concat(frames()));
  }

  const server = createServer({ noDelay: true, keepAliveTimeout: 60_000 }, (incoming, response) => {
    answer(incoming, response).catch((error) => service.fail(response, invalid(error.message)));
  });
  const url = await listenOnLoopback(server, 0);
  return { url, close: () => closeServer(server), env: service.env(url), requests, rejected };
}

function describe(body: WireRequest) {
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
