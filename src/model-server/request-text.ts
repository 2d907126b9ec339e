import { writeFileSync } from "node:fs";
import { type Exchange, exchangeFile, label, writeWhole } from "./mailbox.ts";
import { REPLY_FORMAT } from "./reply-format.ts";
import { blocksOf, roleOf, type WireBlock, type WireRequest, wireText } from "./wire.ts";

/** What the reader of a request knows already. */
export interface Known {
  /** How many blocks of the messages, and from which request. */
  blocks: number;
  from?: Exchange;
  /** The request that showed this system prompt and these tools. */
  headFrom?: Exchange;
}

/** Writes the part of a request that is new to its reader as text, with the images beside it. */
export function writeRequest(dir: string, exchange: Exchange, request: WireRequest, known: Known): void {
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
    ...(known.from ? [] : head(dir, request, known)),
    ...sections,
    `===== end of request ${label(exchange.number)} =====\n`,
  ];
  writeWhole(exchangeFile(dir, exchange, "request.txt"), text.join("\n\n"));
}

function head(dir: string, { system, tools = [] }: WireRequest, { headFrom }: Known): string[] {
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
