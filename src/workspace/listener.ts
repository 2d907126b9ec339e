import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { offTheClock } from "../platform/time.ts";

/** A port on loopback whose server is loaded at the first connection, since most apps never make one. */
export class LazyListener {
  port = 0;
  readonly #load: () => Promise<(socket: Socket) => void>;
  readonly #sockets = new Set<Socket>();
  #listening: Promise<Server> | undefined;

  constructor(load: () => Promise<(socket: Socket) => void>) {
    this.#load = load;
  }

  async open(): Promise<void> {
    this.#listening ??= this.#listen();
    await this.#listening;
  }

  async close(): Promise<void> {
    const server = await this.#listening?.catch(() => undefined);
    this.#listening = undefined;
    server?.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  async #listen(): Promise<Server> {
    let loaded: Promise<(socket: Socket) => void> | undefined;
    const server = createServer({ noDelay: true }, (socket) => {
      this.#sockets.add(socket.unref());
      socket.on("error", () => {}).once("close", () => this.#sockets.delete(socket));
      loaded ??= offTheClock(this.#load);
      loaded.then((serve) => serve(socket)).catch(() => socket.destroy());
    });
    await once(server.unref().listen(0, "127.0.0.1"), "listening");
    this.port = (server.address() as AddressInfo).port;
    return server;
  }
}
