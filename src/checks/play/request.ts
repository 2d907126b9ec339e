import type { buildConnector, RequestInit, Response } from "undici";
import { codeOf, messageOf } from "../../platform/errors.ts";
import { EITHER_LOOPBACK } from "../../platform/network.ts";
import { targetOf } from "../../workspace/network/allow.ts";
import type { Network } from "../../workspace/network/network.ts";
import { addressOf, isInApp } from "../address.ts";
import { methodOf } from "../describe.ts";
import { StepFailure } from "../result.ts";
import type { Do } from "../schema.ts";
import { TimedOut, within } from "../waiting.ts";
import { cookiesIn, type HttpResponse, type StepScope } from "./scope.ts";

const MAX_REDIRECTS = 10;
const MAX_BODY_BYTES = 10e6;

/** What all the hops of one request share. */
interface HttpClient {
  scope: StepScope;
  fetch(url: URL, init: RequestInit): Promise<Response>;
}

/** Sends a request as the user. Redirects are followed as far as they stay within the app. */
export async function request(step: Do<"request">, scope: StepScope): Promise<HttpResponse> {
  const url = new URL(addressOf(step.path, scope.origin));
  const undici = await import("undici");
  // Node's own fetch keeps a pool for every origin that it has met, and each start of the app has a new port.
  const { network } = scope.app;
  // An app's certificate is its own, and no request leaves the app.
  const direct = undici.buildConnector({ ...EITHER_LOOPBACK, rejectUnauthorized: false });
  const dispatcher = new undici.Agent({ connect: network ? connectorTo(network, url, direct) : direct });
  const fetch: HttpClient["fetch"] = (to, init) =>
    undici.fetch(to, { ...init, dispatcher, signal: scope.signal, redirect: "manual" });
  const answer = send(step, url, { scope, fetch }, MAX_REDIRECTS).then(async (response) => {
    return { status: response.status, headers: Object.fromEntries(response.headers), body: await readBody(response) };
  });
  try {
    return await within(scope.workMs, answer, scope.signal);
  } catch (error) {
    scope.signal.throwIfAborted();
    const cause = (error as Error).cause ?? error;
    throw new StepFailure(
      error instanceof TimedOut ? error.message : `no answer: ${codeOf(cause) ?? messageOf(cause)}`,
    );
  } finally {
    await dispatcher.destroy();
  }
}

/** `secure` wraps a connection in TLS. */
function connectorTo(network: Network, app: URL, secure: buildConnector.connector): buildConnector.connector {
  return (options, done) => {
    network.connect(targetOf(app)).then(
      (socket) => (app.protocol === "https:" ? secure({ ...options, httpSocket: socket }, done) : done(null, socket)),
      (error: Error) => done(error, null),
    );
  };
}

async function send(step: Do<"request">, url: URL, client: HttpClient, hops: number): Promise<Response> {
  const { scope } = client;
  const method = methodOf(step);
  const body = step.json === undefined ? step.body : JSON.stringify(step.json);
  const cookie = await scope.user.cookiesFor(url);
  const headers = new Headers(cookie ? { cookie } : {});
  const locale = scope.user.context?.emulation.locale;
  if (locale) headers.set("accept-language", locale);
  if (step.json !== undefined) headers.set("content-type", "application/json");
  for (const [name, value] of Object.entries(step.headers ?? {})) headers.set(name, value);

  const response = await client.fetch(url, { method, headers: [...headers], body });
  await scope.user.keepCookies(await cookiesIn(response, url, scope.app.clock.offsetMs), url);
  const location = /^30[12378]$/.test(String(response.status)) && response.headers.get("location");
  const next = location && URL.parse(location, url.href);
  if (!next || hops === 0 || step.follow === false || !isInApp(next.href, scope.origin)) return response;
  await response.body?.cancel();
  const repeated = response.status >= 307 ? step : { do: step.do, path: step.path, headers: step.headers };
  return send(repeated, next, client, hops - 1);
}

/** A stream that never ends counts for what it has sent in the time allowed. */
async function readBody(response: Response): Promise<string> {
  const pieces: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const piece of (response.body ?? []) as AsyncIterable<Uint8Array>) {
      pieces.push(piece);
      size += piece.length;
      if (size > MAX_BODY_BYTES) break;
    }
  } catch (error) {
    if (size === 0 || !response.headers.get("content-type")?.includes("event-stream")) throw error;
  }
  return Buffer.concat(pieces).toString();
}
