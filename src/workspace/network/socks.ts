// SOCKS 5, as far as Chromium speaks it. Unlike an HTTP proxy it reads no request, so it changes none.
import { once } from "node:events";
import type { Socket } from "node:net";
import { joinSockets } from "../../platform/network.ts";
import { canonicalHost, type Target } from "./allow.ts";

const NO_LOGIN = Buffer.of(5, 0);
const CONNECT_BY_NAME = Buffer.of(5, 1, 0, 3);
const [GRANTED, REFUSED] = [0, 5];

/** Leads a client to what `dial` gives for the host that it asks for. */
export async function serveSocks(client: Socket, dial: (target: Target) => Promise<Socket>): Promise<void> {
  const take = async (length: number): Promise<Buffer> => {
    for (;;) {
      const bytes: Buffer | null = client.read(length);
      if (bytes) return bytes;
      await once(client, "readable");
    }
  };
  const answer = (code: number): Buffer => Buffer.of(5, code, 0, 1, 0, 0, 0, 0, 0, 0);
  try {
    await take((await take(2)).readUint8(1) || 1);
    client.write(NO_LOGIN);
    const head = await take(5);
    const length = head.readUint8(4);
    const rest = await take(length + 2);
    const host = head.subarray(0, 4).equals(CONNECT_BY_NAME) && canonicalHost(rest.toString("latin1", 0, length));
    if (!host) throw new Error("that is no host");
    const server = await dial({ host, port: rest.readUint16BE(length) });
    client.write(answer(GRANTED));
    joinSockets(client, server);
  } catch {
    client.end(answer(REFUSED));
  }
}
