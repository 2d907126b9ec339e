import { type ChildProcess, spawn } from "node:child_process";
import type { Socket as Datagrams } from "node:dgram";
import type { Server, Socket } from "node:net";
import { LhaError, messageOf } from "../../platform/errors.ts";
import { packagePath } from "../../platform/paths.ts";
import { findProgram } from "../../platform/programs.ts";
import type { Env } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import type { Order, Reply } from "./namespace.worker.ts";

/** Below the ports that apps are given, and those that the system gives. */
export const PROXY_PORT = 18_128;

export const RESOLVER = "127.0.0.1";

const IDLE_MS = 300_000;
const OR_OPEN = 'Or leave the network open, with "network": false in .lha/config.json.';
/** The resolver's port, and the web's, lie below 1024. */
const ARGS = ["--unshare-user", "--unshare-net", "--cap-drop", "ALL", "--cap-add", "CAP_NET_BIND_SERVICE"];

/** Those that no process is in any more. Taking one again saves the start of its helper. */
const idle = new Set<Namespace>();

/**
 * A Linux network with nothing in it but a loopback. Commands enter it before their sandbox begins, so they have no
 * rights over it and cannot see its helper, which opens sockets there for lha.
 */
export class Namespace {
  /** Takes the connections to `PROXY_PORT`. */
  onProxy: ((socket: Socket) => void) | undefined;
  /** Takes those to the ports of `forward`. */
  onForward: ((socket: Socket, port: number) => void) | undefined;
  /** Answers the questions to `RESOLVER`. */
  onQuery: ((query: Buffer) => Promise<Buffer>) | undefined;
  readonly #helper: ChildProcess;
  readonly #nsenter: string;
  readonly #awaited = new Map<number, (reply: Reply, handle?: unknown) => void>();
  readonly #forwarded = new Map<number, Promise<Server[]>>();
  #orders = 0;
  #pid: number | undefined;
  #complaint = "";
  #isGone = false;
  #proxy: Server | undefined;
  #resolver: Datagrams | undefined;
  #expiry: NodeJS.Timeout | undefined;

  static async take(bwrap: string, env: Env): Promise<Namespace> {
    for (const namespace of idle) {
      idle.delete(namespace);
      clearTimeout(namespace.#expiry);
      return namespace;
    }
    const nsenter = findProgram("nsenter", env);
    if (!nsenter) {
      const hint = `Install it; on Debian or Ubuntu: sudo apt-get install util-linux\n${OR_OPEN}`;
      throw new LhaError("the network cannot be closed: nsenter is not on PATH", hint);
    }
    const namespace = new Namespace(bwrap, nsenter);
    try {
      namespace.#pid = (await namespace.#replyTo(0)).reply.pid;
      namespace.#proxy = await namespace.listen("127.0.0.1", PROXY_PORT, (socket) =>
        namespace.onProxy ? namespace.onProxy(socket) : socket.destroy(),
      );
      await namespace.#openResolver();
      return namespace;
    } catch (error) {
      namespace.#end();
      const cause = `the network cannot be closed: ${oneLine(namespace.#complaint || messageOf(error))}`;
      throw new LhaError(cause, `It takes network namespaces: check \`sysctl user.max_net_namespaces\`.\n${OR_OPEN}`);
    }
  }

  private constructor(bwrap: string, nsenter: string) {
    const helper = [process.execPath, packagePath("dist", "namespace.worker.js")];
    this.#nsenter = nsenter;
    this.#helper = spawn(bwrap, [...ARGS, "--die-with-parent", "--dev-bind", "/", "/", ...helper], {
      cwd: "/",
      env: {},
      // Out of reach of a Ctrl-C, after which a session still finishes its step.
      detached: true,
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    this.#helper.on("message", (reply: Reply, handle) => this.#awaited.get(reply.id)?.(reply, handle));
    this.#helper.on("error", () => this.#end()).once("close", () => this.#end());
    (this.#helper.stderr as Socket).unref().on("data", (text) => {
      this.#complaint += text;
    });
  }

  /** Its helper has been killed, so nothing more can enter it. */
  get isGone(): boolean {
    return this.#isGone;
  }

  /** What a command is started with. */
  get wrapper(): string[] {
    return [this.#nsenter, `--target=${this.#pid}`, "--user", "--net", "--preserve-credentials"];
  }

  async listen(host: string, port: number, serve: (socket: Socket) => void): Promise<Server> {
    const server = await this.#order<Server>({ verb: "listen", host, port });
    return server
      .unref()
      .on("connection", serve)
      .on("error", () => {});
  }

  /** Listens on these ports, and on no earlier ones. They outlast a release, since the next command wants the same. */
  async forward(ports: readonly number[]): Promise<void> {
    const dropped = this.#dropForwards(ports);
    for (const port of ports.filter((port) => !this.#forwarded.has(port))) {
      const serve = (socket: Socket) => (this.onForward ? this.onForward(socket, port) : socket.destroy());
      // IPv6 may be turned off, or a command may hold the port.
      const listening = ["127.0.0.1", "::1"].map((host) => this.listen(host, port, serve).catch(() => []));
      this.#forwarded.set(
        port,
        Promise.all(listening).then((servers) => servers.flat()),
      );
    }
    await Promise.all([dropped, ...this.#forwarded.values()]);
  }

  async connect(address: string, port: number): Promise<Socket> {
    return (await this.#order<Socket>({ verb: "connect", host: address, port })).on("error", () => {}).setNoDelay();
  }

  /** Only once every process in it has ended, and every server of `listen` is closed. */
  release(): void {
    if (this.#isGone) return;
    idle.add(this);
    this.#expiry = setTimeout(() => this.#end(), IDLE_MS).unref();
  }

  async #dropForwards(kept: readonly number[]): Promise<void> {
    const dropped = [...this.#forwarded].filter(([port]) => !kept.includes(port));
    for (const [port] of dropped) this.#forwarded.delete(port);
    for (const [, servers] of dropped) for (const server of await servers) server.close();
  }

  async #openResolver(): Promise<void> {
    const resolver = await this.#order<Datagrams>({ verb: "bind", host: RESOLVER, port: 53 });
    this.#resolver = resolver.unref().on("error", () => {});
    resolver.on("message", (query, { port, address }) => {
      this.onQuery?.(query)
        .then((answer) => resolver.send(answer, port, address))
        .catch(() => {});
    });
  }

  async #order<Handle>(order: Omit<Order, "id">): Promise<Handle> {
    const id = ++this.#orders;
    const replied = this.#replyTo(id);
    if (!this.#isGone) this.#helper.send({ id, ...order });
    return (await replied).handle as Handle;
  }

  /** The helper keeps lha alive only while it owes a reply. */
  #replyTo(id: number): Promise<{ reply: Reply; handle: unknown }> {
    return new Promise((resolve, reject) => {
      this.#helper.ref();
      this.#awaited.set(id, (reply, handle) => {
        this.#awaited.delete(id);
        this.#helper.channel?.unref();
        if (this.#awaited.size === 0) this.#helper.unref();
        const code = reply.fault ?? (handle || id === 0 ? undefined : "EMFILE");
        if (code) reject(Object.assign(new Error(code), { code }));
        else resolve({ reply, handle });
      });
      if (this.#isGone) this.#end();
    });
  }

  #end(): void {
    this.#isGone = true;
    idle.delete(this);
    this.#proxy?.close();
    void this.#dropForwards([]);
    this.#resolver?.close();
    this.#resolver = undefined;
    this.#helper.kill("SIGKILL");
    for (const [id, settle] of this.#awaited) settle({ id, fault: "ENETDOWN" });
  }
}
