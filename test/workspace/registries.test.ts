import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { connect, type Socket } from "node:net";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { joinSockets } from "../../src/platform/network.ts";
import { packagePath } from "../../src/platform/paths.ts";
import { newAuthority } from "../../src/workspace/network/certificates.ts";
import { scratch } from "../support/scratch.ts";
import { closedWorkspace, listening, resolving } from "./closed.ts";
import { sh } from "./fixture.ts";
import { startVerdaccio, staticRegistries } from "./registries.ts";

const PATH = process.env.PATH + delimiter + packagePath("node_modules/.cache/test-tools/bin");
const NPM = "npm install --silent --no-audit --no-fund --fetch-retries=0";
const basic = (login: string) => `Basic ${btoa(login)}`;

test("npm installs from a private Verdaccio with a login that it never sees, and cannot publish", async () => {
  const registry = await startVerdaccio();
  onTestFinished(() => registry.close());
  await registry.publish("@me/thing", { "index.js": 'console.log("from the registry")' });
  const home = { ".npmrc": `registry=${registry.url}/\n${registry.url.slice(5)}/:_authToken=${registry.token}\n` };
  const files = { "package.json": '{"name": "mine", "version": "1.0.0"}' };
  const { work, settings } = await closedWorkspace(["registries"], { home, files });
  expect((await fetch(`${registry.url}/@me%2fthing`)).status).toBe(401);

  expect(await sh(work, `${NPM} @me/thing && node -r @me/thing -e 0`)).toMatchObject({
    exitCode: 0,
    output: "from the registry\n",
  });
  const status = (args: string) => `curl -s -o /dev/null -w '%{http_code} ' ${args}`;
  const requests = [`${registry.url}/@me%2fthing`, `-X DELETE ${registry.url}/@me%2fthing/-rev/1`];
  expect((await sh(work, requests.map(status).join("; "))).output).toBe("200 401 ");
  expect((await sh(work, `curl -sS ${registry.url}/-/whoami`)).output).toMatch(/^\{\s*\}/);
  const publish = await sh(work, `npm publish --${registry.url.slice(5)}/:_authToken=made-up`);
  expect([publish.exitCode, publish.output]).toEqual([1, expect.stringMatching(/E40[13]/)]);
  const seen = await sh(
    work,
    `env; cat $npm_config_userconfig ${settings.dirs.home}/.npmrc; grep -rah . . $HOME $npm_config_cache`,
  );
  expect([seen.output.includes("@me/thing"), seen.output.includes(registry.token)]).toEqual([true, false]);
});

/** A mirror over HTTPS whose names only the user's proxy knows. `signed.test` asks for a login. */
async function company(login: string) {
  const authority = await newAuthority("The company");
  const [asked, tunnels] = [[] as string[], new Set<string>()];
  const ports = new Map<string, number>();
  const registry = await startVerdaccio({ needsLogin: false });
  onTestFinished(() => registry.close());
  await registry.publish("tiny", { "index.js": 'console.log("from npm")' });
  for (const host of ["plain.test", "signed.test"]) {
    const folder = staticRegistries(`https://${host}`);
    const mirror = createSecureServer(authority.issue(host), async ({ url = "", method, headers }, reply) => {
      const path = new URL(url, "https://any").pathname;
      asked.push(`${method} ${host}${path} ${headers.authorization ?? ""}`);
      const needsLogin = host === "signed.test" && /^\/(npm|py|go)\//.test(path);
      if (needsLogin && headers.authorization !== basic(login)) return reply.writeHead(401).end();
      if (path === "/py/echo")
        return reply.setHeader("set-cookie", "session=1").end(`You sent ${headers.authorization}`);
      if (path.startsWith("/npm/")) {
        const answer = await fetch(registry.url + path.slice(4));
        const body = Buffer.from(await answer.arrayBuffer());
        return reply.end(
          path.endsWith(".tgz") ? body : body.toString().replaceAll(registry.url, `https://${host}/npm`),
        );
      }
      const file = join(folder, path.endsWith("/") ? `${path}index.html` : path);
      if (!existsSync(file)) return reply.writeHead(404).end();
      reply.setHeader("content-type", file.endsWith(".html") ? "text/html" : "text/plain");
      return reply.end(readFileSync(file));
    });
    ports.set(`${host}:443`, (await listening(mirror)).port);
  }
  const proxy = createServer().on("connect", ({ url = "", headers }, socket: Socket) => {
    tunnels.add(url);
    const port = ports.get(url);
    if (!port || headers["proxy-authorization"] !== basic("me:dummy-proxy-password"))
      return void socket.end("HTTP/1.1 407 No\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    joinSockets(socket.unref(), connect(port, "127.0.0.1"));
    onTestFinished(() => void socket.destroy());
  });
  const { host } = await listening(proxy);
  const bundle = join(scratch({ "company.pem": authority.certificate }), "company.pem");
  const trust = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "npm_config_cafile",
  ];
  const env = {
    HTTPS_PROXY: `http://me:dummy-proxy-password@${host}`,
    ...Object.fromEntries(trust.map((name) => [name, bundle])),
  };
  return { env, asked, tunnels };
}

test("npm, pip, uv, Cargo, Go and git work over HTTPS behind the user's proxy, with and without a login", async () => {
  const login = "me:dummy-registry-password";
  const { env, asked, tunnels } = await company(login);
  resolving();
  const files = {
    "package.json": "{}",
    "Cargo.toml": '[package]\nname = "mine"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\ntiny = "1"\n',
    "src/lib.rs": "",
  };
  const install = async (host: string, user: string) => {
    const home = {
      ".npmrc": `registry=https://${user}${host}/npm/\nhttps-proxy=${env.HTTPS_PROXY}\n`,
      ".cargo/config.toml": `[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nregistry = "sparse+https://${host}/cargo/"\n`,
    };
    const index = `https://${user}${host}/py/simple`;
    const mirrors = {
      PIP_INDEX_URL: index,
      UV_DEFAULT_INDEX: index,
      GOPROXY: `https://${user}${host}/go`,
      GOSUMDB: "off",
      GOFLAGS: "-modcacherw",
    };
    const { work } = await closedWorkspace(["registries"], { env: { ...env, ...mirrors, PATH }, home, files });
    const commands = {
      npm: `${NPM} tiny && node -r tiny -e 0`,
      // Not through pyenv's shim, which wants to write to pyenv's folder afterwards.
      pip: `"$(python3 -c 'import sys; print(sys.executable)')" -m pip install -q --disable-pip-version-check -t by-pip tiny && test -f by-pip/tiny.py`,
      uv: "uv pip install -q --target by-uv tiny && test -f by-uv/tiny.py",
      cargo: "cargo fetch -q && grep -q tiny Cargo.lock",
      // On macOS, Go trusts only the system's store.
      ...(process.platform === "linux" && { go: "go mod download example.test/tiny@v1.0.0" }),
      git: `git clone -q https://${host}/repo.git $TMPDIR/clone && cat $TMPDIR/clone/README`,
    };
    for (const [name, command] of Object.entries(commands)) {
      const { exitCode, output, refused } = await sh(work, command);
      expect([exitCode, refused], `${name} from ${host}: ${output}`).toEqual([0, undefined]);
    }
    const { output } = await sh(
      work,
      `env; cat $npm_config_userconfig; curl -sSi https://${host}/py/echo; curl -s -d x https://${host}/py/write`,
    );
    expect(output).not.toMatch(new RegExp(`dummy-|${btoa(login)}${user && "|session=1"}`));
  };
  await Promise.all([install("plain.test", ""), install("signed.test", `${login}@`)]);

  expect([...tunnels].sort()).toEqual(["plain.test:443", "signed.test:443"]);
  expect(asked).toEqual(
    expect.arrayContaining([`GET signed.test/py/echo ${basic(login)}`, "POST signed.test/py/write "]),
  );
  expect(asked.filter((line) => /plain\.test|repo\.git/.test(line) && line.includes("Basic"))).toEqual([]);
});
