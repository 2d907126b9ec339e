import { fork } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import pLimit from "p-limit";
import { LhaError, messageOf } from "../../platform/errors.ts";
import { download } from "../../platform/network.ts";
import { packagePath } from "../../platform/paths.ts";
import type { Env } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import type { EmbedderConfig } from "../../project/config.ts";
import { downloadProgress } from "../../trace/notices.ts";
import { digest } from "../digest.ts";
import { type BackendContext, installOnce } from "../install.ts";
import type { EmbedReply, EmbedSetup } from "./embed.worker.ts";
import type { Embedder } from "./embedder.ts";

export interface ModelFiles {
  dir: string;
  /** Of the weights: a branch on a hub may change, and its vectors with it. */
  sha256: string;
  /** Removes a download that turned out to be damaged. */
  discard(): void;
}

/** Suits the MiniLM family. */
const FLOOR = 0.25;
const TOKENIZER_FILES = ["tokenizer.json", "tokenizer_config.json"];
const HASH_FILE = "weights.sha256";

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
    identity: digest("onnx", files.sha256, config.pooling, config.passage_prefix),
    floor: config.floor ?? FLOOR,
    multilingual: config.multilingual,
    dimensions: async () => (await embedOne("size")).length,
    // Singly: a batch is no quicker on one thread, and a query can slip in between the texts of a long backlog.
    async embed(texts, as) {
      const vectors: number[][] = [];
      for (const text of texts) vectors.push(await embedOne(config[`${as}_prefix`] + text));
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

/** The folder that holds the model: the user's own, or one that is downloaded once. */
export async function modelFiles(
  { model, file }: EmbedderConfig<"onnx">,
  projectDir: string,
  context: BackendContext,
): Promise<ModelFiles> {
  if (/^[./]/.test(model)) return inFolder(resolve(projectDir, model), file);
  const dir = join(context.settings.dirs.cache, "models", `${model.replace("/", "--")}-${digest(file)}`);
  const needs = [...TOKENIZER_FILES, file, HASH_FILE];
  await installOnce({ dir, needs, build: (draft) => downloadModel(model, file, draft, context) }, context);
  const discard = (): void => rmSync(dir, { recursive: true, force: true });
  return { dir, sha256: readFileSync(join(dir, HASH_FILE), "utf8"), discard };
}

async function inFolder(dir: string, file: string): Promise<ModelFiles> {
  const missing = [...TOKENIZER_FILES, file].find((name) => !existsSync(join(dir, name)));
  if (missing) {
    throw new LhaError(
      `the embedding model in ${dir} has no ${missing}`,
      "Correct memory.embedder in .lha/config.json.",
    );
  }
  const weights = await readFile(join(dir, file));
  return { dir, sha256: createHash("sha256").update(weights).digest("hex"), discard: () => {} };
}

async function downloadModel(model: string, file: string, dir: string, context: BackendContext): Promise<void> {
  const { settings, signal, notify } = context;
  const hub = (settings.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  // Mirrors may serve no other revision than main.
  const save = (name: string, onProgress: (done: number, total?: number) => void): Promise<string> =>
    download(`${hub}/${model}/resolve/main/${name}`, join(dir, name), { env: settings.env, signal, onProgress });
  try {
    for (const name of TOKENIZER_FILES) await save(name, () => {});
    // A hotel's login page comes with status 200.
    for (const name of TOKENIZER_FILES) JSON.parse(readFileSync(join(dir, name), "utf8"));
    writeFileSync(join(dir, HASH_FILE), await save(file, downloadProgress(model, notify)));
  } catch (error) {
    throw new LhaError(
      `the embedding model ${model} could not be downloaded: ${messageOf(error)}`,
      "Check the network and the model's name, set HTTPS_PROXY or HF_ENDPOINT, or name a folder in memory.embedder.model.",
    );
  }
}
