import { LhaError } from "../platform/errors.ts";
import type { EmbedderConfig } from "../project/config.ts";
import type { Embedder } from "./embedder/embedder.ts";
import { milvusEmbedder, openaiEmbedder } from "./embedder/hosted.ts";
import { onnxEmbedder } from "./embedder/onnx.ts";
import type { BackendContext } from "./install.ts";
import { connectMilvus, MilvusRefusal } from "./milvus/connection.ts";
import { COLLECTION_PREFIX, Store } from "./milvus/store.ts";

/** Milvus and an embedder, ready for use. */
export interface Backend {
  store: Store;
  embedder: Embedder;
  /** The server, for people. */
  server: string;
  close(): void;
}

/** Keeps one backend open, and replaces it when it fails or the config names another embedder. */
export class Backends {
  readonly #projectDir: string;
  #open: { backend: Backend; setting: string } | undefined;

  constructor(projectDir: string) {
    this.#projectDir = projectDir;
  }

  get current(): Backend | undefined {
    return this.#open?.backend;
  }

  /** Not to be called again before it has settled. */
  async use<T>(config: EmbedderConfig, context: BackendContext, work: (backend: Backend) => Promise<T>): Promise<T> {
    const setting = JSON.stringify(config);
    if (this.#open?.setting === setting) {
      try {
        return await work(this.#open.backend);
      } catch {
        // The server may have gone since the last use. A lasting fault shows again below.
      }
    }
    this.close();
    context.signal.throwIfAborted();
    const backend = await openBackend(config, this.#projectDir, context);
    this.#open = { backend, setting };
    try {
      context.signal.throwIfAborted();
      return await work(backend);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  close(): void {
    this.#open?.backend.close();
    this.#open = undefined;
  }
}

/** Starts Milvus and the embedder side by side, and opens the embedder's collection. */
async function openBackend(config: EmbedderConfig, projectDir: string, context: BackendContext): Promise<Backend> {
  const opening = openEmbedder(config, projectDir, context);
  // A hosted embedder is only settings. If those are wrong, there is no use in starting Milvus.
  if (config.type !== "onnx") await opening;
  const parts = [connectMilvus(context), opening] as const;
  const close = (): void => {
    for (const part of parts) part.then((open) => open.close()).catch(() => {});
  };
  try {
    const [connection, embedder] = await both(parts);
    const store = new Store(connection, COLLECTION_PREFIX + embedder.identity);
    await store.open(embedder).catch(async (error) => {
      if (!(error instanceof MilvusRefusal && connection.own)) throw error;
      // Lite does not sync its files to disk, so a power cut can damage them.
      await store.drop();
      await store.open(embedder);
      context.notify({ type: "warning", message: `The memory index was damaged and is rebuilt. ${error.message}` });
    });
    return { store, embedder, server: connection.name, close };
  } catch (error) {
    close();
    throw error;
  }
}

/** A local model is downloaded if need be, and goes on loading after this returns. */
export async function openEmbedder(
  config: EmbedderConfig,
  projectDir: string,
  context: BackendContext,
): Promise<Embedder> {
  if (config.type === "onnx") return onnxEmbedder(config, projectDir, context);
  return config.type === "openai" ? openaiEmbedder(config, context) : milvusEmbedder(config, context);
}

/** Like Promise.all, but one fault neither cuts the other part's installation short nor hides its fault. */
async function both<A, B>(parts: readonly [Promise<A>, Promise<B>]): Promise<[A, B]> {
  const faults = (await Promise.allSettled(parts)).flatMap((part) => (part.status === "rejected" ? part.reason : []));
  const [first, second] = faults;
  if (!(first instanceof LhaError && second instanceof LhaError)) return Promise.all(parts);
  throw new LhaError(`${first.message}; and ${second.message}`, `${first.hint} ${second.hint}`);
}
