// What OpenAI's two APIs have in common.
import type { IncomingMessage } from "node:http";
import { promptBlocks, tokensIn } from "../../../src/model-server/cache.ts";
import type { WireBlock, WireRequest, WireUsage } from "../../../src/model-server/wire.ts";
import { invalid, KEY, type Known, NO_KEY, notFound, REQUEST_ID, type Service, sendJson } from "./service.ts";

const MODELS = /^gpt-5\.\d(-\w+)?$/;

export const data = (event: object) => `data: ${JSON.stringify(event)}\n\n`;

export const OPENAI: Pick<Service, "env" | "contentType" | "fail"> = {
  env: (url) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: KEY }),
  contentType: "text/event-stream",
  fail(response, { status, type, message, code }) {
    const error = { message, type, param: null, code: code ?? null };
    if (response.headersSent) response.end(data({ error }));
    else sendJson(response, status, { error }, { "x-request-id": REQUEST_ID });
  },
};

interface Api {
  path: string;
  fields: string;
  problems(sent): Iterable<string>;
  /** The request in the form of the Messages API. */
  translate(sent): Omit<WireRequest, "model">;
}

export function reader({ path, fields, problems, translate }: Api): Service["read"] {
  return ({ url, headers }: IncomingMessage, text: string, { models, window = 1_000_000 }: Known) => {
    if (url !== path) return notFound(`Invalid URL (POST ${url})`);
    if (headers.authorization !== `Bearer ${KEY}`) return NO_KEY;
    const sent = JSON.parse(text);
    if (!MODELS.test(sent.model) && !models?.includes(sent.model))
      return { ...notFound(`The model \`${sent.model}\` does not exist`), code: "model_not_found" };
    const unknown = extraField(sent, fields);
    const [problem] = unknown ?? problems(sent);
    if (problem) return invalid(problem);
    const body = { ...translate(sent), model: sent.model };
    const blocks = promptBlocks(body);
    const tooLong = invalid(`This model's maximum context length is ${window} tokens.`);
    if (tokensIn(blocks) > window) return { ...tooLong, code: "context_length_exceeded" };
    // These services cache every prompt, unasked.
    Object.assign(blocks.at(-1) ?? {}, { cache_control: {} });
    return body;
  };
}

export function extraField(value: object, fields: string) {
  const unknown = Object.keys(value).find((field) => !fields.split(" ").includes(field));
  return unknown ? [`Unknown parameter: '${unknown}'.`] : undefined;
}

export function* functionProblems({ name, parameters }) {
  if (!/^[\w-]{1,64}$/.test(name)) yield "Invalid 'tools.name': string does not match pattern.";
  if (parameters?.type !== "object" || parameters.anyOf || parameters.oneOf)
    yield `Invalid schema for function '${name}': schema must have type 'object' at the top level.`;
}

export function imageOf(url: string): WireBlock {
  const [, media_type, data] = /^data:(image\/(?:png|jpeg|gif|webp));base64,(.+)$/.exec(url) ?? [];
  if (!data) throw new Error("Invalid image: expected a base64-encoded data URL with an image MIME type.");
  return { type: "image", source: { media_type, data } };
}

/** lha marks a failure in the result's text, as these APIs have no field for it. */
export function resultOf(tool_use_id: string, content: WireBlock[]): WireBlock {
  return { type: "tool_result", tool_use_id, content, is_error: content[0]?.text?.startsWith("Error: ") };
}

/** Joins neighbours of one role. */
export function turnsOf(pieces: [role: string, blocks: WireBlock[]][]) {
  const turns: { role: string; content: WireBlock[] }[] = [];
  for (const [role, blocks] of pieces) {
    if (turns.at(-1)?.role !== role) turns.push({ role, content: [] });
    turns.at(-1)?.content.push(...blocks);
  }
  return turns;
}

/** Cached tokens are counted inside the input, and writing them is free. */
export function countsOf(usage: WireUsage) {
  const input = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
  return { input, output: usage.output_tokens, details: { cached_tokens: usage.cache_read_input_tokens } };
}

export const argumentsOf = ({ input }: WireBlock) => (typeof input === "string" ? input : JSON.stringify(input));
