import { rmSync } from "node:fs";
import { join } from "node:path";
import { LhaError } from "../../platform/errors.ts";
import { withoutLogin } from "../../platform/secrets.ts";
import { oneLine } from "../../platform/text.ts";
import type { BackendContext } from "../context.ts";
import { installOnce } from "../install.ts";

/** templates/milvus-lite.py uses internals of this version. */
const LITE_VERSION = "3.2.2";

// Lite needs pymilvus but does not declare it. Where there is no wheel, a build would take an hour and then fail.
const PACKAGES = ["--only-binary", ":all:", `milvus-lite==${LITE_VERSION}`, "pymilvus==3.0.2"];
const PYTHONS = ["python3", "python3.13", "python3.12", "python3.11", "python3.10", "python"];
const PYTHON = "bin/python";
const STEP_MS = 15 * 60_000;

/** Runs a program, and gives the end of its complaint if it failed. */
type RunProgram = (program: string, ...args: string[]) => Promise<string | undefined>;

/** The Python of a private environment that holds Milvus Lite, installed on first use. */
export async function installLite(context: BackendContext): Promise<string> {
  const dir = liteDir(context);
  await installOnce({ dir, needs: [PYTHON], build: (draft) => buildEnvironment(draft, context) }, context);
  return join(dir, PYTHON);
}

export function uninstallLite(context: BackendContext): void {
  rmSync(liteDir(context), { recursive: true, force: true });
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
      "Install Python or uv (Debian, Ubuntu: sudo apt-get install python3-venv), or set MILVUS_ADDRESS.",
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
      "Check that `python3 -m venv` works (Debian, Ubuntu: sudo apt-get install python3-venv) and that pip reaches its index, or set MILVUS_ADDRESS.",
    );
  }
  context.notify({ type: "progress", label, done: 1, total: 1 });
}

async function findPython(run: RunProgram): Promise<string | undefined> {
  for (const python of PYTHONS) {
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
