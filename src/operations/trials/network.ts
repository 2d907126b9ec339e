import { createServer } from "node:http";
import { Browser } from "../../checks/browser.ts";
import { runCheck } from "../../checks/run-check.ts";
import type { Check } from "../../checks/schema.ts";
import { closeServer, listenOnLoopback } from "../../platform/network.ts";
import type { Settings } from "../../platform/settings.ts";
import type { App } from "../../workspace/app.ts";
import { assertKept, withTrial } from "./trial.ts";

/** Says "asked" on a page once it has asked for both addresses in its query. */
const PAGE = `<script>
  const ask = (url) => fetch(url, { mode: "no-cors" });
  Promise.allSettled(location.search.slice(1).split(",").map(ask)).then(() => document.body.append("asked"));
</script><p>`;
const APP = `require("http").createServer((_, reply) => reply.setHeader("content-type", "text/html").end(${JSON.stringify(PAGE)})).listen(+process.argv[1], "127.0.0.1")`;

/** Closes a network around two servers of its own on loopback, of which one is listed. It aims at nothing else. */
export async function tryNetwork(settings: Settings, withBrowser: boolean): Promise<string> {
  const asked: string[] = [];
  const servers = ["listed", "unlisted"].map((name) =>
    createServer(({ url }, reply) => {
      asked.push(name + url);
      reply.end();
    }),
  );
  try {
    const [listed = "", unlisted = ""] = await Promise.all(servers.map((server) => listenOnLoopback(server, 0)));
    await withTrial(settings, { allow: [new URL(listed).host] }, async ({ run, serve }) => {
      const app = await serve(APP);
      const requests = [listed, unlisted].flatMap((url) => [get(`${url}/direct`), get(`${url}/proxy`, "$HTTP_PROXY")]);
      const { refused = "" } = await run(`${requests.join(" & ")} & wait`);
      await app.run(get("$STUB_URL/stub"), { timeoutMs: 60_000 });
      if (withBrowser) await visit(app, `/?${listed}/page,${unlisted}/page`, settings);
      assertKept({
        "commands reach a server that is not listed": !asked.includes("unlisted/direct"),
        "the proxy admits a server that is not listed": !asked.includes("unlisted/proxy"),
        "pages reach a server that is not listed": !asked.includes("unlisted/page"),
        "a refusal is not reported": refused.includes(new URL(unlisted).host),
        "commands do not reach a listed server": asked.includes("listed/direct") && asked.includes("listed/proxy"),
        "pages do not reach a listed server": !withBrowser || asked.includes("listed/page"),
        "the app does not reach its stub": app.stub.received("/stub").length > 0,
      });
    });
  } finally {
    await Promise.all(servers.filter(({ listening }) => listening).map(closeServer));
  }
  return `${withBrowser ? "commands and pages" : "commands"} reached a listed server, and not another`;
}

function get(url: string, via = url): string {
  const program =
    'const [, via, path] = process.argv; require("http").get(via, via === path ? {} : { path }, (reply) => reply.resume())';
  return `NODE_USE_ENV_PROXY= node -e '${program}' "${via}" "${url}"`;
}

async function visit(app: App, path: string, settings: Settings): Promise<void> {
  const browser = new Browser(settings, () => {});
  const check: Check = {
    steps: [
      { do: "goto", path },
      { expect: "visible", target: { text: "asked" } },
    ],
  };
  await runCheck("trial", check, { app, browser, flows: new Map(), timeoutMs: 20_000 }).finally(() => browser.close());
}
