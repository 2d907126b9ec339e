// A real Temporal server, workers as processes with folders of their own, and a bare remote.
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, Connection } from "@temporalio/client";
import { execa } from "execa";
import { findServer } from "../../src/fleet/local.ts";
import { listenOnLoopback } from "../../src/platform/network.ts";
import { makeProject } from "../support/cheap-project.ts";
import { BIN, userGit } from "../support/lha.ts";
import type { Shape } from "../support/project.ts";
import { scratch, scratchEnv, scratchSettings } from "../support/scratch.ts";

export async function until(isDone: () => unknown, what = String(isDone)) {
  for (const start = Date.now(); !(await isDone()); await sleep(50))
    if (Date.now() - start > 180_000) throw new Error(`waited in vain for ${what}`);
}

/** `settings` are Temporal's dynamic ones, as `name=value`. */
export async function startTemporal(...settings: string[]) {
  const program = findServer(scratchSettings());
  if (!program) throw new Error("There is no `temporal` program. `npm run setup` installs it, given micromamba.");
  const probe = createServer();
  const { host: address, port } = new URL(await listenOnLoopback(probe, 0));
  await new Promise((closed) => probe.close(closed));
  let database = join(scratch(), "temporal.db");
  const spawn = () => {
    const flags = ["--ip", "127.0.0.1", "--port", port, "--headless", "--db-filename", database];
    const dynamic = settings.flatMap((setting) => ["--dynamic-config-value", setting]);
    const options = { env: { HOME: scratch() }, extendEnv: false, reject: false, stdio: "ignore" } as const;
    return execa(program, ["server", "start-dev", ...flags, ...dynamic], options);
  };
  let server = spawn();
  const connect = () => Connection.connect({ address, connectTimeout: 120_000 });
  const connection = await connect();
  const kill = async () => void (server.kill("SIGKILL") && (await server));
  return {
    env: { TEMPORAL_ADDRESS: address },
    client: new Client({ connection }),
    async restart({ forget = false } = {}) {
      await kill();
      if (forget) database = join(scratch(), "temporal.db");
      server = spawn();
      await (await connect()).close();
    },
    close: () => connection.close().finally(kill),
  };
}

/** A command of lha's that may be signalled, and whose output can be read while it runs. */
export function start(cwd: string, args: string[], env: Record<string, string | undefined>, bin = BIN) {
  const child = execa(process.execPath, [bin, ...args], { cwd, env, extendEnv: false, reject: false, all: true });
  let output = "";
  child.all.on("data", (chunk) => {
    output += chunk;
  });
  return {
    pid: Number(child.pid),
    /** `output` joins two pipes, so only the lines of one of them are in a known order. */
    ended: child.then(({ exitCode, stdout, stderr }) => ({ exitCode, output, stdout, stderr })),
    output: () => output,
    signal: (signal: NodeJS.Signals) => child.kill(signal),
    says: (text: string) => until(() => output.includes(text) || (child.exitCode !== null && fail(output)), text),
  };
}

export type Started = ReturnType<typeof start>;

/** Its requests carry `name`, so that a script can tell which worker asks. */
export async function startWorker(name: string, slots: number, env: object, bin = BIN) {
  const own = scratchEnv({ ANTHROPIC_CUSTOM_HEADERS: `x-worker: ${name}`, ...env });
  const worker = start(scratch(), ["worker", "--slots", String(slots)], own, bin);
  await worker.says("is ready");
  return worker;
}

export async function kill(...processes: Started[]) {
  for (const one of processes) one.signal("SIGKILL");
  await Promise.all(processes.map(({ ended }) => ended));
}

/** A project, and the bare repository that it is a clone of. */
export function projectWithRemote(shape: Shape, make = makeProject) {
  const [dir, remote] = [make(shape), scratch()];
  userGit(remote, "init", "--quiet", "--bare", "--initial-branch=main");
  userGit(dir, "remote", "add", "origin", remote);
  userGit(dir, "push", "--quiet", "origin", "main");
  return { dir, remote };
}

export function cloneOf(remote: string) {
  const dir = scratch();
  userGit(dir, "clone", "--quiet", remote, ".");
  return dir;
}

function fail(output: string): never {
  throw new Error(`it ended first:\n${output}`);
}
