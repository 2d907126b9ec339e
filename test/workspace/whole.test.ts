import { once } from "node:events";
import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { buildSync } from "esbuild";
import { execa, execaSync } from "execa";
import { expect, test } from "vitest";
import { findProgram } from "../../src/platform/programs.ts";
import { commitAll } from "../support/lha.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { get, MODES, PATIENCE, server, sleeper } from "./fixture.ts";

const me = process.getuid?.() ?? 0;
// Only root can be both.
const USERS = me === 0 ? [0, 65534] : [me];

/** A home folder that holds a project and a bundle of driver.ts, since another user may not read this checkout. */
function homeWith(project: Record<string, string>) {
  const home = scratch({ ".ssh/id": "dummy-secret" });
  writeFiles(join(home, "我的 app"), project);
  commitAll(join(home, "我的 app"));
  buildSync({
    entryPoints: [join(import.meta.dirname, "driver.ts")],
    outfile: join(home, "driver.mjs"),
    bundle: true,
    format: "esm",
    platform: "node",
    mainFields: ["module", "main"],
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
  });
  return home;
}

async function drive(home: string, node: string, env: Record<string, string>, uid = me) {
  const lha = execa(node, [join(home, "driver.mjs")], {
    cwd: join(home, "我的 app"),
    env: { HOME: home, LHA_WORK_DIR: join(home, "工作 区"), npm_config_userconfig: undefined, ...env },
    ...(uid === me ? {} : { uid, gid: uid }),
    reject: false,
  });
  const line = await Promise.race([once(lha.stdout, "data"), lha.then(({ stderr }) => JSON.stringify({ stderr }))]);
  const kill = async () => {
    lha.kill("SIGKILL");
    await lha;
  };
  return { started: JSON.parse(String(line)), kill };
}

test.concurrent.for(USERS)(
  "npm install and a Vite dev server work for user %i, with Node under the home folder",
  async (uid, { expect }) => {
    const home = homeWith({
      "package.json": '{"private": true, "devDependencies": {"vite": "^7"}}',
      "index.html": '<script type="module" src="/main.ts"></script>',
      "main.ts": "const answer: number = 42; console.log(answer);",
      "init.sh":
        'set -e\ncommand -v node\ncat "$(command -v node | sed "s,/.nvm.*,,")/.ssh/id" || true\nnpm install\nexec npx vite --port $PORT',
    });
    const prefix = join(home, ".nvm/versions/node/v20");
    const npm = dirname(dirname(realpathSync(findProgram("npm", process.env) ?? "")));
    const install = `mkdir -p bin lib/node_modules; cp "$0" bin/node; cp -r "$1" lib/node_modules/npm
    for name in npm npx; do ln -s ../lib/node_modules/npm/bin/$name-cli.js bin/$name; done`;
    writeFiles(prefix, { README: "" });
    await execa("sh", ["-ec", install, process.execPath, npm], { cwd: prefix });
    const settings = await execa("npm", ["config", "get", "registry", "cafile"]);
    writeFiles(home, { ".npmrc": `${settings.stdout.replace("cafile=null", "")}\naudit=false\n` });
    if (uid !== me) execaSync("chown", ["-R", `${uid}:${uid}`, home]);

    const { started, kill } = await drive(home, join(prefix, "bin/node"), { PATH: `${prefix}/bin:/usr/bin:/bin` }, uid);
    try {
      expect(started).toMatchObject({ ok: true, log: expect.stringContaining(`${prefix}/bin/node\ncat: `) });
      expect(started.log).not.toContain("dummy-secret");
      expect(await get(`${started.url}/main.ts`)).toContain("const answer = 42");
    } finally {
      await kill();
    }
    await expect.poll(() => get(started.url).catch(() => "gone"), PATIENCE).toBe("gone");
  },
);

test.each(MODES)("with LHA_SANDBOX=%s, an app dies when lha is killed", async (mode) => {
  const { command, count } = sleeper();
  const escapes = mode === "auto" ? "setsid" : "";
  const home = homeWith({ "init.sh": `trap '' TERM HUP\n${escapes} ${command} &\n${server()} &` });
  const { started, kill } = await drive(home, process.execPath, { LHA_SANDBOX: mode });
  const before = count();
  await kill();
  expect([started.ok, before]).toEqual([true, 1]);
  await expect.poll(count, PATIENCE).toBe(0);
});
