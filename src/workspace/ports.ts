import { randomInt } from "node:crypto";
import { createServer, type RequestListener, type Server } from "node:http";
import { connect } from "node:net";
import { codeOf } from "../platform/errors.ts";
import { closeServer, EITHER_LOOPBACK, listenOnLoopback } from "../platform/network.ts";

// Below the range from which the system gives ports to outgoing connections and to `listen(0)`.
const FIRST_PORT = 20_001;
const BLOCKS = 2300;
const BLOCK_SIZE = 3;

/**
 * Three ports in a row: the stub's, PORT and PORT_2.
 * Whoever listens on the first owns all three, even while the app is down, and the system frees them when lha dies.
 */
export class Ports {
  #first = randomBlock();
  #server: Promise<Server> | undefined;

  get stub(): number {
    return this.#first;
  }

  get app(): number {
    return this.#first + 1;
  }

  get spare(): number {
    return this.#first + 2;
  }

  /** Takes the same ports as before, unless somebody else has. */
  async reserve(listener: RequestListener): Promise<void> {
    this.#server ??= this.#listen(listener).catch((error: unknown) => {
      this.#server = undefined;
      throw error;
    });
    await this.#server;
  }

  async release(): Promise<void> {
    const server = await this.#server;
    this.#server = undefined;
    if (server) await closeServer(server);
  }

  async #listen(listener: RequestListener): Promise<Server> {
    for (let tries = 1; tries <= 100; tries++, this.#first = randomBlock()) {
      const server = createServer(listener).unref();
      try {
        await listenOnLoopback(server, this.stub);
      } catch (error) {
        if (codeOf(error) === "EADDRINUSE") continue;
        throw error;
      }
      const taken = await Promise.all([this.app, this.spare].map((port) => isListening("localhost", port)));
      if (!taken.includes(true)) return server;
      await closeServer(server);
    }
    throw new Error(`no free port was found above ${FIRST_PORT}`);
  }
}

export function isListening(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, timeout: 2000, ...EITHER_LOOPBACK });
    const settle = (answer: boolean) => (): void => {
      socket.destroy();
      resolve(answer);
    };
    socket.once("connect", settle(true)).once("error", settle(false)).once("timeout", settle(false));
  });
}

function randomBlock(): number {
  return FIRST_PORT + BLOCK_SIZE * randomInt(BLOCKS);
}
