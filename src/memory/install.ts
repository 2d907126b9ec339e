import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LhaError } from "../platform/errors.ts";
import { tryLock } from "../platform/lock.ts";
import type { Settings } from "../platform/settings.ts";
import type { Notify } from "../trace/events.ts";
import { digest } from "./digest.ts";

/** What starting Milvus or an embedder needs. */
export interface BackendContext {
  settings: Settings;
  notify: Notify;
  /** Ends an installation or a download. */
  signal: AbortSignal;
  /** A person asked, so an installation that failed lately is tried again at once. */
  insist: boolean;
}

export interface Installation {
  /** Its folder in lha's cache. */
  dir: string;
  /** Files in that folder without which it is installed again. */
  needs: string[];
  /** Fills a draft of the folder. */
  build(draft: string): Promise<void>;
}

const VERSIONED = ["python3.14", "python3.13", "python3.12", "python3.11", "python3.10"];

/** Where to look for a Python, and how to get one. Apple's is 3.9, and Homebrew's may come after it on PATH, or not at all. */
export function pythonsOn(platform: NodeJS.Platform): { programs: string[]; advice: string } {
  const onPath = ["python3", ...VERSIONED, "python"];
  if (platform !== "darwin") return { programs: onPath, advice: "Debian, Ubuntu: sudo apt-get install python3-venv" };
  const brewed = ["/opt/homebrew/bin", "/usr/local/bin"].flatMap((folder) => onPath.map((name) => join(folder, name)));
  return { programs: [...onPath, ...brewed], advice: "Apple's own Python is too old: brew install uv" };
}

/** A failure that took this long is not tried again for a while, unless one of these variables changes. */
const SLOW_MS = 3_000;
const PAUSE_MS = 3_600_000;
const BEARS_ON_INSTALL = /^(PATH$|PIP_|UV_|HF_ENDPOINT$|(HTTPS?|NO)_PROXY$)/i;

/** Installs once, however many processes ask. The folder appears whole or not at all. */
export async function installOnce(installation: Installation, context: BackendContext): Promise<void> {
  const { dir, needs } = installation;
  const installed = (): boolean => needs.every((file) => existsSync(join(dir, file)));
  while (!installed()) {
    const lock = await tryLock(`${dir}.lock`);
    if ("owner" in lock) {
      await sleep(200, undefined, { signal: context.signal });
      continue;
    }
    try {
      if (!installed()) await installUnlessPaused(installation, context);
      return;
    } finally {
      lock.release();
    }
  }
}

async function installUnlessPaused(installation: Installation, context: BackendContext): Promise<void> {
  const variables = Object.entries(context.settings.env).filter(([name]) => BEARS_ON_INSTALL.test(name));
  const failureFile = `${installation.dir}.failed-${digest(variables.sort())}.json`;
  const earlier = context.insist ? undefined : recentFailure(failureFile);
  if (earlier) throw earlier;
  const started = Date.now();
  try {
    await install(installation);
  } catch (error) {
    if (error instanceof LhaError && !context.signal.aborted && Date.now() - started > SLOW_MS) {
      writeFileSync(failureFile, JSON.stringify({ format: 1, at: Date.now(), cause: error.message, hint: error.hint }));
    }
    throw error;
  }
  removeSiblings(installation.dir, ".failed-");
}

async function install({ dir, build }: Installation): Promise<void> {
  removeSiblings(dir, ".draft-");
  // The installer of an lha that was killed may still be writing to its draft, so no draft is used twice.
  const draft = `${dir}.draft-${randomUUID()}`;
  mkdirSync(draft, { recursive: true });
  try {
    await build(draft);
    rmSync(dir, { recursive: true, force: true });
    renameSync(draft, dir);
  } finally {
    removeSiblings(dir, ".draft-");
  }
}

function recentFailure(file: string): LhaError | undefined {
  try {
    const { at, cause, hint } = JSON.parse(readFileSync(file, "utf8")) as { at: number; cause: string; hint: string };
    if (!(Math.abs(Date.now() - at) < PAUSE_MS)) return undefined;
    return new LhaError(cause, `${hint} lha tries again within the hour, or now with: lha memory reindex`);
  } catch {
    return undefined;
  }
}

function removeSiblings(dir: string, infix: string): void {
  for (const name of readdirSync(dirname(dir)).filter((name) => name.startsWith(basename(dir) + infix))) {
    try {
      rmSync(join(dirname(dir), name), { recursive: true, force: true });
    } catch {
      // Still being written. The next installation removes it.
    }
  }
}
