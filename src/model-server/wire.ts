/** The parts of the Messages API that a server of it needs, as they arrive. */
export interface WireBlock {
  type: string;
  text?: string;
  id?: string;
  name?: string;
  input?: unknown;
  tool_use_id?: string;
  is_error?: boolean;
  content?: string | WireBlock[];
  source?: { media_type?: string; data?: string };
  thinking?: string;
  signature?: string;
  cache_control?: { ttl?: string } | null;
}

interface WireMessage {
  role: string;
  content: string | WireBlock[];
}

export interface WireRequest {
  model: string;
  stream?: boolean;
  system?: string | WireBlock[];
  tools?: { name: string; description?: string; input_schema?: unknown }[];
  messages: WireMessage[];
}

export interface WireUsage {
  input_tokens: number;
  output_tokens: number;
  cache_read_input_tokens: number;
  cache_creation_input_tokens: number;
  cache_creation: { ephemeral_5m_input_tokens: number; ephemeral_1h_input_tokens: number };
}

export function blocksOf(content: string | WireBlock[] | undefined): WireBlock[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}

/** The text of some content, that of its tool results included. */
export function wireText(content: string | WireBlock[] | undefined): string {
  return blocksOf(content)
    .flatMap((block) => (block.type === "tool_result" ? [wireText(block.content)] : (block.text ?? [])))
    .join("\n");
}

const serialised = new WeakMap<object, string>();

/** A block as JSON, without its cache marker: moving a marker changes no conversation. */
export function unmarked(block: object): string {
  const json = serialised.get(block) ?? JSON.stringify({ ...block, cache_control: undefined });
  serialised.set(block, json);
  return json;
}

/** Each role is known by the tool that ends its work. */
const ROLES = { verdict: "reviewer", submit: "coder", finish_setup: "initializer" } as const;

export type RequestRole = (typeof ROLES)[keyof typeof ROLES] | "other";

export function roleOf({ tools = [] }: WireRequest): RequestRole {
  return Object.entries(ROLES).find(([ending]) => tools.some(({ name }) => name === ending))?.[1] ?? "other";
}
