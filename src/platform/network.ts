import type { Dispatcher } from "undici";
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
