import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { build, buildIsCurrent, installPackages, packagesAreCurrent } from "./package.js";
import { fail, inRoot, isOnPath, run, say } from "./shell.js";
import { installSystemPackages, missingSystemPackages } from "./system.js";
import { hasTestTools, installTestTools } from "./test-tools.js";

const RETRY_AFTER_MS = 3_600_000;
/** Claude Code and Codex. At 700 MB, they are too large to be among the packages that `npm start` installs. */
const AGENTS = "test/support/agents";

/** Does each step that is not done yet. When all are, it starts no process and writes nothing. */
export async function setUp({ forTests }) {
  assertNodeVersion();
  const missing = () => missingSystemPackages({ forTests });
  const steps = [
    { isDone: packagesAreCurrent, perform: installPackages },
    { isDone: () => !forTests || packagesAreCurrent(AGENTS), perform: () => installPackages(AGENTS) },
    { isDone: buildIsCurrent, perform: build },
    { isDone: () => missing().length === 0, perform: () => installSystemPackages(missing()) },
    { isDone: () => !forTests || hasTestTools(), perform: installTestTools },
    { isDone: () => downloadsAreSettled({ forTests }), perform: download },
    { isDone: () => !forTests || hasTemporal() || !isOnPath("micromamba"), perform: installTemporal },
  ];
  if (steps.every(({ isDone }) => isDone())) return;
  const release = await lock();
  try {
    for (const { isDone, perform } of steps) if (!isDone()) perform();
  } finally {
    release();
  }
}

function assertNodeVersion() {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major > 20 || (major === 20 && minor >= 20)) return;
  fail(`lha needs Node 20.20 or later, and this is ${process.version}`, "Install a newer Node.");
}

/** lha fetches these itself when it needs them, so after a failure `npm start` need not wait for them every time. */
function downloadsAreSettled({ forTests }) {
  const stats = statSync(downloadsNote(), { throwIfNoEntry: false });
  if (!stats) return false;
  return readFileSync(downloadsNote(), "utf8") === "done" || (!forTests && Date.now() - stats.mtimeMs < RETRY_AFTER_MS);
}

function download() {
  say("fetching Milvus Lite, the embedding model and, if none is installed, a browser");
  const worked = run(process.execPath, ["--import", "tsx", "scripts/setup/downloads.ts"]);
  try {
    mkdirSync(dirname(downloadsNote()), { recursive: true });
    writeFileSync(downloadsNote(), worked ? "done" : "failed");
  } catch (error) {
    say(error.message);
  }
}

/** It lies in lha's cache, so that it goes when the downloads go. */
function downloadsNote() {
  return inCache("setup");
}

function hasTemporal() {
  return isOnPath("temporal") || existsSync(inCache("temporal/server/bin/temporal"));
}

/** The fleet's tests kill and restart a real server. */
function installTemporal() {
  say("installing Temporal's server");
  run("micromamba", [
    "create",
    "--yes",
    "--quiet",
    "--prefix",
    inCache("temporal/server"),
    "-c",
    "conda-forge",
    "temporalio-cli",
  ]);
}

function inCache(path) {
  const usual = join(homedir(), process.platform === "darwin" ? "Library/Caches" : ".cache");
  return join(process.env.XDG_CACHE_HOME || usual, "lha", path);
}

/** Two first runs at once would delete each other's node_modules. lha's own lock is TypeScript, and not built yet. */
async function lock() {
  const file = inRoot(".setup-lock");
  const release = () => rmSync(file, { force: true });
  for (;;) {
    try {
      writeFileSync(file, String(process.pid), { flag: "wx" });
      return release;
    } catch (error) {
      // Nobody can install into a checkout that is read-only, so there is nothing to guard.
      if (error.code !== "EEXIST") return () => {};
    }
    await sleep(200);
    if (!isHeld(file)) release();
  }
}

function isHeld(file) {
  try {
    const pid = Number(readFileSync(file, "utf8"));
    return pid > 0 && pid !== process.pid && process.kill(pid, 0);
  } catch (error) {
    return error.code !== "ESRCH";
  }
}
