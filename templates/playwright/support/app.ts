// The app from outside the browser: restarts, commands, and stand-ins for the services that it calls.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { withDecoded } from "./compare.ts";

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  body?: unknown;
  /** Text is sent as it is, anything else as a server-sent event. */
  chunks?: unknown[];
  delay_ms?: number;
}

export interface Settings {
  root: string;
  env: Record<string, string>;
}

export const LOOPBACK = /^https?:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(?=\/)/;

export class App {
  /** Of the last `run`. */
  output = { text: "", exit: -1 };
  readonly settings: Settings;
  /** By path of STUB_URL, or by the address of another site. */
  readonly #replies = new Map<string, Reply>();
  readonly #requests: { address: string; body: string }[] = [];
  #stub: Server | undefined;

  constructor(settings: Settings) {
    this.settings = settings;
  }

  get stubsSites() {
    return [...this.#replies.keys()].some((where) => /^(\*|https?:)/.test(where));
  }

  async open() {
    this.#stub = createServer((request, response) => this.#answer(request, response));
    await once(this.#stub.listen(Number(new URL(this.settings.env.STUB_URL).port), "127.0.0.1"), "listening");
  }

  close() {
    this.#stub?.close().closeAllConnections();
  }

  async restart({ keepData = true } = {}) {
    const response = await fetch(
      `http://127.0.0.1:${this.settings.env.CONTROL_PORT}/${keepData ? "restart" : "reset"}`,
    );
    if (!response.ok) throw new Error(`The app did not start again: ${await response.text()}`);
  }

  run(command: string, timeout = 15_000) {
    // Playwright sets FORCE_COLOR for its own output.
    const env = { ...process.env, FORCE_COLOR: undefined, ...this.settings.env };
    const options = { cwd: this.settings.root, env, timeout };
    return new Promise<void>((resolve, reject) => {
      execFile("bash", ["-c", `exec 2>&1 </dev/null\n${command}`], options, (error, printed) => {
        if (error && typeof error.code !== "number") return reject(error);
        this.output = {
          text: stripVTControlCharacters(printed).replaceAll("\r\n", "\n"),
          exit: Number(error?.code ?? 0),
        };
        resolve();
      });
    });
  }

  /** `where` is a path of STUB_URL, or an address with `*` for anything. */
  stub(where: string, reply: Reply) {
    this.#replies.delete(where);
    this.#replies.set(where, reply);
  }

  /** For each request there, oldest first: its body, and the address of one to another site. */
  received(where: string) {
    const there = this.#requests.filter(({ address }) => fits(where, address));
    return there.map(({ address, body }) =>
      (address.startsWith("/") ? [body] : [body || address, address]).flatMap(withDecoded),
    );
  }

  /** Notes a request, and gives the newest reply that fits it. Of those for a path, one with a query comes first. */
  replyTo(address: string, body: string) {
    this.#requests.push({ address, body });
    // A port of this machine may be the app's second, so a wildcard never stands for one.
    const [local = ""] = LOOPBACK.exec(address) ?? [];
    const fitting = [...this.#replies].filter(([where]) => fits(where, address) && where.startsWith(local));
    const [, reply] = fitting.find(([where]) => address.startsWith("/") && where.includes("?")) ?? fitting.at(-1) ?? [];
    if (!reply) return undefined;
    const asText = (value: unknown) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
    const pieces = reply.chunks?.map((chunk) => (typeof chunk === "string" ? chunk : eventOf(chunk))) ?? [
      asText(reply.body),
    ];
    const own = Object.entries(reply.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
    const headers = { "content-type": typeOf(pieces.join("").trim(), address), ...Object.fromEntries(own) };
    return { status: reply.status ?? 200, headers, pieces, delay: reply.delay_ms ?? 0, streams: Boolean(reply.chunks) };
  }

  async #answer(request: IncomingMessage, response: ServerResponse) {
    for (const name of ["origin", "headers", "methods"]) response.setHeader(`access-control-allow-${name}`, "*");
    if (request.headers["access-control-request-method"]) return response.writeHead(204).end();
    const reply = this.replyTo(request.url?.replace(/^\/+/, "/") ?? "/", await text(request));
    if (!reply) return response.writeHead(404).end();
    for (const [index, piece] of reply.pieces.entries()) {
      if (index > 0 || !reply.streams) await sleep(reply.delay);
      if (index === 0) response.writeHead(reply.status, reply.headers);
      response.write(piece);
    }
    response.end();
  }
}

function fits(where: string, address: string) {
  const isSite = /^(\*|https?:)/.test(where);
  if (address.startsWith("/"))
    return !isSite && [address, address.replace(/\?.*/, "")].includes(where.replace(/^\/*/, "/"));
  const parts = where.split("*");
  const whole = new RegExp(`^${parts.map((part) => part.replace(/[\\^$.+?()[\]{}|]/g, "\\$&")).join(".*")}/?$`);
  return whole.test(address) || whole.test(address.replace(/\?.*/, ""));
}

function eventOf(chunk: unknown) {
  const { type } = Object(chunk);
  return `${typeof type === "string" ? `event: ${type}\n` : ""}data: ${JSON.stringify(chunk)}\n\n`;
}

function typeOf(content: string, address: string) {
  if (/\.m?js(\?|$)/.test(address)) return "text/javascript";
  if (/\.css(\?|$)/.test(address)) return "text/css";
  if (content.startsWith("<svg")) return "image/svg+xml";
  if (/^(data|event):/.test(content)) return "text/event-stream";
  if (/^[[{]/.test(content)) return "application/json";
  return `text/${content.startsWith("<") ? "html" : "plain"}; charset=utf-8`;
}
