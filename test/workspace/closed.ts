// Closed networks whose every way out leads to a server that the test has started on loopback.
import dns from "node:dns/promises";
import { createServer, type RequestListener, type Server } from "node:http";
import { onTestFinished, vi } from "vitest";
import { closeServer, listenOnLoopback } from "../../src/platform/network.ts";
import { bareEnv } from "../support/bare-env.ts";
import { workspaceOf } from "./fixture.ts";

export function closedWorkspace(allow: string[], { env = {}, home = {}, files = {} } = {}) {
  return workspaceOf(files, { env: { ...bareEnv(home), ...env }, confinement: { allow } });
}

/** Stands in for the machine's resolver, and gives the names that it is asked for. */
export function resolving(addresses: Record<string, string> = {}) {
  const asked: string[] = [];
  const lookup = async (name: string) => {
    asked.push(name);
    if (!addresses[name]) throw Object.assign(new Error(name), { code: "ENOTFOUND" });
    return [{ address: addresses[name], family: addresses[name].includes(":") ? 6 : 4 }];
  };
  const spy = vi.spyOn(dns, "lookup").mockImplementation(lookup as unknown as typeof dns.lookup);
  onTestFinished(() => spy.mockRestore());
  return asked;
}

export async function listening(server: Server) {
  const url = await listenOnLoopback(server, 0);
  onTestFinished(() => closeServer(server));
  return { url, host: new URL(url).host, port: Number(new URL(url).port) };
}

/** A server of the user's, with the paths that it was asked for. */
export async function site(answer: RequestListener = (_, reply) => reply.end("outside")) {
  const paths: string[] = [];
  const server = createServer((request, reply) => {
    paths.push(request.url ?? "");
    reply.setHeader("access-control-allow-origin", "*");
    answer(request, reply);
  });
  return { ...(await listening(server)), paths };
}
