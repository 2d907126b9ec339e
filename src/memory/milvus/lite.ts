import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readFileSync, rmSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { z } from "zod";
import { LhaError } from "../../platform/errors.ts";
import { withLock } from "../../platform/lock.ts";
import { packagePath } from "../../platform/paths.ts";
import { withoutLogin } from "../../platform/secrets.ts";
import { oneLine } from "../../platform/text.ts";
import { type BackendContext, installOnce, pythonsOn } from "../install.ts";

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

/** templates/milvus-lite.py uses internals of this version. */
const LITE_VERSION = "3.2.2";

// Lite needs pymilvus but does not declare it. Where there is no wheel, a build would take an hour and then fail.
const PACKAGES = ["--only-binary", ":all:", `milvus-lite==${LITE_VERSION}`, "pymilvus==3.0.2"];
const PYTHONS = pythonsOn(process.platform);
const PYTHON = "bin/python";
const STEP_MS = 15 * 60_000;

/** Runs a program, and gives the end of its complaint if it failed. */
type RunProgram = (program: string, ...args: string[]) => Promise<string | undefined>;

/** Joins the Milvus Lite that another lha started, or else starts it. */
export async function leaseLite(context: BackendContext): Promise<Lease> {
  const folder = join(context.settings.dirs.data, "milvus");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const python = await installLite(context);
  return withLock(join(folder, "start.lock"), async () => {
    let outcome = (await attach(folder, context.signal)) ?? (await start(python, folder, context));
    if (outcome === BROKEN_INSTALL || outcome === DAMAGED_DATA) {
      context.notify({ type: "warning", message: `Milvus Lite is being set up again: ${lastLogLine(folder)}` });
      if (outcome === BROKEN_INSTALL) rmSync(liteDir(context), { recursive: true, force: true });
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

/** The Python of a private environment that holds Milvus Lite, installed on first use. */
export async function installLite(context: BackendContext): Promise<string> {
  const dir = liteDir(context);
  await installOnce({ dir, needs: [PYTHON], build: (draft) => buildEnvironment(draft, context) }, context);
  return join(dir, PYTHON);
}

function liteDir({ settings }: BackendContext): string {
  return join(settings.dirs.cache, `milvus-lite-${LITE_VERSION}`);
}

async function buildEnvironment(dir: string, context: BackendContext): Promise<void> {
  const run = await runner(dir, context);
  const hasUv = !(await run("uv", "--version"));
  const python = await findPython(run);
  if (!hasUv && !python) {
    throw new LhaError(
      "Milvus Lite needs Python 3.10 or later, and none is on the PATH",
      `Install Python or uv (${PYTHONS.advice}), or set MILVUS_ADDRESS.`,
    );
  }
  const label = `Installing Milvus Lite ${LITE_VERSION} (once)`;
  context.notify({ type: "progress", label, done: 0, total: 1 });
  let fault = hasUv ? await installWithUv(dir, run) : undefined;
  // uv does not read pip's settings, so pip may know a mirror that uv does not.
  if (python && (!hasUv || fault)) fault = await installWithPip(dir, python, run);
  if (fault) {
    throw new LhaError(
      `Milvus Lite could not be installed: ${fault}`,
      `Check that \`python3 -m venv\` works (${PYTHONS.advice}) and that pip reaches its index, or set MILVUS_ADDRESS.`,
    );
  }
  context.notify({ type: "progress", label, done: 1, total: 1 });
}

async function findPython(run: RunProgram): Promise<string | undefined> {
  for (const python of PYTHONS.programs) {
    if (!(await run(python, "-I", "-c", "import sys; sys.exit(sys.version_info < (3, 10))"))) return python;
  }
  return undefined;
}

async function installWithUv(dir: string, run: RunProgram): Promise<string | undefined> {
  return (
    (await run("uv", "venv", "--quiet", "--no-project", "--python", ">=3.10", dir)) ??
    run("uv", "pip", "install", "--quiet", "--python", join(dir, PYTHON), ...PACKAGES)
  );
}

/** Compiling every module would double the time, and Python compiles the few that Lite loads by itself. */
async function installWithPip(dir: string, python: string, run: RunProgram): Promise<string | undefined> {
  const flags = ["--quiet", "--no-input", "--no-compile", "--no-user", "--disable-pip-version-check"];
  return (
    (await run(python, "-I", "-m", "venv", "--clear", dir)) ??
    run(join(dir, PYTHON), "-I", "-m", "pip", "install", ...flags, ...PACKAGES)
  );
}

async function runner(dir: string, { settings, signal }: BackendContext): Promise<RunProgram> {
  const { execa } = await import("execa");
  return async (program, ...args) => {
    const result = await execa(program, args, {
      // Not the project's folder, whose files could choose the Python or the index.
      cwd: join(dir, ".."),
      env: settings.env,
      extendEnv: false,
      stdin: "ignore",
      timeout: STEP_MS,
      cancelSignal: signal,
      reject: false,
    });
    // No LhaError: a Ctrl-C must not be remembered as a failure.
    if (result.isTerminated && !result.timedOut) throw new Error("the installation of Milvus Lite was interrupted");
    if (!result.failed) return undefined;
    const lastLines = (result.stderr || result.stdout || result.shortMessage || "").trim().split("\n").slice(-3);
    return oneLine(withoutLogin(lastLines.join(" ")), 400);
  };
}
