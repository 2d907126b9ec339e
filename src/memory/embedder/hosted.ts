import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { LhaError } from "../../platform/errors.ts";
import { networkFault, proxiedFetch } from "../../platform/network.ts";
import { withoutLogin } from "../../platform/secrets.ts";
import type { Env } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import type { EmbedderConfig } from "../../project/config.ts";
import { digest } from "../digest.ts";
import type { BackendContext } from "../install.ts";
import type { Embedder } from "./embedder.ts";

const FLOOR = 0.3;
const REQUEST_MS = 60_000;
const RETRY_AFTER_MS = [500, 2000];

const answerSchema = z.object({
  data: z.array(z.object({ index: z.int().default(0), embedding: z.array(z.number()).min(2) })),
});

/** Embeds through `POST /embeddings` of an OpenAI-compatible service. */
export function openaiEmbedder(config: EmbedderConfig<"openai">, context: BackendContext): Embedder {
  const { url, key } = endpointOf(context.settings.env);
  const send = proxiedFetch(context.settings.env);
  const post = (input: string[]): Promise<Response> =>
    send(`${url}/embeddings`, {
      method: "POST",
      headers: { "content-type": "application/json", ...(key ? { authorization: `Bearer ${key}` } : {}) },
      body: JSON.stringify({ model: config.model, input, dimensions: config.dimensions, encoding_format: "float" }),
      signal: AbortSignal.any([context.signal, deadline()]),
    });
  const embed = (texts: string[]): Promise<number[][]> =>
    requestVectors(() => post(texts), texts.length, context.signal).catch((error) => {
      throw new LhaError(
        `the embedding service at ${withoutLogin(url)} failed: ${networkFault(error)}`,
        "Check LHA_EMBEDDING_URL, LHA_EMBEDDING_KEY, and memory.embedder in .lha/config.json.",
      );
    });
  return {
    name: `${config.model} at ${withoutLogin(url)}`,
    identity: digest("openai", config.model, config.dimensions),
    floor: config.floor ?? FLOOR,
    multilingual: true,
    dimensions: async () => (await embed(["size"]))[0]?.length ?? 0,
    embed,
    close: () => {},
  };
}

/** Leaves the embedding to Milvus. A server has its own addresses and keys; lha's Milvus Lite gets the user's. */
export function milvusEmbedder(config: EmbedderConfig<"milvus">, { settings }: BackendContext): Embedder {
  const { provider, model, dimensions, credential } = config;
  const endpoint = settings.milvus ? undefined : endpointOf(settings.env);
  const access: Embedder["inMilvus"] = endpoint
    ? { base_url: endpoint.url, api_key: endpoint.key ?? "none", dimensions }
    : { dim: dimensions, ...(credential ? { credential } : {}) };
  const inMilvus = { provider, model_name: model, ...access };
  return {
    name: `${model} through Milvus's TextEmbedding function`,
    // The parameters are part of the collection, and cannot be changed there.
    identity: digest("milvus", inMilvus),
    floor: config.floor ?? FLOOR,
    multilingual: true,
    inMilvus,
    dimensions: async () => dimensions,
    embed: async (texts) => texts,
    close: () => {},
  };
}

/** Only the environment counts, so that a cloned project cannot send a key, or other projects' lessons, anywhere. */
function endpointOf(env: Env): { url: string; key?: string } {
  const url = env.LHA_EMBEDDING_URL?.replace(/(\/embeddings)?\/*$/, "");
  if (url && /^https?:\/\//.test(url)) return { url, key: env.LHA_EMBEDDING_KEY || undefined };
  throw new LhaError(
    `memory.embedder needs an embedding service, and LHA_EMBEDDING_URL is ${url ? "no http(s) address" : "not set"}`,
    "Export LHA_EMBEDDING_URL (it usually ends in /v1) and LHA_EMBEDDING_KEY. lha does not read them from .env.",
  );
}

/** Inside AbortSignal.any, Node 20 may collect an AbortSignal.timeout before it fires. */
function deadline(): AbortSignal {
  const controller = new AbortController();
  setTimeout(() => controller.abort(new Error("no answer in time")), REQUEST_MS).unref();
  return controller.signal;
}

async function requestVectors(post: () => Promise<Response>, count: number, signal: AbortSignal): Promise<number[][]> {
  let response = await post();
  for (const wait of RETRY_AFTER_MS) {
    if (response.status !== 429 && response.status < 500) break;
    await response.body?.cancel();
    await sleep(wait, undefined, { signal });
    response = await post();
  }
  if (!response.ok) throw new Error(`HTTP ${response.status} ${oneLine(await response.text())}`);
  const answer = answerSchema.safeParse(await response.json());
  if (answer.data?.data.length !== count) throw new Error("its answer does not hold one embedding for each text");
  return answer.data.data.sort((a, b) => a.index - b.index).map(({ embedding }) => embedding);
}
