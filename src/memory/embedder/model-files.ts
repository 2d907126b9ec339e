import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { download } from "../../platform/download.ts";
import { LhaError, messageOf } from "../../platform/errors.ts";
import type { EmbedderConfig } from "../../project/memory-config.ts";
import { downloadProgress } from "../../trace/notices.ts";
import type { BackendContext } from "../context.ts";
import { digest } from "../digest.ts";
import { installOnce } from "../install.ts";

export interface ModelFiles {
  dir: string;
  /** Of the weights: a branch on a hub may change, and its vectors with it. */
  sha256: string;
  /** Removes a download that turned out to be damaged. */
  discard(): void;
}

const TOKENIZER_FILES = ["tokenizer.json", "tokenizer_config.json"];
const HASH_FILE = "weights.sha256";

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
