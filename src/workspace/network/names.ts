import type { Server, Socket } from "node:net";
import packets from "dns-packet";
import { canonicalHost, type Target } from "./allow.ts";
import type { Egress } from "./egress.ts";
import type { Namespace } from "./namespace.ts";
import type { Refusal } from "./refusals.ts";

const MOST_NAMES = 250;
const NO_SUCH_NAME = 3;

interface Outlet {
  /** Gives what leads a connection to the proxy. */
  leadTo(target: Target): (socket: Socket) => void;
  refuse(refusal: Refusal): void;
}

/**
 * The resolver of a namespace, for programs that know no proxy, as Node 20's `fetch` and database drivers.
 * A listed name gets an address on loopback, whose ports lead to the proxy. No question is passed on.
 */
export class Names {
  readonly #namespace: Namespace;
  readonly #egress: Egress;
  readonly #outlet: Outlet;
  readonly #given = new Map<string, { address: string; servers: Promise<Server[]> }>();
  #isClosed = false;

  constructor(namespace: Namespace, egress: Egress, outlet: Outlet) {
    this.#namespace = namespace;
    this.#egress = egress;
    this.#outlet = outlet;
  }

  /** Rejects what is no question. */
  async answer(query: Buffer): Promise<Buffer> {
    const { id, questions: [question] = [] } = packets.decode(query);
    if (!question) throw new Error("there is no question");
    const { name, type } = question;
    const host = canonicalHost(name);
    const address = host && (await this.#addressOf(host));
    return packets.encode({
      id,
      type: "response",
      flags: packets.AUTHORITATIVE_ANSWER | packets.RECURSION_AVAILABLE | (address ? 0 : NO_SUCH_NAME),
      questions: [question],
      answers: address && type === "A" ? [{ type, name, ttl: 0, data: address }] : [],
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const { servers } of this.#given.values()) for (const server of await servers) server.close();
  }

  async #addressOf(host: string): Promise<string | undefined> {
    if (/(^|\.)localhost$/.test(host)) return "127.0.0.1";
    const ports = this.#egress.portsOf(host);
    // Programs ask for their machine's own name, and for the names of addresses, without wanting to connect.
    if (ports.length === 0 && host.includes(".") && !/\.(arpa|local|localdomain)$/.test(host))
      this.#outlet.refuse({ target: host, add: host });
    if (ports.length > 0 && !this.#given.has(host) && this.#given.size < MOST_NAMES && !this.#isClosed) {
      const address = `127.128.0.${this.#given.size + 1}`;
      // The app may hold that port on every address.
      const listen = (port: number) =>
        this.#namespace.listen(address, port, this.#outlet.leadTo({ host, port })).catch(() => []);
      this.#given.set(host, { address, servers: Promise.all(ports.map(listen)).then((all) => all.flat()) });
    }
    const given = this.#given.get(host);
    await given?.servers;
    return given?.address;
  }
}
