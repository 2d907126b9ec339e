import type { EventOf, Part, ReplyBlock, ToolDefinition, TraceEvent } from "../trace/events.ts";

export type ResultBlock = { type: "tool_result"; tool_use_id: string; content: Part[]; is_error?: true };
export type UserBlock = Part | ResultBlock;
export type HistoryTurn = { role: "user"; content: UserBlock[] } | { role: "assistant"; content: ReplyBlock[] };
export type Call = { type: "tool_use"; id: string; name: string; input: unknown };

/** A request, with its images as the names of files. */
export interface Prompt {
  system: string;
  tools: ToolDefinition[];
  messages: HistoryTurn[];
}

export type SentRequest = Prompt & { model: string };

/** Exactly what the request that got reply number `step` held. */
export function requestAt(events: readonly TraceEvent[], step: number): SentRequest | undefined {
  const index = events.findIndex((event) => event.type === "reply" && event.step === step);
  const reply = events[index];
  if (reply?.type !== "reply") return undefined;
  const history = new History();
  for (const event of events.slice(0, index)) if ("agent" in event && event.agent === reply.agent) history.add(event);
  return { model: reply.model, ...history.prompt(reply) };
}

/** What one agent's events make of its next request. Each request extends the one before, up to a compaction. */
export class History {
  start: EventOf<"agent_started"> | undefined;
  /** The calls of the last reply that have no result yet. */
  calls: Call[] = [];
  /** Messages that no kept reply has seen yet. */
  notes: EventOf<"message">[] = [];
  /** The provider of the replies that are kept as they came. */
  provider: string | undefined;
  #turns: HistoryTurn[] = [];
  /** The rest of the next user turn: results, then what must follow them. */
  #results: ResultBlock[] = [];
  #after: Part[] = [];
  #question: Part[] = [];

  add(event: TraceEvent): void {
    if (event.type === "agent_started") this.start = event;
    else if (event.type === "message" && event.aside) this.#question = event.content;
    else if (event.type === "message") this.notes[event.kind === "brief" ? "unshift" : "push"](event);
    else if (event.type === "reply" && !event.discarded && !event.aside) this.#addReply(event);
    else if (event.type === "tool_result") this.#addResult(event);
    else if (event.type === "compacted") this.#restart(event.content);
    else if (event.type === "retry" && event.drop) this.#drop(event.drop);
  }

  prompt(request: Pick<EventOf<"reply">, "aside" | "unseen"> = {}): Prompt {
    const content = [...this.#nextTurn(request.unseen), ...(request.aside ? this.#question : [])];
    // After a paused turn there is nothing to say: the reply is sent back for the model to go on.
    const messages: HistoryTurn[] = content.length > 0 ? [...this.#turns, { role: "user", content }] : [...this.#turns];
    return { system: this.start?.system ?? "", tools: this.start?.tools ?? [], messages };
  }

  /** The images that came with the last results, which the model has not seen yet. */
  unseenImages(): Part[] {
    return [...this.#results.flatMap((result) => result.content), ...this.#after].filter(isImage);
  }

  #nextTurn(unseen = 0): UserBlock[] {
    const notes = this.notes.slice(0, this.notes.length - unseen);
    return [...this.#results, ...this.#after, ...notes.flatMap((note) => sayable(note.content))];
  }

  #addReply(reply: EventOf<"reply">): void {
    const content = this.#nextTurn(reply.unseen);
    if (content.length > 0) this.#turns.push({ role: "user", content });
    this.#turns.push({ role: "assistant", content: reply.content });
    this.notes = this.notes.slice(this.notes.length - (reply.unseen ?? 0));
    this.#results = [];
    this.#after = [];
    this.calls = reply.content.filter(isCall);
    this.provider = reply.provider ?? "anthropic";
  }

  #addResult({ id, content, is_error }: EventOf<"tool_result">): void {
    this.calls = this.calls.filter((call) => call.id !== id);
    const result: ResultBlock = { type: "tool_result", tool_use_id: id, content };
    // An error result may hold only text, so its images follow the results.
    this.#results.push(is_error ? { ...result, content: content.filter((part) => !isImage(part)), is_error } : result);
    if (is_error) this.#after.push(...content.filter(isImage));
  }

  #restart(content: Part[]): void {
    this.#turns = [];
    this.provider = undefined;
    this.#results = [];
    this.#after = sayable(content);
    this.notes = this.notes.filter((note) => note.kind !== "brief");
  }

  /** Thinking goes in either case: its signatures cover the images before it. */
  #drop(what: "thinking" | "images"): void {
    const without = <Block extends UserBlock>(blocks: Block[]): (Block | Part)[] =>
      what === "images" ? blocks.map(withoutImages) : blocks;
    this.#turns = this.#turns.map((turn) =>
      turn.role === "user"
        ? { role: "user", content: without(turn.content) }
        : { role: "assistant", content: portable(turn.content) },
    );
    this.provider = undefined;
    // A paused turn can go on only from what has just been taken out.
    if (this.#nextTurn().length === 0) this.#after = sayable([]);
    this.#results = this.#results.map((result) => ({ ...result, content: without(result.content) }));
    this.#after = without(this.#after);
    this.notes = this.notes.map((note) => ({ ...note, content: without(note.content) }));
  }
}

export function isCall(block: ReplyBlock): block is Call {
  return block.type === "tool_use";
}

export function isThinking(block: ReplyBlock): boolean {
  return block.type === "thinking" || block.type === "redacted_thinking";
}

export function isImage(block: UserBlock): boolean {
  return block.type === "image";
}

export function textOf(content: readonly (Part | ReplyBlock)[]): string {
  return content.flatMap((block) => (block.type === "text" ? [String(block.text)] : [])).join("\n");
}

/** A reply as any provider can take it back: its words and its calls. */
function portable(content: ReplyBlock[]): ReplyBlock[] {
  const blocks = content.flatMap((block): ReplyBlock[] => {
    if (block.type === "text") return [{ type: "text", text: block.text }];
    return isCall(block) ? [{ type: "tool_use", id: block.id, name: block.name, input: block.input }] : [];
  });
  return blocks.length > 0 ? blocks : [{ type: "text", text: "(Searching the web.)" }];
}

/** Anyone may append a message, and the API refuses blank text and lone surrogates. */
function sayable(content: Part[]): Part[] {
  const parts = content
    .filter((part) => part.type !== "text" || part.text.trim() !== "")
    .map((part) => (part.type === "text" ? { ...part, text: part.text.toWellFormed() } : part));
  return parts.length > 0 ? parts : [{ type: "text", text: "Go on." }];
}

function withoutImages<Block extends UserBlock>(block: Block): Block | Part {
  if (block.type === "tool_result") return { ...block, content: block.content.map(withoutImages) };
  return isImage(block) ? { type: "text", text: "[An image was left out: the model service refused it.]" } : block;
}
