import { randomUUID } from "node:crypto";
import { LhaError, messageOf } from "../platform/errors.ts";
import { maskSecrets } from "../platform/secrets.ts";
import type { Settings } from "../platform/settings.ts";
import { termsOf } from "../platform/terms.ts";
import type { MemoryConfig } from "../project/config.ts";
import type { Notify } from "../trace/events.ts";
import { openEmbedder } from "./backend.ts";
import { digest } from "./digest.ts";
import type { Embedder, Embedding } from "./embedder/embedder.ts";
import type { BackendContext } from "./install.ts";
import { connectMilvus } from "./milvus/connection.ts";
import { Store } from "./milvus/store.ts";

const TEXT = "probe";

/** Installs Milvus Lite if need be, then writes a row and finds it again. Gives the server's name. */
export async function probeMilvus(settings: Settings, notify: Notify): Promise<string> {
  const server = await roundTrip({ dimensions: async () => 2 }, [1, 0], contextOf(settings, notify));
  return `${server}: wrote an entry and found it again`;
}

/** Downloads the model if need be, and embeds a text. A model's folder in the config is relative to `projectDir`. */
export async function probeEmbedder(
  settings: Settings,
  config: MemoryConfig,
  notify: Notify,
  projectDir = ".",
): Promise<string> {
  const context = contextOf(settings, notify);
  const embedder = await openEmbedder(config.embedder, projectDir, context);
  try {
    if (embedder.inMilvus) await roundTrip(embedder, TEXT, context);
    return `${embedder.name}, ${await embedder.dimensions()} dimensions`;
  } catch (error) {
    throw error instanceof LhaError ? new LhaError(maskSecrets(error.message, settings.secrets), error.hint) : error;
  } finally {
    embedder.close();
  }
}

/** Uses a collection of its own, so the index is not touched. */
async function roundTrip(
  embedder: Pick<Embedder, "dimensions" | "inMilvus">,
  embedding: Embedding,
  context: BackendContext,
): Promise<string> {
  const connection = await connectMilvus(context);
  const owner = digest(randomUUID());
  const store = new Store(connection, `lha_probe_${owner}`);
  try {
    await store.open(embedder);
    const blank = { writer: "", stamp: "", cluster: "", project: "", feature: "", commit: "" };
    await store.write([{ ...blank, key: owner, owner, shared: false, kind: "note", text: TEXT, embedding }]);
    const [nearest] = await store.nearest([embedding], { owner }, 1);
    if (nearest?.[0]?.text !== TEXT) throw new Error("the entry was not found by its vector");
    const [matching] = await store.matching(termsOf(TEXT), { owner }, 1);
    if (matching?.text !== TEXT) throw new Error("the entry was not found by its words");
    return connection.name;
  } catch (error) {
    throw new LhaError(
      `${connection.name} failed a write and a search: ${messageOf(error)}`,
      embedder.inMilvus
        ? "Check memory.embedder in .lha/config.json, and that Milvus can reach the embedding service."
        : "lha needs Milvus 2.5 or later, and the right to create collections.",
    );
  } finally {
    await store.drop().catch(() => {});
    await connection.close();
  }
}

function contextOf(settings: Settings, notify: Notify): BackendContext {
  return { settings, notify, signal: new AbortController().signal, insist: true };
}
