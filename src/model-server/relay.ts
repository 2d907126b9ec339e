import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { LhaError } from "../platform/errors.ts";
import { readUserText } from "../platform/files.ts";
import { PromptCache, prefixKeys } from "./cache.ts";
import { type Endpoint, frame, STREAM_HEADERS, serveMessages, streamOf } from "./endpoint.ts";
import { type Exchange, exchangeFile, FOLDERS, label, readExchanges, saveExchanges, writeWhole } from "./mailbox.ts";
import { openRecording } from "./recording.ts";
import { parseReply, REPLY_FORMAT, type WrittenReply } from "./reply-format.ts";
import { blocksOf, roleOf, type WireBlock, type WireRequest, wireText } from "./wire.ts";

const POLL_MS = 100;
const PING_MS = 10_000;

export interface RelayOptions {
  port?: number;
  /** The file of a recording, to which each reply is added. */
  record?: string;
  /** Hears of each request as it starts to wait, by the path of its text. */
  onRequest?(file: string): void;
}

/** What the reader of a request knows already. */
interface Known {
  /** How many blocks of the messages, and from which request. */
  blocks: number;
  from?: Exchange;
  /** The request that showed this system prompt and these tools. */
  headFrom?: Exchange;
}

/** Serves the Messages API from files in `dir`: each request is written there, and waits for its reply to appear. */
export async function serveRelay(dir: string, options: RelayOptions = {}): Promise<Endpoint> {
  for (const folder of FOLDERS) mkdirSync(join(dir, folder), { recursive: true });
  const record = options.record === undefined ? undefined : openRecording(options.record);
  const cache = new PromptCache();
  const exchanges = readExchanges(dir);
  const waiting = new Map<ServerResponse, Exchange>();
  const save = (): void => {
    const open = new Set(waiting.values());
    for (const exchange of exchanges) {
      if (exchange.state !== "delivered") exchange.state = open.has(exchange) ? "open" : "withdrawn";
    }
    saveExchanges(dir, exchanges);
  };
  save();

  return serveMessages(async (request, response) => {
    if (!request.stream) throw new Error("stream: the relay only streams, since a reply may take hours");
    const exchange = exchangeFor(dir, exchanges, request);
    waiting.set(response, exchange);
    save();
    options.onRequest?.(exchangeFile(dir, exchange, "request.txt"));
    response.writeHead(200, STREAM_HEADERS).write(frame("ping"));
    const pings = setInterval(() => response.write(frame("ping")), PING_MS);
    try {
      const reply = await replyTo(dir, exchange, response);
      if (!reply) return;
      if (exchange.state !== "delivered") record?.(roleOf(request), reply);
      exchange.state = "delivered";
      response.end(streamOf(reply, exchange.number, request, cache));
    } finally {
      clearInterval(pings);
      waiting.delete(response);
      save();
    }
  }, options.port);
}

/** The exchange that this request repeats, or a new one, written out. */
function exchangeFor(dir: string, exchanges: Exchange[], request: WireRequest): Exchange {
  const keys = prefixKeys(request);
  const key = keys.at(-1) ?? "";
  // The latest reply may have been lost on its way. An older one was used, so its request is now a new question.
  const repeated = exchanges.findLast(
    (old) => old.key === key && (old.state !== "delivered" || old === exchanges.at(-1)),
  );
  if (repeated) return repeated;

  const folder = roleOf(request) === "reviewer" ? "reviewer" : "main";
  const headBlocks = (request.tools?.length ?? 0) + blocksOf(request.system).length;
  const head = keys[headBlocks - 1] ?? "";
  const answered = exchanges.filter((old) => old.state === "delivered" && old.folder === folder);
  const byKey = new Map(answered.map((old) => [old.key, old]));
  const seen = keys.slice(0, -1).findLastIndex((prefix) => byKey.has(prefix));
  const from = byKey.get(keys[seen] ?? "");
  const number = exchanges.length + 1;
  const exchange: Exchange = { number, folder, key, head, state: "open" };
  const headFrom = answered.find((old) => old.head === head);
  writeRequest(dir, exchange, request, { blocks: from ? seen + 1 - headBlocks : 0, from, headFrom });
  exchanges.push(exchange);
  return exchange;
}

/** Waits for a well-formed reply file, or until the client hangs up. A malformed one is renamed and explained. */
async function replyTo(dir: string, exchange: Exchange, response: ServerResponse): Promise<WrittenReply | undefined> {
  const file = exchangeFile(dir, exchange, "reply.txt");
  const problemFile = exchangeFile(dir, exchange, "problem.txt");
  for (let before: string | undefined; !response.destroyed; await delay(POLL_MS)) {
    try {
      const text = readUserText(file, 20e6);
      // A file that is still being written changes between two looks.
      const settled = text && text === before;
      before = text;
      if (!settled) continue;
      const reply = parseReply(text);
      rmSync(problemFile, { force: true });
      return reply;
    } catch (error) {
      if (!(error instanceof LhaError)) throw error;
      renameSync(file, exchangeFile(dir, exchange, "rejected.txt"));
      writeWhole(problemFile, `${error.message}\n${error.hint}\n`);
    }
  }
  return undefined;
}

/** Writes the part of a request that is new to its reader as text, with the images beside it. */
function writeRequest(dir: string, exchange: Exchange, request: WireRequest, known: Known): void {
  const blocks = request.messages.flatMap(({ role, content }) => blocksOf(content).map((block) => ({ role, block })));
  const toolNames = new Map(blocks.map(({ block }) => [block.id, block.name]));
  let images = 0;
  const show = (block: WireBlock): string => {
    if (block.type === "tool_use") return `@@call ${block.name} ${JSON.stringify(block.input)}`;
    if (block.type === "tool_result") return blocksOf(block.content).map(show).join("\n");
    if (block.type !== "image") return block.text ?? `[${block.type}]`;
    const file = exchangeFile(
      dir,
      exchange,
      `image-${++images}.${block.source?.media_type === "image/jpeg" ? "jpg" : "png"}`,
    );
    writeFileSync(file, Buffer.from(block.source?.data ?? "", "base64"));
    return `[An image, to look at: ${file}]`;
  };

  const fresh = blocks.slice(known.blocks);
  // A continued conversation begins with the reader's own last reply.
  const own = known.from ? fresh.findIndex(({ role }) => role !== "assistant") : 0;
  const sections = fresh.slice(Math.max(0, own)).map(({ role, block }) => {
    if (block.type !== "tool_result") return section(role === "assistant" ? "you, earlier" : "message", show(block));
    return section(`${block.is_error ? "ERROR from" : "result of"} ${toolNames.get(block.tool_use_id)}`, show(block));
  });
  const place = known.from
    ? `goes on from request ${label(known.from.number)}`
    : "A NEW CONVERSATION: it knows nothing of any before it";
  const text = [
    `===== request ${label(exchange.number)} (${roleOf(request)}): ${place} =====`,
    ...(known.from ? [] : headSections(dir, request, known)),
    ...sections,
    `===== end of request ${label(exchange.number)} =====\n`,
  ];
  writeWhole(exchangeFile(dir, exchange, "request.txt"), text.join("\n\n"));
}

function headSections(dir: string, { system, tools = [] }: WireRequest, { headFrom }: Known): string[] {
  if (headFrom) {
    const file = exchangeFile(dir, headFrom, "request.txt");
    return [`The system prompt and the tools (${tools.map(({ name }) => name).join(", ")}) are those in ${file}`];
  }
  const definitions = tools.map(
    (tool) => `${tool.name}: ${tool.description ?? ""}\n  ${JSON.stringify(tool.input_schema)}`,
  );
  return [
    section("system prompt", wireText(system)),
    section("tools", definitions.join("\n") || "None."),
    section(
      "how to reply",
      `${REPLY_FORMAT}\nA reply that ends the work gets no answer. Others may answer the requests whose numbers you do not see.`,
    ),
  ];
}

function section(title: string, body: string): string {
  return `----- ${title} -----\n${body}`;
}
