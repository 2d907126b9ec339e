import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { EventBody } from "../../src/trace/events.ts";
import { App, type AppConfig } from "../../src/workspace/app.ts";
import type { Checkout } from "../../src/workspace/checkout.ts";
import type { Confinement } from "../../src/workspace/confinement.ts";
import type { CopyRule } from "../../src/workspace/copied.ts";
import { openWorkspace } from "../../src/workspace/workspace.ts";
import { commitAll } from "../support/lha.ts";
import { scratch, scratchSettings } from "../support/scratch.ts";

export const MODES = ["auto", "off"];
export const PATIENCE = { timeout: 60_000, interval: 25 };

/** A server that answers every request with `reply`, a JavaScript expression. */
export function server(reply = '"hello"', port = "process.env.PORT") {
  return `node -e 'require("http").createServer((q, r) => r.end(${reply})).listen(${port})'`;
}

interface Options {
  env?: Record<string, string | undefined>;
  copy?: CopyRule[];
  prefix?: string;
  confinement?: Confinement;
}

/** A user's repository with one commit, and a workspace whose `work` checkout is at that commit. */
export async function workspaceOf(files: Record<string, string | Uint8Array> = {}, options: Options = {}) {
  const root = scratch(files);
  const base = commitAll(root);
  const settings = scratchSettings(options.env);
  const notices: EventBody[] = [];
  const dir = join(root, options.prefix ?? "");
  const origin = { settings, root, dir, copy: options.copy ?? [], notify: (event: EventBody) => notices.push(event) };
  const workspace = await openWorkspace({ ...origin, slot: 0, confinement: options.confinement });
  const user = { dir, env: settings.env };
  await workspace.work.reset(base, user);
  return { ...workspace, root, base, user, settings, notices, origin };
}

export function sh(checkout: Checkout, command: string) {
  return checkout.sandbox.run(command, { timeoutMs: 60_000 });
}

export function appOf(checkout: Checkout, config: Partial<Exclude<AppConfig, false>> | false = {}) {
  const app = new App(checkout.sandbox, config && { ready: "/", env: {}, start_seconds: 120, ...config });
  onTestFinished(() => app.close());
  return app;
}

export async function get(url: string | undefined) {
  return (await fetch(url ?? "", { headers: { connection: "close" } })).text();
}

/** A command that runs for long, and a count of its processes. */
export function sleeper() {
  const command = `sleep 600.${process.pid}${Math.floor(Math.random() * 1e6)}`;
  const count = () =>
    execFileSync("ps", ["-A", "-o", "args="], { encoding: "utf8", maxBuffer: 1e8 })
      .split("\n")
      .filter((line) => line === command).length;
  return { command, count };
}
