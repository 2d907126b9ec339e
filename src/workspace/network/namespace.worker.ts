// Lives in a network namespace, opens sockets there as lha asks, and hands them over. No data passes through it.
import { createSocket, type Socket as Datagrams } from "node:dgram";
import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";

export interface Order {
  id: number;
  verb: "listen" | "bind" | "connect";
  host: string;
  port: number;
}

/** The first has the id 0, and says that the helper is up. */
export interface Reply {
  id: number;
  pid?: number;
  /** The code of the system's error. */
  fault?: string;
}

const OPEN = {
  listen: (host: string, port: number) => createServer().listen(port, host),
  bind: (host: string, port: number) => createSocket("udp4").bind(port, host),
  // Whatever this process read of a connection would be lost.
  connect: (host: string, port: number) => connect(port, host).pause(),
};

process.on("message", async ({ id, verb, host, port }: Order) => {
  const opened = OPEN[verb](host, port);
  try {
    await once(opened, verb === "connect" ? "connect" : "listening");
    reply({ id }, opened);
  } catch (error) {
    reply({ id, fault: (error as NodeJS.ErrnoException).code ?? "EIO" });
  }
});
process.once("disconnect", () => process.kill(process.pid, "SIGKILL"));
reply({ id: 0, pid: process.pid });

/** Node closes this end of a connection by itself, but not of a server. */
function reply(message: Reply, handle?: Server | Socket | Datagrams): void {
  process.send?.(message, handle, {}, () => handle && "close" in handle && handle.close());
}
