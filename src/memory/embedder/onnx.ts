import { fork } from "node:child_process";
import { once } from "node:events";
import pLimit from "p-limit";
import { LhaError, messageOf } from "../../platform/errors.ts";
import { packagePath } from "../../platform/paths.ts";
import type { Env } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import type { EmbedderConfig } from "../../project/memory-config.ts";
import type { BackendContext } from "../context.ts";
import { digest } from "../digest.ts";
import type { EmbedReply, EmbedSetup } from "./embed.worker.ts";
import type { Embedder } from "./embedder.ts";
import { explainJargon, JARGON } from "./jargon.ts";
import { modelFiles } from "./model-files.ts";

/** Suits the MiniLM family. */
const FLOOR = 0.25;

/** Runs an ONNX model in a process of its own, which loads while Milvus starts. */
export async function onnxEmbedder(
  config: EmbedderConfig<"onnx">,
  projectDir: string,
  context: BackendContext,
): Promise<Embedder> {
  const files = await modelFiles(config, projectDir, context);
  const worker = startWorker({ dir: files.dir, file: config.file, pooling: config.pooling }, context.settings.env);
  const embedOne = async (text: string): Promise<number[]> => {
    const reply = await worker.ask(text);
    if ("vector" in reply) return reply.vector;
    if (reply.damaged) files.discard();
    throw new LhaError(
      `the embedding model ${config.model} does not run: ${oneLine(reply.fault)}`,
      "Check memory.embedder in .lha/config.json. A damaged download is fetched again the next time.",
    );
  };
  return {
    name: config.model,
    identity: digest("onnx", files.sha256, config.pooling, config.passage_prefix, JARGON),
    floor: config.floor ?? FLOOR,
    multilingual: config.multilingual,
    dimensions: async () => (await embedOne("size")).length,
    // Singly: a batch is no quicker on one thread, and a query can slip in between the texts of a long backlog.
    async embed(texts, as) {
      const vectors: number[][] = [];
      for (const text of texts) vectors.push(await embedOne(config[`${as}_prefix`] + explainJargon(text)));
      return vectors;
    },
    close: worker.stop,
  };
}

/**
 * A process, because a thread cannot be stopped while V8 compiles the runtime, which holds up lha's exit for seconds.
 * It keeps Node alive only while an answer is awaited.
 */
function startWorker(setup: EmbedSetup, env: Env): { ask(text: string): Promise<EmbedReply>; stop(): void } {
  const worker = fork(packagePath("dist", "embed.worker.js"), [JSON.stringify(setup)], {
    env,
    execArgv: [],
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    // After a Ctrl-C, lha may still have a session to index.
    detached: true,
  });
  const ended = new AbortController();
  worker.on("error", (error) => ended.abort(error));
  worker.on("disconnect", () => ended.abort(new Error("its process ended")));
  worker.unref();
  worker.channel?.unref();
  const inTurn = pLimit(1);
  const ask = async (text: string): Promise<EmbedReply> => {
    try {
      worker.channel?.ref();
      worker.send(text);
      return (await once(worker, "message", { signal: ended.signal }))[0] as EmbedReply;
    } catch (error) {
      return { fault: messageOf(ended.signal.reason ?? error), damaged: false };
    } finally {
      worker.channel?.unref();
    }
  };
  return { ask: (text) => inTurn(ask, text), stop: () => void worker.kill("SIGKILL") };
}
