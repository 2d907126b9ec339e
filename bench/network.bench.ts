// What a closed network and the limits cost, beside the open sandbox. Every server is on loopback.
import { randomBytes } from "node:crypto";
import { Browser } from "../src/checks/browser.ts";
import { runCheck } from "../src/checks/run-check.ts";
import { App } from "../src/workspace/app.ts";
import { type Confinement, FIRST_CONFINEMENT } from "../src/workspace/confinement.ts";
import { openWorkspace } from "../src/workspace/workspace.ts";
import { checkOf } from "../test/checks/environment.ts";
import { bareEnv } from "../test/support/bare-env.ts";
import { APP } from "../test/support/project.ts";
import { scratch, scratchSettings, writeFiles } from "../test/support/scratch.ts";
import { startVerdaccio } from "../test/workspace/registries.ts";
import { compare } from "./compare.ts";

const PACKAGES = 40;
const FILES_EACH = 20;
const CLOSED = { allow: FIRST_CONFINEMENT.network.allow, limits: FIRST_CONFINEMENT.limits };
const CHECK = checkOf([
  { do: "goto", path: "/" },
  { expect: "visible", target: { text: "Shelf" } },
  { do: "reload" },
  { do: "request", path: "/" },
  { expect: "response", contains: "Shelf" },
]);

export default async function run() {
  const registry = await startVerdaccio({ needsLogin: false });
  const names = Array.from({ length: PACKAGES }, (_, n) => `package-${n}`);
  const manifest = JSON.stringify({ dependencies: Object.fromEntries(names.map((name) => [name, "1.0.0"])) });
  const npmrc = `registry=${registry.url}/\naudit=false\n`;
  const ways = {
    open: await checkoutOf({}, npmrc, manifest),
    closed: await checkoutOf(CLOSED, npmrc, manifest),
    // Not a real one, for which Verdaccio would run bcrypt at every request.
    "closed, with a login": await checkoutOf(
      CLOSED,
      `${npmrc}${registry.url.slice(5)}/:_authToken=dummy-token-of-nobody`,
      manifest,
    ),
  };
  type Way = (typeof ways)["open"];
  const each = (work: (way: Way) => Promise<unknown>, count = 2) =>
    Object.fromEntries(
      Object.entries(ways)
        .slice(0, count)
        .map(([name, way]) => [name, () => work(way)]),
    );
  try {
    for (const name of names) {
      const files = Array.from({ length: FILES_EACH }, (_, n) => [`${n}.js`, randomBytes(2500).toString("hex")]);
      await registry.publish(name, Object.fromEntries(files));
    }
    for (const { sh } of Object.values(ways)) await sh("npm install");
    // Otherwise a registry on loopback is reached through a forwarded port, and not the proxy.
    const npmCi = "npm ci --noproxy=none.invalid";
    await compare(
      `A warm \`npm ci\` of ${PACKAGES} packages, at most 1.2x`,
      15,
      each(({ sh }) => sh(npmCi), 3),
    );
    await compare(
      "The same with an empty cache",
      15,
      each(({ sh }) => sh(`rm -r $npm_config_cache; ${npmCi}`), 3),
    );
    await compare(
      "A shell step, at most 1.1x",
      400,
      each(({ sh }) => sh("echo")),
    );
    await compare(
      "A start of the app",
      40,
      each(({ app }) => app.start()),
    );
    await compare(
      "A check's replay, at most 1.1x",
      120,
      each(({ replay }) => replay()),
    );
  } finally {
    await Promise.all([registry, ...Object.values(ways)].map(({ close }) => close()));
  }
}

async function checkoutOf(confinement: Confinement, npmrc: string, manifest: string) {
  const [root, settings] = [scratch(), scratchSettings(bareEnv({ ".npmrc": npmrc }))];
  const { work } = await openWorkspace({ settings, root, dir: root, slot: 0, copy: [], confinement, notify() {} });
  await work.reset(undefined, work.repo);
  writeFiles(work.dir, { ...APP, "package.json": manifest });
  const [app, browser] = [
    new App(work.sandbox, { ready: "/", env: {}, start_seconds: 60 }),
    new Browser(settings, () => {}),
  ];
  return {
    app,
    async sh(command: string) {
      const { exitCode, output } = await work.sandbox.run(command, { timeoutMs: 300_000 });
      if (exitCode !== 0) throw new Error(output);
    },
    async replay() {
      const { result, message } = await runCheck("F001", CHECK, { app, browser, flows: new Map(), timeoutMs: 20_000 });
      if (result !== "pass") throw new Error(message);
    },
    close: () => Promise.all([app.close(), browser.close()]),
  };
}
