import { createSocket } from "node:dgram";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { Browser } from "../../src/checks/browser.ts";
import { Explorer } from "../../src/checks/explore.ts";
import { runCheck } from "../../src/checks/run-check.ts";
import { App } from "../../src/workspace/app.ts";
import { areaAt } from "../../src/workspace/folders.ts";
import { newAuthority } from "../../src/workspace/network/certificates.ts";
import { refusedHosts } from "../../src/workspace/network/refusals.ts";
import { checkOf } from "../checks/environment.ts";
import { scratch } from "../support/scratch.ts";
import { closedWorkspace, resolving, site } from "./closed.ts";
import { appOf, server, sh } from "./fixture.ts";

const CURL = "curl -sS -m 20";
const PROXIED = `${CURL} --noproxy ''`;
const ONLY_A_PERSON = /refused .*Only a person can allow/;

test("a command reaches what is listed, and is told what is not", async () => {
  const [listed, unlisted] = [await site(), await site()];
  const asked = resolving({ "good.test": "127.0.0.1", "rebound.test": "127.0.0.1" });
  const allow = [`localhost:${listed.port}`, "good.test", "rebound.test", "gone.test"];
  const { work, root, settings } = await closedWorkspace(allow);

  for (const way of [`${CURL} ${listed.url}`, `${PROXIED} ${listed.url}`, `${CURL} -p http://good.test:${listed.port}`])
    expect(await sh(work, way), way).toEqual({ exitCode: 0, output: "outside", timedOut: false });
  expect((await sh(work, `${CURL} ${unlisted.url}`)).exitCode).toBe(7);
  const spellings = [
    unlisted.host,
    `localhost:${unlisted.port}`,
    `[::ffff:127.0.0.1]:${unlisted.port}`,
    `rebound.test:${unlisted.port}`,
  ];
  for (const host of spellings) {
    const { output, refused } = await sh(work, `${PROXIED} -p http://${host}; ${PROXIED} http://${host}`);
    expect([output, refused], host).toEqual([
      expect.stringMatching(ONLY_A_PERSON),
      expect.stringMatching(ONLY_A_PERSON),
    ]);
  }
  expect((await sh(work, `${CURL} https://secret.leak.test`)).refused).toContain("refused secret.leak.test:443.");
  expect((await sh(work, `${CURL} http://gone.test`)).output).toContain("cannot find gone.test");
  expect(await sh(work, `${CURL} -H 'Host: other.test' http://good.test:${listed.port}/last`)).toMatchObject({
    refused: undefined,
  });
  expect([unlisted.paths, asked.includes("secret.leak.test")]).toEqual([[], false]);

  const lacking = (more: string[]) => refusedHosts(root, settings, [...allow, ...more]).map(({ add }) => add);
  expect(lacking([])).toEqual(expect.arrayContaining(["secret.leak.test", unlisted.host]));
  expect(lacking(lacking([]))).toEqual([]);
  // The next project may be given the same namespace.
  const other = await closedWorkspace([]);
  for (const { exitCode } of await Promise.all([1, 2].map(() => sh(other.work, `${CURL} ${listed.url}`))))
    expect(exitCode).toBe(7);
});

test.runIf(process.platform === "linux")(
  "a program that knows no proxy reaches a listed name, and hears of another",
  async () => {
    const listed = await site();
    const asked = resolving({ "api.good.test": "127.0.0.1" });
    const { work, root, settings } = await closedWorkspace([`*.good.test:${listed.port}`, listed.host]);
    const get = (host: string) => sh(work, `${CURL} --noproxy '*' http://${host}:${listed.port}`);
    expect(await get("api.good.test")).toEqual({ exitCode: 0, output: "outside", timedOut: false });
    expect(await get("data.leak.test")).toMatchObject({
      exitCode: 6,
      refused: expect.stringContaining("refused data.leak.test."),
    });
    const program = `fetch("http://API.good.test:${listed.port}").then((reply) => reply.text()).then(console.log)`;
    expect((await sh(work, `printf x > /dev/udp/127.0.0.1/53; node --no-warnings -e '${program}'`)).output).toBe(
      "outside\n",
    );
    expect(new Set(asked)).toEqual(new Set(["api.good.test"]));
    expect([[], ["data.leak.test:1"]].map((allow) => refusedHosts(root, settings, allow).length)).toEqual([1, 0]);
  },
);

test("a command's own servers work on any port, and nonsense does the proxy no harm", async () => {
  const { work } = await closedWorkspace([]);
  const own = `const s = require("http").createServer((_, r) => r.end("own")).listen(0, async () => {
    console.log(await (await fetch("http://localhost:" + s.address().port)).text()); process.exit() })`;
  const send = (text: string) => `printf '${text}\\r\\n\\r\\n' > /dev/tcp/127.0.0.1/\${HTTP_PROXY##*:}`;
  const nonsense = [
    "\\0\\1\\2",
    "CONNECT :: HTTP/1.1",
    "CONNECT a.test:99999 HTTP/1.1",
    "GET / HTTP/1.1",
    "GET file:///x HTTP/1.1",
  ];
  const { output } = await sh(work, `${nonsense.map(send).join("; ")}; node -e '${own}'; ${CURL} http://a.test`);
  expect(output).toMatch(/^own\nThe network is closed/);
  const empty = work.sandbox.emptyAt(areaAt(scratch()));
  expect((await empty.run(`${PROXIED} ${(await site()).url}`, { timeoutMs: 60_000 })).refused).toMatch(ONLY_A_PERSON);
});

const APP = `
const { STUB_URL, OIDC_ISSUER, SMTP_PORT, DATA_DIR } = process.env;
const greeting = () => new Promise((done) => require("net").connect(SMTP_PORT, "127.0.0.1").once("data", done));
const routes = {
  "/name": () => DATA_DIR,
  "/services": async () => [await (await fetch(STUB_URL + "/x")).text(), (await fetch(OIDC_ISSUER + "/.well-known/openid-configuration")).status, String(await greeting()).slice(0, 3)].join(),
  "/page": (query) => "<p>Page</p><script>" + query.get("js") + "</script>",
};
require("http").createServer(async (request, reply) => {
  const { pathname, searchParams } = new URL(request.url, "http://app");
  reply.setHeader("content-type", "text/html").end((await routes[pathname]?.(searchParams)) ?? "");
}).listen(process.argv[2], "127.0.0.1");`;
const pageWith = (js: string) => ({ do: "goto", path: `/page?js=${encodeURIComponent(js)}` });

test.runIf(process.platform === "linux")(
  "instances with one fixed port run beside each other and the user's own, with their services",
  async () => {
    const users = await site();
    const { gate, settings } = await closedWorkspace([]);
    await gate.reset(undefined, gate.repo);
    const start = `exec node -e "$APP" app ${users.port}`;
    const config = { start, url: `http://localhost:${users.port}`, ready: "/", env: { APP }, start_seconds: 60 };
    const apps = [1, 2].map(() => new App(gate.sandbox, config, "built"));
    const browser = new Browser(settings, () => {});
    onTestFinished(async () => void (await Promise.all([browser, ...apps].map((one) => one.close()))));
    expect(await Promise.all(apps.map((app) => app.start()))).toEqual([{ ok: true }, { ok: true }]);

    const tryOut = async (app: App) => {
      const name = (await app.run("printf $DATA_DIR", { timeoutMs: 60_000 })).output;
      const steps = [
        { do: "restart_app" },
        { do: "stub", path: "/x", body: "stubbed" },
        { do: "request", path: "/services" },
        { expect: "response", contains: "stubbed,200,220" },
        { do: "run", command: `${CURL} localhost:$PORT/name` },
        { expect: "output", contains: name },
        { do: "goto", path: "/name" },
        { expect: "visible", target: { text: name } },
      ];
      return (await runCheck("F001", checkOf(steps), { app, browser, flows: new Map(), timeoutMs: 20_000 })).message;
    };
    expect(await Promise.all(apps.map(tryOut))).toEqual(["8 steps passed", "8 steps passed"]);
    expect(users.paths).toEqual([]);
  },
);

test("a page obeys the list by every means, and the shell reaches the app that the model tries", async () => {
  const [listed, unlisted] = [await site(), await site()];
  const packets: Buffer[] = [];
  const udp = createSocket("udp4", (packet) => packets.push(packet));
  await once(udp.bind(0, "127.0.0.1"), "listening");
  onTestFinished(() => void udp.close());
  const files = { "app.cjs": APP, "init.sh": "exec node app.cjs $PORT" };
  const { work, settings } = await closedWorkspace([listed.host], { files });
  const [app, browser] = [appOf(work), new Browser(settings, () => {})];
  onTestFinished(() => browser.close());
  await app.start();
  expect((await sh(work, `${CURL} ${app.url}/page`)).output).toContain("<p>Page");

  const js = `const to = "${unlisted.url}";
    const ended = (thing, ...names) => new Promise((done) => names.forEach((name) => thing.addEventListener(name, done)));
    const call = new RTCPeerConnection({ iceServers: [{ urls: "stun:127.0.0.1:${udp.address().port}" }] });
    call.createDataChannel("a");
    call.setLocalDescription();
    navigator.sendBeacon(to + "/beacon");
    const worker = new Worker(URL.createObjectURL(new Blob(["fetch('" + to + "/worker').finally(() => postMessage(0))"])));
    worker.onerror = (event) => event.preventDefault();
    Promise.allSettled([
      fetch(to + "/fetch"),
      ended(new WebSocket("ws://${unlisted.host}/socket"), "error", "open"),
      ended(Object.assign(new Image(), { src: to + "/image" }), "error", "load"),
      ended(document.body.appendChild(Object.assign(document.createElement("iframe"), { src: to + "/frame" })), "load"),
      ended(worker, "message"),
      new Promise((done) => setTimeout(done, 500)),
    ]).then(() => fetch("${listed.url}")).then((reply) => reply.text()).then((text) => (document.querySelector("p").textContent = text));`;
  const explorer = new Explorer(() => ({ app, browser, flows: new Map(), timeoutMs: 20_000 }));
  const { text } = await explorer.run(
    checkOf([pageWith(js), { expect: "visible", target: { text: "outside" } }]).steps,
    {},
  );
  expect(text).toMatch(new RegExp(`^2 steps done.*refused ${unlisted.host}\\. Only a person`, "s"));
  expect([unlisted.paths, packets, listed.paths]).toEqual([[], [], ["/"]]);
  expect(app.logs(1000)).toMatch(ONLY_A_PERSON);
});

test("a start that needs a refused host says so, and an app may serve HTTPS", async () => {
  const { work } = await closedWorkspace([], { files: { "init.sh": `${CURL} https://cdn.test && ${server()}` } });
  expect(await appOf(work).start()).toEqual({ ok: false, reason: expect.stringContaining("lha refused cdn.test:443") });
  const env = { KEYS: JSON.stringify((await newAuthority("own")).issue("localhost")) };
  const start = `exec node -e 'require("https").createServer(JSON.parse(process.env.KEYS), (_, r) => r.end()).listen(18443)'`;
  expect(await appOf(work, { start, env, url: "https://localhost:18443" }).start()).toEqual({ ok: true });
});
