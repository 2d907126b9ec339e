// Registries on loopback, each with one tiny package: Verdaccio for npm, and files in the others' own layouts.
import { execFileSync, fork } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { closeServer, listenOnLoopback } from "../../src/platform/network.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

/** It has no uplink. With `needsLogin`, it shows a package only to a user. */
export async function startVerdaccio({ needsLogin = true } = {}) {
  const free = createServer();
  const url = await listenOnLoopback(free, 0);
  await closeServer(free);
  const config = {
    storage: "storage",
    auth: { htpasswd: { file: "users" } },
    packages: {
      "**": { access: needsLogin ? "$authenticated" : "$all", publish: "$authenticated", unpublish: "$authenticated" },
    },
    web: { enable: false },
    log: { type: "stdout", level: "fatal" },
  };
  const dir = scratch({ "config.yaml": JSON.stringify(config) });
  const program = join(createRequire(import.meta.url).resolve("verdaccio/package.json"), "../bin/verdaccio");
  const child = fork(program, ["-c", "config.yaml", "-l", url], {
    cwd: dir,
    env: { HOME: dir },
    execArgv: [],
    stdio: "ignore",
  });
  const exited = once(child, "exit");
  while (!(await fetch(`${url}/-/ping`).catch(() => undefined))) {
    if (child.exitCode !== null) throw new Error("Verdaccio did not start");
    await sleep(100);
  }
  const put = async (path: string, body: object, headers = {}) => {
    const reply = await fetch(url + path, {
      method: "PUT",
      headers: { "content-type": "application/json", ...headers },
      body: JSON.stringify(body),
    });
    if (!reply.ok) throw new Error(await reply.text());
    return reply.json() as Promise<{ token: string }>;
  };
  const { token } = await put("/-/user/org.couchdb.user:me", { name: "me", password: "dummy-password" });
  return {
    url,
    token,
    async publish(name: string, files: Record<string, string>) {
      const manifest = { name, version: "1.0.0" };
      const bytes = tarOf("package", { "package.json": JSON.stringify(manifest), ...files });
      const file = `${name}-1.0.0.tgz`;
      const dist = { shasum: hash("sha1", bytes), tarball: `${url}/${name}/-/${file}` };
      const _attachments = { [file]: { data: bytes.toString("base64"), length: bytes.length } };
      const body = {
        name,
        "dist-tags": { latest: "1.0.0" },
        versions: { "1.0.0": { ...manifest, dist } },
        _attachments,
      };
      await put(`/${encodeURIComponent(name)}`, body, { authorization: `Bearer ${token}` });
    },
    async close() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}

/** A folder to serve at `origin`, with /py, /cargo, /go and /repo.git. */
export function staticRegistries(origin: string) {
  const wheel = zipOf({
    "tiny.py": "print('from tiny')\n",
    "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
    "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "tiny-1.0.dist-info/RECORD": "",
  });
  const crate = tarOf("tiny-1.0.0", {
    "Cargo.toml": '[package]\nname = "tiny"\nversion = "1.0.0"\n',
    "src/lib.rs": "",
  });
  const goMod = "module example.test/tiny\n";
  const dir = scratch();
  writeFiles(dir, {
    "py/simple/tiny/index.html": '<!doctype html><a href="/py/tiny-1.0-py3-none-any.whl">tiny-1.0-py3-none-any.whl</a>',
    "py/tiny-1.0-py3-none-any.whl": wheel,
    "cargo/config.json": JSON.stringify({ dl: `${origin}/cargo/{crate}.crate` }),
    "cargo/ti/ny/tiny": JSON.stringify({
      name: "tiny",
      vers: "1.0.0",
      deps: [],
      features: {},
      cksum: hash("sha256", crate),
    }),
    "cargo/tiny.crate": crate,
    "go/example.test/tiny/@v/v1.0.0.info": '{"Version": "v1.0.0"}',
    "go/example.test/tiny/@v/v1.0.0.mod": goMod,
    "go/example.test/tiny/@v/v1.0.0.zip": zipOf({ "example.test/tiny@v1.0.0/go.mod": goMod }),
  });
  const source = scratch({ README: "from git\n" });
  commitAll(source);
  userGit(dir, "clone", "--quiet", "--bare", source, "repo.git");
  userGit(join(dir, "repo.git"), "update-server-info");
  return dir;
}

function tarOf(folder: string, files: Record<string, string>) {
  const dir = scratch();
  writeFiles(join(dir, folder), files);
  return execFileSync("tar", ["-czf", "-", folder], {
    cwd: dir,
    env: { PATH: process.env.PATH, COPYFILE_DISABLE: "1" },
    maxBuffer: 1e8,
  });
}

function zipOf(files: Record<string, string>) {
  const dir = scratch(files);
  const program =
    "import sys, zipfile\nwith zipfile.ZipFile('out', 'w') as out: [out.write(name) for name in sys.argv[1:]]";
  execFileSync("python3", ["-c", program, ...Object.keys(files)], { cwd: dir });
  return readFileSync(join(dir, "out"));
}
