import { createHash } from "node:crypto";
import { lookup } from "node:dns";
import { once } from "node:events";
import { mkdir, open } from "node:fs/promises";
import type { Server } from "node:http";
import { type AddressInfo, connect, type LookupFunction, type Socket } from "node:net";
import { dirname } from "node:path";
import type { Dispatcher } from "undici";
import { messageOf } from "./errors.ts";
import { withoutLogin } from "./secrets.ts";
import type { Env } from "./settings.ts";

/** A `fetch` that honours HTTPS_PROXY, HTTP_PROXY and NO_PROXY, which Node's own does not. Loopback goes direct. */
export function proxiedFetch(env: Env): typeof fetch {
  const httpProxy = env.http_proxy || env.HTTP_PROXY;
  const httpsProxy = env.https_proxy || env.HTTPS_PROXY;
  if (!httpProxy && !httpsProxy) return fetch;
  const noProxy = env.no_proxy || env.NO_PROXY || "";
  const options = {
    httpProxy,
    httpsProxy,
    noProxy: noProxy === "*" ? noProxy : `${noProxy},localhost,127.0.0.1,[::1]`,
  };
  let dispatcher: Dispatcher | undefined;
  const send = async (url: string, init?: object): Promise<unknown> => {
    const undici = await import("undici");
    dispatcher ??= new undici.EnvHttpProxyAgent(options);
    return undici.fetch(url, { ...init, dispatcher });
  };
  // undici's types and Node's describe the same objects under different names.
  return send as typeof fetch;
}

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

/** Serves on loopback only, and gives the origin. Port 0 takes a free one. */
export async function listenOnLoopback(server: Server, port: number): Promise<string> {
  await once(server.listen(port, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Does not wait for open connections, which a stream or a browser would keep for ever. */
export async function closeServer(server: Server): Promise<void> {
  const closed = once(server.close(), "close");
  server.closeAllConnections();
  await closed;
}

/** Options for a connection, under which `localhost` is both loopback addresses, whatever the hosts file says. */
export const EITHER_LOOPBACK: { autoSelectFamily: true; lookup: LookupFunction } = {
  autoSelectFamily: true,
  lookup(host, options, done) {
    if (host !== "localhost") return lookup(host, options, done);
    process.nextTick(done, null, [
      { address: "127.0.0.1", family: 4 },
      { address: "::1", family: 6 },
    ]);
  },
};

export async function connectTo(host: string, port: number): Promise<Socket> {
  const socket = connect({ host, port, noDelay: true });
  await once(socket, "connect");
  return socket.on("error", () => {});
}

/** Passes what each receives on to the other. One may finish sending and still get its answer. */
export function joinSockets(one: Socket, other: Socket): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.allowHalfOpen = true;
    from.setNoDelay().pipe(to);
    from.on("error", () => {}).once("close", () => (from.readableEnded ? to.destroySoon() : to.destroy()));
  }
  if (one.destroyed || other.destroyed) for (const socket of [one, other]) socket.destroy();
}
