import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readFileSync, rmSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { z } from "zod";
import { LhaError } from "../../platform/errors.ts";
import { withLock } from "../../platform/lock.ts";
import { packagePath } from "../../platform/paths.ts";
import type { Settings } from "../../platform/settings.ts";
import { oneLine } from "../../platform/text.ts";
import type { BackendContext } from "../context.ts";
import { installLite, uninstallLite } from "./lite-install.ts";

/** The right to use the user's one Milvus Lite, which ends with its last lease. A lease never keeps Node alive. */
export interface Lease {
  address: string;
  token: string;
  release(): void;
}

const endpointSchema = z.object({ pid: z.int(), port: z.int(), lease_port: z.int(), token: z.string() });
type LiteEndpoint = z.infer<typeof endpointSchema>;

/** Exit codes of templates/milvus-lite.py. */
const BROKEN_INSTALL = 3;
const DAMAGED_DATA = 4;

const ATTACH_MS = 15_000;
const START_MS = 120_000;

/** Joins the Milvus Lite that another lha started, or else starts it. */
export async function leaseLite(context: BackendContext): Promise<Lease> {
  const folder = liteFolder(context.settings);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const python = await installLite(context);
  return withLock(join(folder, "start.lock"), async () => {
    let outcome = (await attach(folder, context.signal)) ?? (await start(python, folder, context));
    if (outcome === BROKEN_INSTALL || outcome === DAMAGED_DATA) {
      context.notify({ type: "warning", message: `Milvus Lite is being set up again: ${lastLogLine(folder)}` });
      if (outcome === BROKEN_INSTALL) uninstallLite(context);
      else for (const name of ["db", "checkouts"]) rmSync(join(folder, name), { recursive: true, force: true });
      outcome = await start(await installLite(context), folder, context);
    }
    if (typeof outcome !== "number") return outcome;
    throw new LhaError(
      `Milvus Lite did not start: ${lastLogLine(folder) || "it ended without a word"}`,
      `See ${join(folder, "server.log")}. The folder holds only an index, and may be deleted.`,
    );
  });
}

function liteFolder(settings: Settings): string {
  return join(settings.dirs.data, "milvus");
}

async function attach(folder: string, signal: AbortSignal): Promise<Lease | undefined> {
  let socket: Socket | undefined;
  try {
    const endpoint = endpointSchema.parse(JSON.parse(readFileSync(join(folder, "endpoint.json"), "utf8")));
    socket = connect(endpoint.lease_port, "127.0.0.1");
    socket.write(endpoint.token);
    if ((await firstLine(socket, ATTACH_MS, signal)) === String(endpoint.pid)) return hold(endpoint, socket);
  } catch {
    // No server runs, or the file is what a killed one left.
  }
  socket?.destroy();
  return undefined;
}

/** Gives the server's exit code if it did not come up. */
async function start(python: string, folder: string, { settings, signal }: BackendContext): Promise<Lease | number> {
  const log = openSync(join(folder, "server.log"), "w");
  const server = spawn(python, ["-I", packagePath("templates", "milvus-lite.py"), folder], {
    cwd: folder,
    // One query at a time gains nothing from a pool of threads, which spin while they wait.
    env: { ...settings.env, OMP_NUM_THREADS: "1", OPENBLAS_NUM_THREADS: "1" },
    stdio: ["pipe", "pipe", log],
    // Out of reach of the Ctrl-C for this lha, since others may be using it.
    detached: true,
  });
  closeSync(log);
  await once(server, "spawn");
  const exited = new Promise<number>((resolve) => server.on("exit", (code) => resolve(code ?? -1)));
  const line = await firstLine(server.stdout as Socket, START_MS, signal);
  server.stdout?.destroy();
  if (line === undefined) {
    server.kill("SIGKILL");
    return exited;
  }
  server.unref();
  return hold(endpointSchema.parse(JSON.parse(line)), server.stdin as Socket);
}

function hold({ port, token }: LiteEndpoint, connection: Socket): Lease {
  connection.on("error", () => {}).unref();
  return { address: `127.0.0.1:${port}`, token, release: () => connection.destroy() };
}

/** Undefined if the other side hangs up first, the time runs out or the signal fires. */
function firstLine(socket: Socket, timeoutMs: number, signal: AbortSignal): Promise<string | undefined> {
  return new Promise((resolve) => {
    const giveUp = (): void => settle(undefined);
    const timer = setTimeout(giveUp, signal.aborted ? 0 : timeoutMs);
    const settle = (line: string | undefined): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", giveUp);
      resolve(line);
    };
    let text = "";
    socket.on("error", giveUp).on("close", giveUp);
    socket.on("data", (chunk) => {
      text += chunk;
      if (text.includes("\n")) settle(text.trim());
    });
    signal.addEventListener("abort", giveUp);
  });
}

function lastLogLine(folder: string): string {
  return oneLine(readFileSync(join(folder, "server.log"), "utf8").trim().split("\n").at(-1) ?? "", 300);
}
