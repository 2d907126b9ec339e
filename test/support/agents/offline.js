// Runs in a network namespace that has only loopback: offline.js PORT SOCKET PROGRAM ARGS...
// The port leads to the test's scripted endpoint, through the socket.
import { spawn } from "node:child_process";
import { connect, createServer } from "node:net";
import { networkInterfaces } from "node:os";
import { pipeline } from "node:stream";

const [port, socket, program, ...args] = process.argv.slice(2);
if (Object.keys(networkInterfaces()).join() !== "lo") throw new Error("the network is not closed");
createServer((inside) => pipeline(inside, connect(socket), inside, () => {})).listen(Number(port), "127.0.0.1", () => {
  spawn(program, args, { stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1));
});
