// A fleet of one machine, for whoever has no Temporal yet: its development server and one worker, in one process that
// outlives the terminal.
import { spawn } from "node:child_process";
import { closeSync, existsSync, openSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import writeFileAtomic from "write-file-atomic";
import { LhaError, messageOf } from "../platform/errors.ts";
import { lockOwner, tryLock } from "../platform/lock.ts";
import { packagePath } from "../platform/paths.ts";
import { findProgram } from "../platform/programs.ts";
import type { Env, Settings } from "../platform/settings.ts";
import { clipStart } from "../platform/text.ts";
import type { Sdk } from "./sdk.ts";

const POLL_MS = 100;

function filesOf(projectDir: string): Record<"lock" | "address" | "log", string> {
  const at = (name: string): string => join(projectDir, ".lha/local", name);
  return { lock: at("fleet-lock"), address: at("fleet-address"), log: at("fleet.log") };
}

/** Where the project's own fleet listens, if it is up. */
export function localAddress(projectDir: string): string | undefined {
  const { lock, address } = filesOf(projectDir);
  return lockOwner(lock) && existsSync(address) ? readFileSync(address, "utf8") : undefined;
}

/** Starts it unless it is up, and gives its address. */
export async function startLocalFleet(
  projectDir: string,
  slots: number,
  env: Env,
  signal: AbortSignal,
): Promise<string> {
  const running = localAddress(projectDir);
  if (running) return running;
  const { log, address: stale } = filesOf(projectDir);
  rmSync(stale, { force: true });
  const output = openSync(log, "w");
  const args = [packagePath("bin/lha.js"), "worker", "--slots", String(slots), "--with-server"];
  const child = spawn(process.execPath, args, {
    cwd: projectDir,
    env,
    detached: true,
    stdio: ["ignore", output, output],
  });
  closeSync(output);
  child.unref();
  for (;;) {
    const address = localAddress(projectDir);
    if (address) return address;
    if (child.exitCode !== null || child.signalCode !== null)
      throw new LhaError(
        `the fleet did not start:\n${clipStart(readFileSync(log, "utf8").trim(), 1500)}`,
        "Nothing was spent.",
      );
    await sleep(POLL_MS, undefined, { signal });
  }
}

export async function stopLocalFleet(projectDir: string): Promise<void> {
  const { lock } = filesOf(projectDir);
  const owner = lockOwner(lock);
  if (owner) process.kill(owner.pid, "SIGTERM");
  while (lockOwner(lock)) await sleep(POLL_MS);
}

/** The `temporal` program: the user's own, or one that lies in lha's cache. */
export function findServer({ env, dirs }: Settings): string | undefined {
  return findProgram("temporal", env) ?? findProgram("temporal", { PATH: join(dirs.cache, "temporal/server/bin") });
}

/** Runs the server for as long as `work`. It stores nothing, since git has all that a new run needs. */
export async function withLocalServer(
  sdk: Sdk,
  projectDir: string,
  settings: Settings,
  work: (address: string) => Promise<void>,
): Promise<void> {
  const files = filesOf(projectDir);
  const lock = await tryLock(files.lock);
  if ("owner" in lock)
    throw new LhaError("this project has a fleet of its own already", "Attach with: lha run --fleet");
  const path = findServer(settings);
  const downloadDir = join(settings.dirs.cache, "temporal");
  const executable = path
    ? ({ type: "existing-path", path } as const)
    : ({ type: "cached-download", downloadDir, ttl: "365 days" } as const);
  try {
    const server = await sdk
      .load("testing")
      .TestWorkflowEnvironment.createLocal({ server: { executable, ip: "127.0.0.1", startupTimeout: "2 minutes" } })
      .catch((error: unknown) => {
        throw new LhaError(
          `Temporal's development server did not start: ${messageOf(error)}`,
          "Put Temporal's `temporal` program on the PATH (temporalio-cli on conda-forge), or set TEMPORAL_ADDRESS.",
        );
      });
    writeFileAtomic.sync(files.address, server.address);
    await work(server.address).finally(() => server.teardown());
  } finally {
    rmSync(files.address, { force: true });
    lock.release();
  }
}
