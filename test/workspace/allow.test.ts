// What the proxy decides. No test here opens a connection or asks the machine's resolver.
import { expect, test } from "vitest";
import { firstConfig, parseConfig } from "../../src/project/config.ts";
import { isPrivate } from "../../src/workspace/network/addresses.ts";
import { canonicalHost } from "../../src/workspace/network/allow.ts";
import { Egress } from "../../src/workspace/network/egress.ts";
import { loginFor } from "../../src/workspace/network/logins.ts";
import { bareEnv } from "../support/bare-env.ts";
import { scratch, scratchSettings } from "../support/scratch.ts";
import { resolving } from "./closed.ts";

const PUBLIC = "203.0.113.7";
const egressOf = (allow: string[], env = {}, home = {}) =>
  new Egress(allow, scratchSettings({ ...bareEnv(home), ...env }));
const admits = async (egress: Egress, host: string, port = 443) =>
  !("add" in (await egress.route({ host, port }, true)));

test("a list admits its hosts, what is beneath a star, and a port only where it names one", async () => {
  const names = ["api.test", "a.b.cdn.test", "db.test", "xn--bcher-kva.test"];
  const asked = resolving(Object.fromEntries(names.map((name) => [name, PUBLIC])));
  const egress = egressOf(["API.test.", "*.cdn.test", "db.test:5432", "bücher.test"]);
  for (const name of names) expect(await admits(egress, name, 5432), name).toBe(true);
  for (const name of ["cdn.test", "evilcdn.test", "api.test.evil.test", "x.api.test", "db.test", "pypi.org", PUBLIC])
    expect(await admits(egress, name), name).toBe(false);
  expect(asked).toEqual(names);
  expect(await egress.route({ host: "other.test", port: 443 }, true)).toEqual({
    target: "other.test:443",
    add: "other.test",
  });
});

test("private addresses are known in every notation", () => {
  const closed = `127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16
    224.0.0.1 ::1 :: fe80::1 fd00:ec2::254 ::ffff:10.0.0.1 ::ffff:7f00:1 64:ff9b::a9fe:a9fe 2002:a00:1::`;
  expect(closed.split(/\s+/).filter((address) => !isPrivate(address))).toEqual([]);
  expect([PUBLIC, "172.32.0.1", "2001:db8::1", "64:ff9b::cb00:7107"].filter(isPrivate)).toEqual([]);
  expect(["0x7f.1", "2130706433", "127.1", "a@b", "a/b"].map(canonicalHost)).toEqual([
    ...Array(3).fill("127.0.0.1"),
    undefined,
    undefined,
  ]);
});

test("a listed name that leads to a private address needs that listed too, also behind the user's proxy", async () => {
  resolving({ "api.test": "169.254.169.254", "pypi.org": "10.0.0.5", "mirror.test": "10.0.0.6" });
  const refusal = { target: "api.test:443", add: "169.254.169.254:443", isPrivate: true };
  for (const env of [{}, { HTTPS_PROXY: "http://127.0.0.1:9" }])
    expect(await egressOf(["api.test"], env).route({ host: "api.test", port: 443 }, true)).toEqual(refusal);
  expect(await admits(egressOf(["api.test", refusal.add]), "api.test")).toBe(true);
  const mirrored = egressOf(["registries"], { GOPROXY: "https://mirror.test/go,direct" });
  expect([
    await admits(mirrored, "pypi.org"),
    await admits(mirrored, "mirror.test"),
    await admits(mirrored, "mirror.test", 22),
  ]).toEqual([false, true, false]);
});

test("`registries` takes the mirrors from files as people save them, and the user's proxy is used as they set it", async () => {
  resolving({ "pypi.org": PUBLIC, "in.corp.test": PUBLIC });
  const home = {
    ".npmrc": `\uFEFFregistry = https://npm.test/\r\n@me:registry=https://\${SCOPED}/\r\n; registry=https://old.test\r\nproxy=http://proxy.test:1\r\n`,
    ".pip/pip.conf": "[global]\nextra-index-url =\n    https://pip.test/simple\n    https://in.corp.test/simple\n",
    ".cargo/config.toml": '[source.m]\nregistry = "sparse+https://cargo.test/index/"\n',
  };
  const egress = egressOf(
    ["registries"],
    { SCOPED: "scoped.test", HTTPS_PROXY: "proxy.test:2", NO_PROXY: ".corp.test" },
    home,
  );
  for (const host of ["npm.test", "scoped.test", "pip.test", "cargo.test", "pypi.org"])
    expect(await egress.route({ host, port: 443 }, true), host).toEqual({ upstream: "http://proxy.test:2" });
  expect(await egress.route({ host: "in.corp.test", port: 443 }, true)).toEqual({ lookup: expect.any(Function) });
  expect([await admits(egress, "old.test"), await admits(egress, "proxy.test", 1)]).toEqual([false, false]);
  expect(await admits(egressOf([], {}, home), "npm.test")).toBe(false);
});

test("a login goes only with a read of packages under its own address", () => {
  const home = {
    ".npmrc": `registry=https://npm.test/team/\n//npm.test/team/:_authToken=\${TOKEN}\n//unlisted.test/:_authToken=dummy\n`,
    ".netrc": "machine pip.test\n  login me\n  password dummy\n",
  };
  const { logins } = egressOf(
    ["registries"],
    { TOKEN: "dummy-token", PIP_INDEX_URL: "https://pip.test/py/simple" },
    home,
  );
  const header = (method: string, url: string) => loginFor(logins, method, new URL(url))?.header;
  expect(header("GET", "https://npm.test/team/@me%2fthing")).toBe("Bearer dummy-token");
  expect(header("HEAD", "https://pip.test/py/files/a.whl")).toBe(`Basic ${btoa("me:dummy")}`);
  expect(["PUT", "POST", "DELETE"].map((method) => header(method, "https://npm.test/team/a")).join("")).toBe("");
  const paths = ["teams/a", "team/../a", "team/..%2fa", "team/-/whoami", "team/-/npm/v1/tokens", "team/a?_method=PUT"];
  const others = [
    ...paths.map((path) => `https://npm.test/${path}`),
    "http://npm.test/team/a",
    "https://unlisted.test/a",
  ];
  expect(others.filter((url) => header("GET", url))).toEqual([]);
});

test("a new project is closed and bounded, the user's own settings win, and a bad entry is named", () => {
  const first = (config?: object) =>
    parseConfig(firstConfig(scratch(config && { ".lha/config.json": JSON.stringify(config) }), "new", {}));
  expect(first()).toMatchObject({
    network: { allow: ["registries"] },
    limits: { memory_mb: 8192, processes: 4096, disk_mb: 20_480 },
  });
  expect(first({ network: false, limits: { disk_mb: 5 } })).toMatchObject({
    network: false,
    limits: { disk_mb: 5, processes: 4096 },
  });
  expect(parseConfig("{}").network).toBeUndefined();
  expect(parseConfig('{"network": {"allow": [" Registries"]}}').network).toEqual({ allow: ["registries"] });
  for (const entry of ["https://api.test", "*", "a.*.test", "api.test:0", "10.0.0.0/8", ""])
    expect(() => parseConfig(JSON.stringify({ network: { allow: [entry] } })), entry).toThrow(
      /network\.allow.*example\.com/s,
    );
});
