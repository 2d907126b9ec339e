import { Agent, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { connect, createServer, type Socket } from "node:net";
import {
  type PrepareRequestFunctionOpts,
  type PrepareRequestFunctionResult,
  Server as ProxyChain,
  RequestError,
} from "proxy-chain";
import { codeOf, messageOf } from "../../platform/errors.ts";
import { joinSockets } from "../../platform/network.ts";
import { canonicalHost, isLocalhost, isLoopback, nameOf, type Target, targetOf } from "./allow.ts";
import type { Egress, Route } from "./egress.ts";
import { describeRefusals, type Refusal } from "./refusals.ts";
import type { Signer } from "./signer.ts";

/** The network that a proxy leads out of. */
export interface Inside {
  /** A connection to one of its own servers, if one is there. */
  reach(target: Target): Promise<Socket | undefined>;
  refuse(refusal: Refusal): void;
}

/** With this header, a tunnel gets no login and keeps the server's own certificate. */
const UNSIGNED = "x-lha-unsigned";

/** The one way out of a closed network. proxy-chain speaks the protocol, also to the user's own proxy. */
export class EgressProxy extends ProxyChain {
  readonly #egress: Egress;
  readonly #inside: Inside;
  readonly #agent = new Agent({ keepAlive: true });
  #signer: Promise<Signer> | undefined;

  constructor(egress: Egress, inside: Inside) {
    super({ authRealm: "lha", prepareRequestFunction: (request) => this.#prepare(request) });
    this.#egress = egress;
    this.#inside = inside;
  }

  accept(socket: Socket): void {
    this.server.emit("connection", socket);
  }

  /** Takes a connection that was made straight to a listed port of the user's loopback. */
  async acceptLocal(socket: Socket, port: number): Promise<void> {
    const target = { host: "localhost", port };
    const origin = this.#privateRegistryAt(target);
    if (origin) (await (await this.#sign()).standIn(origin, {}))(socket);
    else joinSockets(socket, connect(target));
  }

  override async onRequest(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = URL.parse(request.url ?? "");
    const origin = url?.protocol === "http:" ? this.#privateRegistryAt(targetOf(url)) : undefined;
    if (!url || origin?.protocol !== "http:") return super.onRequest(request, response);
    try {
      const route = await this.#admit(targetOf(url), false);
      await (await this.#sign()).forward(request, response, new URL(origin.origin + url.pathname + url.search), route);
    } catch (error) {
      this.failRequest(request, error as Error);
    }
  }

  /** Drops its connections to the outside. */
  end(): void {
    this.#agent.destroy();
    void this.#signer?.then((signer) => signer.close());
  }

  async #prepare({
    request,
    hostname,
    port,
    isHttp,
  }: PrepareRequestFunctionOpts): Promise<PrepareRequestFunctionResult> {
    const host = canonicalHost(hostname);
    if (!host || !port) throw new RequestError("That is not a host and a port.", 400);
    const target = { host, port };
    rewrite(request, target, isHttp);

    const origin = isHttp || request.headers[UNSIGNED] !== undefined ? undefined : this.#privateRegistryAt(target);
    const own = !origin && isLoopback(host) && (await this.#inside.reach(target));
    if (own && isHttp) return { httpAgent: Object.assign(new Agent(), { createConnection: () => own }) };
    if (own) return tunnelTo((socket) => joinSockets(socket, own));

    const route = await this.#admit(target, !isHttp);
    if (origin) return tunnelTo(await (await this.#sign()).standIn(origin, route));
    return {
      upstreamProxyUrl: route.upstream,
      dnsLookup: route.lookup as PrepareRequestFunctionResult["dnsLookup"],
      httpAgent: isHttp ? this.#agent : undefined,
    };
  }

  async #admit(target: Target, isSecure: boolean): Promise<Route> {
    const route = await this.#egress.route(target, isSecure).catch((error: unknown) => {
      throw new RequestError(`lha cannot find ${target.host}: ${codeOf(error) ?? messageOf(error)}\n`, 502);
    });
    if (!("add" in route)) return route;
    this.#inside.refuse(route);
    throw new RequestError(`${describeRefusals([route])}\n`, 403);
  }

  #privateRegistryAt({ host, port }: Target): URL | undefined {
    const isIt = (other: Target): boolean =>
      other.port === port && (other.host === host || (isLocalhost(other.host) && isLocalhost(host)));
    return this.#egress.logins.find(({ base }) => isIt(targetOf(base)))?.base;
  }

  #sign(): Promise<Signer> {
    this.#signer ??= import("./signer.ts").then(({ Signer }) => new Signer(this.#egress));
    return this.#signer;
  }
}

/** Whoever reads the request next must find in it the very host that was admitted. */
function rewrite(request: IncomingMessage, target: Target, isHttp: boolean): void {
  if (!isHttp) {
    request.url = nameOf(target);
    return;
  }
  const { pathname, search } = new URL(request.url ?? "");
  const url = new URL(`http://${nameOf(target)}${pathname}${search}`);
  request.url = url.href;
  const others = request.rawHeaders.filter((_, at, all) => all[at - (at % 2)]?.toLowerCase() !== "host");
  request.rawHeaders = ["Host", url.host, ...others];
}

/** proxy-chain asks for an HTTP server, and only ever hands it the connection. */
function tunnelTo(serve: (socket: Socket) => void): PrepareRequestFunctionResult {
  return { customConnectServer: createServer(serve) as Server };
}
