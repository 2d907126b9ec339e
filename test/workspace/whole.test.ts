import { once } from "node:events";
import { readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { execa, execaSync } from "execa";
import { test } from "vitest";
import { packagePath } from "../../src/platform/paths.ts";
import { findProgram } from "../../src/platform/programs.ts";
import { bundle } from "../support/bundle.ts";
import { commitAll } from "../support/lha.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { get, MODES, PATIENCE, server, sleeper } from "./fixture.ts";

const me = process.getuid?.() ?? 0;
// Only root can be both.
const USERS = me === 0 ? [0, 65534] : [me];

const driver = bundle('import "./test/workspace/driver.ts"');
const npmSettings = execa("npm", ["config", "get", "registry", "cafile"]);
const locked = JSON.parse(readFileSync(packagePath("package-lock.json"), "utf8")).packages;

/** Lock file entries for a package and all that it needs, which spare npm from reading every version of each. */
function lockEntries(name: string, registry: string): [string, object][] {
  const entry = locked[`node_modules/${name}`];
  const resolved = `${registry.replace(/\/$/, "")}/${name}/-/${basename(name)}-${entry.version}.tgz`;
  const needs = Object.keys({ ...entry.dependencies, ...entry.optionalDependencies });
  return [[`node_modules/${name}`, { ...entry, resolved }], ...needs.flatMap((need) => lockEntries(need, registry))];
}

/** A home folder that holds a project and a bundle of driver.ts, since another user may not read this checkout. */
function homeWith(project: Record<string, string>) {
  const home = scratch({ ".ssh/id": "dummy-secret", "driver.mjs": driver });
  writeFiles(join(home, "我的 app"), project);
  commitAll(join(home, "我的 app"));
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
    const settings = await npmSettings;
    const manifest = { private: true, devDependencies: { vite: locked["node_modules/vite"].version } };
    const entries = lockEntries("vite", /^registry=(.*)/m.exec(settings.stdout)?.[1] ?? "");
    const home = homeWith({
      "package.json": JSON.stringify(manifest),
      "package-lock.json": JSON.stringify({
        lockfileVersion: 3,
        packages: { "": manifest, ...Object.fromEntries(entries) },
      }),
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

test.concurrent.for(MODES)("with LHA_SANDBOX=%s, an app dies when lha is killed", async (mode, { expect }) => {
  const { command, count } = sleeper();
  const escapes = mode === "auto" ? "setsid" : "";
  const home = homeWith({ "init.sh": `trap '' TERM HUP\n${escapes} ${command} &\n${server()} &` });
  const { started, kill } = await drive(home, process.execPath, { LHA_SANDBOX: mode });
  const before = count();
  await kill();
  expect([started.ok, before]).toEqual([true, 1]);
  await expect.poll(count, PATIENCE).toBe(0);
});
