// Playwright's `webServer`: builds the app once, runs it with data of its own, and starts it again when a test asks.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const { APP_BUILD, APP_START, APP_READY, CONTROL_PORT, DATA_DIR } = process.env;
const GRACE_MS = 3000;

let app;

for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => process.exit(0));
process.on("exit", () => {
  signalApp("SIGKILL");
  rmSync(DATA_DIR, { recursive: true, force: true });
});

if (APP_BUILD && spawnSync("bash", ["-c", APP_BUILD], { stdio: "inherit" }).status !== 0) process.exit(1);
await start({ keepData: false });
createServer(async ({ url }, response) => {
  try {
    if (url !== "/") await start({ keepData: url === "/restart" });
    response.end();
  } catch (error) {
    response.writeHead(500).end(error.message);
  }
}).listen(CONTROL_PORT, "127.0.0.1");

async function start({ keepData }) {
  signalApp("SIGTERM");
  for (let waited = 0; keepData && waited < GRACE_MS && (await answers()); waited += 20) await sleep(20);
  signalApp("SIGKILL");
  while (app && (await answers())) await sleep(20);
  if (await answers()) throw new Error(`Something else answers at ${APP_READY}`);

  if (!keepData) rmSync(DATA_DIR, { recursive: true, force: true });
  mkdirSync(DATA_DIR, { recursive: true });
  app = spawn("bash", ["-c", APP_START], { stdio: ["ignore", "inherit", "inherit"], detached: true });
  // With no server, the command only has to end well.
  if (!APP_READY) await once(app, "exit");
  while (APP_READY && !app.exitCode && !(await answers())) await sleep(20);
  if (app.exitCode) throw new Error(`${APP_START} exited with code ${app.exitCode}`);
}

async function answers() {
  const response = APP_READY && (await fetch(APP_READY, { redirect: "manual" }).catch(() => undefined));
  await response?.body?.cancel();
  return Boolean(response) && response.status < 500;
}

/** The whole process group, which may have ended already. */
function signalApp(signal) {
  try {
    if (app) process.kill(-app.pid, signal);
  } catch {}
}
