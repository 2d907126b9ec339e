import { mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { LhaError } from "../../platform/errors.ts";
import type { Settings } from "../../platform/settings.ts";
import { shellWord } from "../../platform/shell.ts";
import { FILES } from "../../project/layout.ts";
import type { Notify } from "../../trace/events.ts";
import { App } from "../../workspace/app.ts";
import { removeTree } from "../../workspace/folders.ts";
import type { Sandbox } from "../../workspace/sandbox.ts";
import { borrowCheckout } from "../../workspace/workspace.ts";

const INIT = `exec node -e 'require("http").createServer((_, reply) => reply.end()).listen(+process.argv[1], "127.0.0.1")' $PORT\n`;
const SECONDS = 60;

/** Starts a tiny project the way that a session would, reaches its server, and sees that its own folder is hidden. */
export async function probeSandbox(settings: Settings, notify: Notify): Promise<string> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "lha-doctor-")));
  const litter = [root];
  try {
    writeFileSync(join(root, FILES.init), INIT);
    const { checkout, release } = await borrowCheckout({ settings, root, dir: root, copy: [], notify });
    release();
    litter.push(dirname(checkout.sandbox.area.base));
    checkout.mirror({ root, files: [FILES.init] });
    await serveInside(checkout.sandbox);
    if (settings.sandbox !== "off") await assertHidden(checkout.sandbox, join(root, FILES.init));
  } finally {
    for (const folder of litter) removeTree(folder);
  }
  const name = process.platform === "darwin" ? "sandbox-exec, with which lha is untested" : "bubblewrap";
  return `${name}: started a server inside and reached it`;
}

async function serveInside(sandbox: Sandbox): Promise<void> {
  const app = new App(sandbox, { ready: "/", env: {}, start_seconds: SECONDS });
  const started = await app.start().finally(() => app.close());
  if (started.ok) return;
  throw new LhaError(
    `a server does not start in the sandbox: ${started.reason}`,
    "Check that bash and node are on PATH, and that LHA_WORK_DIR has room and lets programs run. LHA_SANDBOX=off does without a sandbox.",
  );
}

async function assertHidden(sandbox: Sandbox, path: string): Promise<void> {
  const { exitCode } = await sandbox.run(`cat ${shellWord(path)}`, { timeoutMs: SECONDS * 1000 });
  if (exitCode !== 0) return;
  throw new LhaError(
    "the sandbox does not hide your files",
    "Do not leave lha unattended on this machine, and report this.",
  );
}
