import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { connectTo, joinSockets } from "../../platform/network.ts";
import type { Env } from "../../platform/settings.ts";
import { isAddress, isLoopback, nameOf, type Target, withoutBrackets } from "./allow.ts";
import type { Egress } from "./egress.ts";
import type { Names } from "./names.ts";
import { type Namespace, PROXY_PORT } from "./namespace.ts";
import type { EgressProxy } from "./proxy.ts";
import { describeRefusals, type Refusal } from "./refusals.ts";
import { proxyVariables } from "./variables.ts";

export interface NetworkOptions {
  egress: Egress;
  /** Gives it a loopback of its own. Without one it shares the machine's. */
  takeNamespace?: () => Promise<Namespace>;
  onRefusal(refusal: Refusal): void;
}

/** What belongs to an app on loopback. */
export interface OwnPorts {
  /** Where it listens. */
  served: Target[];
  /** The ports on which lha serves it, on the machine's loopback. */
  services: number[];
}

/** A command's or an app's time in the network. */
export interface Stay {
  /** What a command is started with. */
  wrapper: string[];
  /** The variables that lead a command to the proxy, given its others. */
  variables(env: Env): Env;
  /** The servers that a command may reach on a shared loopback. */
  ports: number[] | "all";
  leave(): void;
}

/** What exists while anybody stays. */
interface Opened {
  namespace?: Namespace;
  proxyPort: number;
  /** By port. */
  servers: Map<number, Promise<Server>>;
  sockets: Set<Socket>;
  proxy?: Promise<EgressProxy>;
  names?: Promise<Names>;
}

/** Each connection costs lha descriptors, so a command cannot have them all. */
const MOST_SOCKETS = 1024;
const KEPT_REFUSALS = 100;

/** A closed network: a loopback for the commands that share it, and a proxy as the only way out. */
export class Network {
  readonly #options: NetworkOptions;
  readonly #stays = new Set<OwnPorts>();
  #opened: Promise<Opened> | undefined;
  #refusals: { at: number; refusal: Refusal }[] = [];

  constructor(options: NetworkOptions) {
    this.#options = options;
  }

  get hasOwnLoopback(): boolean {
    return this.#options.takeNamespace !== undefined;
  }

  async enter(own: OwnPorts = { served: [], services: [] }): Promise<Stay> {
    const leave = (): void => {
      if (!this.#stays.delete(own)) return;
      if (this.#stays.size === 0) this.#close();
      else this.#opened?.then((opened) => closePorts(opened, own.services)).catch(() => {});
    };
    this.#stays.add(own);
    try {
      const opened = await this.#current();
      await this.#leadOut(opened);
      const { namespace, proxyPort } = opened;
      const { admitsAllLocalPorts, localPorts, logins } = this.#options.egress;
      // Only the proxy can lead to every port of the user's, or add a login on a loopback that is not lha's to lay out.
      const signsLocally = logins.some(({ base }) => isLoopback(base.hostname));
      const proxiesLoopback = namespace ? admitsAllLocalPorts : signsLocally;
      const ownPorts = [...this.#served().map(({ port }) => port), ...this.#services()];
      return {
        wrapper: namespace?.wrapper ?? [],
        variables: (env) => proxyVariables(proxyPort, proxiesLoopback, env),
        ports: admitsAllLocalPorts ? "all" : [proxyPort, ...localPorts, ...ownPorts],
        leave,
      };
    } catch (error) {
      leave();
      throw error;
    }
  }

  /** A connection to a server on its loopback. Any name stands for that. */
  async connect({ host, port }: Target): Promise<Socket> {
    const namespace = (await this.#opened)?.namespace;
    if (this.hasOwnLoopback && !namespace) throw Object.assign(new Error("nothing runs"), { code: "ECONNREFUSED" });
    const open = (address: string): Promise<Socket> => namespace?.connect(address, port) ?? connectTo(address, port);
    if (isAddress(host)) return open(withoutBrackets(host));
    return open("127.0.0.1").catch((error: unknown) => open("::1").catch(() => Promise.reject(error)));
  }

  /** A connection for a page, which may reach what a command may. */
  async dial(target: Target): Promise<Socket> {
    // The browser does not trust lha's authority, so it must meet a private registry's own certificate.
    return this.#isOwn(target) ? this.connect(target) : this.#tunnel(target, { "x-lha-unsigned": "1" });
  }

  /** What to tell the model of the hosts that were refused since then, by `performance.now()`. */
  refusedSince(time: number): string | undefined {
    const recent = this.#refusals.filter(({ at }) => at >= time).map(({ refusal }) => refusal);
    return recent.length > 0 ? describeRefusals(recent) : undefined;
  }

  async #tunnel(target: Target, headers: Record<string, string>): Promise<Socket> {
    const toProxy = await this.connect({ host: "127.0.0.1", port: (await this.#opened)?.proxyPort ?? 0 });
    const tunnel = request({ method: "CONNECT", path: nameOf(target), headers, createConnection: () => toProxy });
    const [{ statusCode }, , head] = (await once(tunnel.end(), "connect")) as [IncomingMessage, Socket, Buffer];
    if (statusCode === 200) {
      toProxy.unshift(head);
      return toProxy;
    }
    toProxy.destroy();
    throw new Error(`the proxy answered ${statusCode}`);
  }

  #refuse(refusal: Refusal): void {
    this.#refusals = [...this.#refusals.slice(1 - KEPT_REFUSALS), { at: performance.now(), refusal }];
    this.#options.onRefusal(refusal);
  }

  #served(): Target[] {
    return [...this.#stays].flatMap(({ served }) => served);
  }

  #services(): number[] {
    return [...this.#stays].flatMap(({ services }) => services);
  }

  #isOwn({ host, port }: Target): boolean {
    const isServed = this.#served().some((own) => own.port === port && (own.host === host || isLoopback(host)));
    return isServed || (isLoopback(host) && this.#services().includes(port));
  }

  /** A namespace whose helper has been killed is replaced. */
  async #current(): Promise<Opened> {
    this.#opened ??= this.#open();
    const opening = this.#opened;
    const opened = await opening;
    if (!opened.namespace?.isGone) return opened;
    if (this.#opened === opening) this.#close();
    return this.#current();
  }

  async #open(): Promise<Opened> {
    const namespace = await this.#options.takeNamespace?.();
    const opened: Opened = { namespace, proxyPort: PROXY_PORT, servers: new Map(), sockets: new Set() };
    const toProxy = tracked(opened, async (socket) => (await this.#proxyOf(opened)).accept(socket));
    if (namespace) {
      namespace.onProxy = toProxy;
      namespace.onForward = (socket, port) =>
        tracked(opened, async () => (await this.#proxyOf(opened)).acceptLocal(socket, port))(socket);
      namespace.onQuery = async (query) => (await this.#namesOf(opened, namespace)).answer(query);
      return opened;
    }
    const server = createServer(toProxy).unref();
    await once(server.listen(0, "127.0.0.1"), "listening");
    opened.proxyPort = (server.address() as AddressInfo).port;
    opened.servers.set(opened.proxyPort, Promise.resolve(server));
    return opened;
  }

  /** Makes lha's services, and the listed ports of the user's, appear on a loopback of its own. */
  async #leadOut(opened: Opened): Promise<void> {
    const { namespace, servers } = opened;
    if (!namespace) return;
    await namespace.forward(
      this.#options.egress.localPorts.filter((port) => !this.#isOwn({ host: "localhost", port })),
    );
    for (const port of this.#services().filter((port) => !servers.has(port))) {
      const serve = tracked(opened, (socket) => joinSockets(socket, connect(port, "127.0.0.1")));
      servers.set(port, namespace.listen("127.0.0.1", port, serve));
    }
    await Promise.all(servers.values());
  }

  #close(): void {
    const closing = this.#opened;
    this.#opened = undefined;
    const end = async (opened: Opened): Promise<void> => {
      if (opened.namespace)
        Object.assign(opened.namespace, { onProxy: undefined, onForward: undefined, onQuery: undefined });
      for (const socket of opened.sockets) socket.destroy();
      opened.proxy?.then((proxy) => proxy.end()).catch(() => {});
      await closePorts(opened, [...opened.servers.keys()]);
      await (await opened.names)?.close();
      opened.namespace?.release();
    };
    closing?.then(end).catch(() => {});
  }

  /** Loaded at the first connection, since most commands make none. */
  #proxyOf(opened: Opened): Promise<EgressProxy> {
    const { egress } = this.#options;
    const reach = async (target: Target): Promise<Socket | undefined> =>
      this.hasOwnLoopback || this.#isOwn(target) ? this.connect(target).catch(() => undefined) : undefined;
    const refuse = (refusal: Refusal): void => this.#refuse(refusal);
    opened.proxy ??= import("./proxy.ts").then(({ EgressProxy }) => new EgressProxy(egress, { reach, refuse }));
    return opened.proxy;
  }

  #namesOf(opened: Opened, namespace: Namespace): Promise<Names> {
    const outlet = {
      leadTo: (target: Target) =>
        tracked(opened, async (socket) => joinSockets(socket, await this.#tunnel(target, {}))),
      refuse: (refusal: Refusal) => this.#refuse(refusal),
    };
    opened.names ??= import("./names.ts").then(({ Names }) => new Names(namespace, this.#options.egress, outlet));
    return opened.names;
  }
}

async function closePorts({ servers }: Opened, ports: readonly number[]): Promise<void> {
  const closing = ports.map((port) => servers.get(port)?.catch(() => []));
  for (const port of ports) servers.delete(port);
  for (const server of (await Promise.all(closing)).flat()) server?.close();
}

function tracked({ sockets }: Opened, serve: (socket: Socket) => unknown): (socket: Socket) => void {
  return (socket) => {
    if (sockets.size >= MOST_SOCKETS) return void socket.destroy();
    sockets.add(socket.setNoDelay().unref());
    socket.on("error", () => {}).once("close", () => sockets.delete(socket));
    Promise.resolve(serve(socket)).catch(() => socket.destroy());
  };
}
