import { z } from "zod";
import { parseStrictJson } from "../platform/json.ts";
import type { ToolDefinition } from "../trace/events.ts";

export interface ToolResult<Value = never> {
  text: string;
  /** PNG or JPEG images for the model to see. */
  images?: Uint8Array[];
  error?: boolean;
  /** Ends the agent's work with this value, which must be plain JSON. */
  value?: Value;
}

export interface ToolCall {
  /** The id that the model gave the call. It is the same after a resume. */
  id: string;
  /** Aborted when the work must end at once. */
  signal: AbortSignal;
}

/** One schema gives a tool its wire definition, its input type and its validation. */
export interface Tool<Value = never, Input = unknown> {
  name: string;
  description: string;
  schema: z.ZodType<Input>;
  /** If lha died during this call, a resume runs it again. Any other is reported to the model as interrupted. */
  repeatable?: boolean;
  /** What this throws becomes an error result. Only an `LhaError`, a full disk or an abort stops the session. */
  run(input: Input, call: ToolCall): Promise<ToolResult<Value>>;
}

export function defineTool<Input, Value = never>(tool: Tool<Value, Input>): Tool<Value> {
  return tool;
}

/** Some models send a list or an object as a string of JSON. Where the schema wants no string, that is taken. */
export function parseInput<Input>(schema: z.ZodType<Input>, input: unknown): z.ZodSafeParseResult<Input> {
  const parsed = schema.safeParse(input);
  const wrong = parsed.error?.issues.filter(({ code }) => code === "invalid_type" || code === "invalid_union") ?? [];
  const decoded = wrong.reduce((value, { path }) => decodeAt(value, path), input);
  return decoded === input ? parsed : parseInput(schema, decoded);
}

/** `value` itself, unless what lies at `path` is the JSON of a list or an object. */
function decodeAt(value: unknown, [key, ...rest]: PropertyKey[]): unknown {
  if (key === undefined) {
    const decoded = typeof value === "string" ? parseStrictJson(value) : undefined;
    return typeof decoded === "object" && decoded !== null ? decoded : value;
  }
  const inner = Object(value)[key];
  const decoded = decodeAt(inner, rest);
  if (decoded === inner) return value;
  return Array.isArray(value) ? value.with(Number(key), decoded) : { ...Object(value), [key]: decoded };
}

/** What a model is told of a tool, without the parts of JSON Schema that cost tokens and say nothing. */
export function definitionOf({ name, description, schema }: Tool<unknown>): ToolDefinition {
  const { $schema: _dialect, ...input_schema } = z.toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    override: ({ jsonSchema }) => {
      // llama.cpp makes a grammar of a schema, and refuses most patterns. The input is still held to them here.
      delete jsonSchema.pattern;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  return { name, description, input_schema };
}
