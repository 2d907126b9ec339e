import { get as httpGet, type IncomingMessage } from "node:http";
import { get as httpsGet } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { connect as connectTls } from "node:tls";
import { stripVTControlCharacters } from "node:util";
import { codeOf } from "../platform/errors.ts";
import { EITHER_LOOPBACK } from "../platform/network.ts";
import { after } from "../platform/time.ts";
import { isAddress, targetOf } from "./network/allow.ts";
import type { Network } from "./network/network.ts";
import type { SandboxProcess } from "./process.ts";

export interface ReadyOptions {
  /** What was started, for messages. */
  name: string;
  /** The address that must answer. Without one, the command must exit 0. */
  url: string | undefined;
  /** Where the app is, if the network is closed. */
  network?: Network;
  /** Lets the app answer with HTTPS in place of the `url`'s HTTP, and is told if it does. */
  onSecure?(): void;
  seconds: number;
  /** The ports that the app was given. */
  ports: number[];
  /** Any of them ends the wait. */
  signals: AbortSignal[];
}

/** `broken`: something took the connection, and did not answer in HTTP. */
type Answer = IncomingMessage | "absent" | "broken";

/** An app that keeps answering 500 has started and is broken; 502 to 504 are how a slow start looks. */
const BROKEN_AFTER_MS = 20_000;
const USE_PORT = "The app must listen on $PORT; one with a fixed port needs app.url in .lha/config.json";

/** Waits for the app that `init` starts. Any status below 500 means ready. Gives the reason if it never is. */
export async function awaitReady(
  init: SandboxProcess,
  { name, url, network, seconds, ports, signals, onSecure }: ReadyOptions,
): Promise<string | undefined> {
  const started = performance.now();
  const over = new AbortController();
  const end = (): void => over.abort();
  const timer = after(seconds * 1000, end);
  const isCancelled = (): boolean => signals.some((signal) => signal.aborted);
  for (const signal of signals) signal.addEventListener("abort", end);
  void init.exited.then(() => init.exitCode !== 0 && end());
  let status: number | undefined;
  let soundAt = started;
  try {
    while (!over.signal.aborted && !isCancelled()) {
      const wasAlive = init.alive;
      const answer = url ? await ask(url, over.signal, network) : "absent";
      if (url && onSecure && (await wantsTls(url, answer, over.signal, network))) {
        url = url.replace("http:", "https:");
        onSecure();
        continue;
      }
      if (typeof answer !== "string") status = answer.statusCode;
      else if (!over.signal.aborted) status = undefined;
      if (init.exceeded) break;
      if (url ? status !== undefined && status < 500 && init.alive : init.exitCode === 0) return undefined;
      if (status !== 500) soundAt = performance.now();
      if (performance.now() - soundAt > BROKEN_AFTER_MS) return `${url} keeps answering with status 500`;
      if (!wasAlive) break;
      const stray = url && status === undefined && strayAddress(init, ports, seconds);
      if (stray) return `the app says that it is at ${stray}, and nothing answers on ${url}. ${USE_PORT}`;
      // Never more than a twentieth late, and cheap during a long install.
      await sleep(Math.min(100, 5 + (performance.now() - started) / 20));
    }
  } finally {
    clearTimeout(timer);
    for (const signal of signals) signal.removeEventListener("abort", end);
  }
  return isCancelled() ? "the app was stopped while it started" : explain(init, { name, url, seconds }, status);
}

/** To plain HTTP, a server of HTTPS hangs up or answers 400. No other is sent a handshake, which it would log as an error. */
async function wantsTls(url: string, answer: Answer, signal: AbortSignal, network?: Network): Promise<boolean> {
  const isRebuffed = typeof answer === "string" ? answer === "broken" : answer.statusCode === 400;
  if (!isRebuffed || !url.startsWith("http:")) return false;
  return (await headOf(url.replace("http:", "https:"), signal, network)) !== undefined;
}

/** An app that has announced another port, and has been silent for a tenth of its time since, is not coming. */
function strayAddress(init: SandboxProcess, ports: number[], seconds: number): string | undefined {
  if (performance.now() - init.printedAt < seconds * 100) return undefined;
  const lastWords = stripVTControlCharacters(init.output.slice(-1000));
  const named = [...lastWords.matchAll(/https?:\/\/(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d+)/g)];
  return named.some(([, port]) => ports.includes(Number(port))) ? undefined : named.at(-1)?.[0];
}

function explain(
  init: SandboxProcess,
  { name, url, seconds }: Pick<ReadyOptions, "name" | "url" | "seconds">,
  status: number | undefined,
): string {
  if (init.exceeded) return `${name} passed a limit`;
  if (init.exitCode) return `${name} exited with code ${init.exitCode}`;
  if (!init.alive && init.exitCode === undefined) return `${name} was killed, or could not be started`;
  if (!url) return `${name} did not exit within ${seconds} s (app.start_seconds)`;
  if (!init.alive) {
    return `${name} exited and left nothing running, so nothing answers on ${url}. It must start a server on $PORT; a project with no server needs "app": false in .lha/config.json`;
  }
  if (status) return `${url} still answered with status ${status} after ${seconds} s (app.start_seconds)`;
  return `nothing answered on ${url} within ${seconds} s (app.start_seconds). ${USE_PORT}`;
}

/** The status and headers of the answer to a GET, if one comes. */
export async function headOf(
  url: string,
  signal: AbortSignal,
  network?: Network,
): Promise<IncomingMessage | undefined> {
  const answer = await ask(url, signal, network);
  return typeof answer === "string" ? undefined : answer;
}

async function ask(url: string, signal: AbortSignal, network?: Network): Promise<Answer> {
  const [target, isSecure] = [targetOf(new URL(url)), url.startsWith("https:")];
  const socket = await network?.connect(target).catch(() => undefined);
  if (network && !socket) return "absent";
  const servername = isAddress(target.host) ? undefined : target.host;
  const createConnection = () => (isSecure ? connectTls({ socket, servername, rejectUnauthorized: false }) : socket);
  return new Promise((resolve) => {
    // An app's own certificate is self-signed, and nothing is sent to it but this question.
    const options = {
      ...(socket ? { createConnection } : { agent: false, ...EITHER_LOOPBACK }),
      signal,
      rejectUnauthorized: false,
      headers: { accept: "text/html, */*" },
    };
    const request = (isSecure ? httpsGet : httpGet)(url, options, (response) => {
      resolve(response);
      // Hanging up on a reply makes some servers log an error, so an ordinary one is read to its end.
      const limit = setTimeout(() => request.destroy(), 1000).unref();
      response
        .on("error", () => {})
        .once("close", () => clearTimeout(limit))
        .resume();
    });
    request.on("error", (error) => resolve(/^(ECONNRESET|EPIPE|HPE_)/.test(codeOf(error) ?? "") ? "broken" : "absent"));
    request.setTimeout(30_000, () => request.destroy(new Error("no answer")));
  });
}
