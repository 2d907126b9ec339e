// Chat Completions, as OpenAI defined it and as other servers have extended it.
import type OpenAI from "openai";
import { type Adapter, type Connection, type Message, NotTheApi, type Request, replyIn } from "../adapter.ts";
import type { ReplyBuilder } from "../stream.ts";
import { countTokens, isText, openaiClient, type Piece, piecesOf, readStream, resultOf, textIn } from "./openai.ts";

type ChatMessage = OpenAI.ChatCompletionMessageParam;
/** Servers give a model's reasoning under one of these names, and want it back under the same. */
const REASONING = ["reasoning_content", "reasoning"] as const;
/** `extra_content` holds the signature of Gemini's reasoning. */
type CallDelta = Partial<OpenAI.ChatCompletionChunk.Choice.Delta.ToolCall> & { extra_content?: unknown };
type Delta = Pick<OpenAI.ChatCompletionChunk.Choice.Delta, "content" | "refusal"> &
  Partial<Record<(typeof REASONING)[number], unknown>> & { tool_calls?: CallDelta[] };
type Chunk = Pick<OpenAI.ChatCompletionChunk, "usage"> & {
  choices?: { delta?: Delta; message?: Delta; finish_reason?: string | null }[];
};

const STOP_REASONS: Record<string, string> = { length: "max_tokens", content_filter: "refusal" };

export function chat(connection: Connection): Adapter {
  const client = openaiClient(connection);
  return {
    async receive(request, signal, builder) {
      const reader = new ChunkReader(builder);
      await readStream(
        client.chat.completions.create(bodyOf(request), { signal }),
        connection.silenceMs,
        (chunk) => reader.add(chunk),
        (body) => {
          if (!Object(body).choices?.[0]?.message) throw new NotTheApi();
          reader.add(body as Chunk);
        },
      );
      // Not before: the usage follows the reason for the end.
      builder.ended = reader.finished;
    },
  };
}

function bodyOf({
  model,
  system,
  tools,
  messages,
  maxTokens,
  effort,
  extras,
}: Request): OpenAI.ChatCompletionCreateParamsStreaming {
  const turns = messages.flatMap((turn) =>
    turn.role === "user" ? userMessages(turn) : ownMessage(turn, extras.has("thinking")),
  );
  const functions = tools.map(({ name, description, input_schema }) => ({
    name,
    description,
    parameters: input_schema,
  }));
  return {
    model,
    stream: true,
    stream_options: extras.has("stream_usage") ? { include_usage: true } : undefined,
    [extras.has("max_tokens") ? "max_tokens" : "max_completion_tokens"]: maxTokens,
    reasoning_effort: extras.has("effort") ? effort : undefined,
    tools: tools.length > 0 ? functions.map((definition) => ({ type: "function", function: definition })) : undefined,
    messages: system ? [{ role: "system", content: system }, ...turns] : turns,
  };
}

/** A tool's message holds only text, so its images follow in the user's. */
function userMessages({ content }: Message): ChatMessage[] {
  const results = content.flatMap((block) =>
    block.type === "tool_result" ? [{ id: block.tool_use_id, pieces: resultOf(block) }] : [],
  );
  const answers = results.map(
    ({ id, pieces }): ChatMessage => ({ role: "tool", tool_call_id: id, content: textIn(pieces) }),
  );
  const images = results.flatMap(({ pieces }) => pieces.filter((piece) => "image" in piece));
  const rest = [
    ...(images.length > 0 ? [{ text: "The images of these results:" }, ...images] : []),
    ...piecesOf(content),
  ];
  if (rest.length === 0) return answers;
  return [...answers, { role: "user", content: isText(rest) ? textIn(rest) : rest.map(partOf) }];
}

function partOf(piece: Piece): OpenAI.ChatCompletionContentPart {
  return "text" in piece ? { type: "text", text: piece.text } : { type: "image_url", image_url: { url: piece.image } };
}

function ownMessage(turn: Message, withReasoning: boolean): ChatMessage {
  const blocks = replyIn(turn);
  const calls = blocks
    .filter(({ type }) => type === "tool_use")
    .map(({ id, name, input, extra_content }) => {
      const call = { name: String(name), arguments: JSON.stringify(input) };
      return { type: "function" as const, id: String(id), function: call, extra_content };
    });
  const thought = withReasoning ? blocks.find(({ type }) => type === "thinking") : undefined;
  return {
    role: "assistant",
    content: textIn(piecesOf(turn.content)) || null,
    tool_calls: calls.length > 0 ? calls : undefined,
    ...(thought && { [String(thought.field)]: thought.thinking }),
  };
}

/** Some servers count reasoning only in the total, though they bill it as output. */
function outputOf({ prompt_tokens, completion_tokens, total_tokens }: OpenAI.CompletionUsage): number {
  return Math.max(completion_tokens || 0, total_tokens - prompt_tokens || 0);
}

class ChunkReader {
  finished = false;
  readonly #builder: ReplyBuilder;
  /** Some servers number no call, or give them all one number. A new id starts a new call in any case. */
  readonly #ids = new Map<number | undefined, string>();

  constructor(builder: ReplyBuilder) {
    this.#builder = builder;
  }

  add({ choices, usage }: Chunk): void {
    const builder = this.#builder;
    const [{ delta, message, finish_reason } = {}] = choices ?? [];
    const said = delta ?? message ?? {};
    builder.started = true;
    const field = REASONING.find((name) => typeof said[name] === "string" && said[name] !== "");
    if (field) {
      builder.at("thinking", { type: "thinking", field });
      builder.write("thinking", "thinking", String(said[field]));
    }
    if (said.content) builder.write("text", "text", said.content);
    if (said.refusal) builder.refusal = (builder.refusal ?? "") + said.refusal;
    for (const [place, call] of (said.tool_calls ?? []).entries())
      this.#addCall(message ? { ...call, index: place } : call);
    if (usage) countTokens(builder, usage.prompt_tokens, outputOf(usage), usage.prompt_tokens_details);
    if (!finish_reason && !message) return;
    builder.stopReason = builder.refusal === undefined ? STOP_REASONS[finish_reason ?? ""] : "refusal";
    this.finished = finish_reason !== "error";
  }

  #addCall({ index, id, function: piece, extra_content }: CallDelta): void {
    if (id) this.#ids.set(index, id);
    const open = this.#builder.at(`call ${index} ${this.#ids.get(index)}`, { type: "tool_use", id });
    if (piece?.name) open.block.name = piece.name;
    if (extra_content) open.block.extra_content = extra_content;
    // Some servers send the arguments as an object.
    const input: unknown = piece?.arguments ?? "";
    open.json += typeof input === "string" ? input : JSON.stringify(input);
  }
}
