// A loopback server to which init.sh and the app send one line for each install, build, start and replay.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { text } from "node:stream/consumers";

export interface Count {
  what: string;
  /** Of a replay: whose check it is. */
  feature?: string;
  at: number;
}

export type Counter = Awaited<ReturnType<typeof startCounter>>;

export async function startCounter() {
  const counts: Count[] = [];
  const visits = new Set<string>();
  const server = createServer(async (socket) => {
    const [what, visit] = (await text(socket).catch(() => "")).trim().split(" ");
    // A check that reloads its page sends the same visit again.
    if (visits.has(visit)) return;
    if (visit) visits.add(visit);
    counts.push({ what, feature: visit?.split(".")[0], at: performance.now() });
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { port: (server.address() as AddressInfo).port, take: () => counts.splice(0), close: () => server.close() };
}
