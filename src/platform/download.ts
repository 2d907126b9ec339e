import { createHash } from "node:crypto";
import { mkdir, open } from "node:fs/promises";
import { dirname } from "node:path";
import { messageOf } from "./errors.ts";
import { proxiedFetch } from "./network.ts";
import { withoutLogin } from "./secrets.ts";
import type { Env } from "./settings.ts";

export interface DownloadOptions {
  env: Env;
  signal: AbortSignal;
  onProgress(done: number, total: number | undefined): void;
}

const SILENCE_MS = 60_000;

/** Saves `url` at `path` and gives its SHA-256. A slow line may take as long as it needs; a silent one may not. */
export async function download(url: string, path: string, options: DownloadOptions): Promise<string> {
  await mkdir(dirname(path), { recursive: true });
  const file = await open(path, "w");
  const abort = new AbortController();
  const watchdog = setTimeout(() => abort.abort(new Error("the server went silent")), SILENCE_MS);
  try {
    const response = await proxiedFetch(options.env)(url, { signal: AbortSignal.any([options.signal, abort.signal]) });
    if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`);
    const total = Number(response.headers.get("content-length")) || undefined;
    const hash = createHash("sha256");
    let done = 0;
    for await (const chunk of response.body) {
      watchdog.refresh();
      hash.update(chunk);
      await file.writeFile(chunk);
      done += chunk.length;
      options.onProgress(done, total);
    }
    return hash.digest("hex");
  } catch (error) {
    throw new Error(`${withoutLogin(url)}: ${networkFault(error)}`);
  } finally {
    clearTimeout(watchdog);
    abort.abort();
    await file.close();
  }
}

/** `fetch` says only "fetch failed", and keeps the reason in the cause. */
export function networkFault(error: unknown): string {
  return withoutLogin(messageOf((error instanceof Error && error.cause) || error) || messageOf(error));
}
