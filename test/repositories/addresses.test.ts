// Apps that answer in HTTPS, or only on ::1.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { lhaInProcess } from "../support/in-process.ts";
import { makeProject, readText, TEXT_SEARCH_ONLY } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";

const keys = scratch();
const SELF_SIGNED =
  "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=shelf -keyout key -out cert";
execFileSync("openssl", SELF_SIGNED.split(" "), { cwd: keys, stdio: "pipe" });

/** The page asks the app, and a second server that has the same certificate. */
const server = (scheme: string, host: string) => `const fs = require("node:fs");
const tls = { key: fs.readFileSync("key"), cert: fs.readFileSync("cert") };
const page = \`<!doctype html><title>Shelf</title><body><script>
  const ask = (name, url) => fetch(url, { mode: "no-cors" }).then(() => "answers", () => "is refused")
    .then((result) => document.body.appendChild(document.createElement("p")).append(name + " " + result));
  ask("the app", "/data");
  ask("the other", "https://localhost:\${process.env.PORT_2}/");
</script>\`;
const answer = (request, response) => response.setHeader("content-type", "text/html").end(page);
require("node:https").createServer(tls, answer).listen(process.env.PORT_2, "${host}", () =>
  require("node:${scheme}").createServer(tls, answer).listen(process.env.PORT, "${host}"));
`;

const STEPS = [
  { do: "goto", path: "/" },
  { expect: "visible", target: { text: "the app answers" } },
  { expect: "visible", target: { text: "the other is refused" } },
  { do: "request", method: "GET", path: "/data" },
  { expect: "response", status: 200, contains: "Shelf" },
];
const CLOSED = { network: { allow: [] } };

test.each([
  ["HTTPS on PORT", "https", "127.0.0.1", {}],
  ["HTTP on ::1", "http", "::1", {}],
  ["HTTPS on ::1, in a closed network", "https", "::1", CLOSED],
  ["HTTPS at app.url", "https", "127.0.0.1", { ...CLOSED, app: { url: "https://localhost:8443" } }],
])("%s is checked, and no other address is trusted", async (_, scheme, host, config) => {
  const files = { "server.js": server(scheme, host), key: readText(keys, "key"), cert: readText(keys, "cert") };
  const settings = { memory: TEXT_SEARCH_ONLY, checks: { timeout_ms: 20_000 }, ...config };
  const dir = makeProject({ features: 1, built: 1, files, config: settings }, () => STEPS);
  expect(await lhaInProcess(dir, ["verify"])).toMatchObject({ exitCode: 0 });
});
