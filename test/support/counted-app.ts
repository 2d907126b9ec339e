// The shelf with a build and a server, both of which report to the test. Its checks ask over HTTP, so no browser starts.
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import { makeProject, type Shape, TEXT_SEARCH_ONLY } from "./project.ts";

/** Answers in place of "ok", for an event such as "check F001". */
export type Answer = (event: string, times: number) => string | undefined | Promise<string | undefined>;

const SERVER = `const fs = require("node:fs");
const tell = (event) => new Promise((resolve) => require("node:http").get(process.env.COUNTER + encodeURI(event), (reply) => reply.once("data", resolve)));
tell("start").then(() => require("node:http").createServer(async (request, response) => {
  const id = request.url.slice(1);
  const said = id ? String(await tell("check " + id)) : "";
  const file = "dist/" + id;
  if (id && fs.existsSync("hook.js")) eval(fs.readFileSync("hook.js", "utf8"));
  if (!response.writableEnded) response.end(said === "ok" && fs.existsSync(file) ? fs.readFileSync(file) : "nothing");
}).listen(process.env.PORT, "127.0.0.1"));
`;

const INIT = `set -e
tell() { exec 5<>/dev/tcp/127.0.0.1/$COUNTER_PORT; printf 'GET /%s HTTP/1.0\\r\\n\\r\\n' "$1" >&5; cat <&5 >/dev/null; }
if [ "$1" != start ]; then
  [ node_modules -nt package.json ] || { tell install; mkdir -p node_modules; echo clean > node_modules/package; }
  tell build
  rm -rf dist; cp -r items dist
  bash extra.sh
fi
[ "$1" = build ] || exec node server.js
`;

export const itemCheck = (id: string) => [
  { do: "request", path: `/${id}` },
  { expect: "response", equals: `item ${id}` },
];

export const BUILT_ONCE = { build: "bash init.sh build", start: "bash init.sh start" };

export async function countedApp({ config = {}, files = {}, ...shape }: Shape = {}, app: object = BUILT_ONCE) {
  const events: string[] = [];
  const count = (event: string) => events.filter((one) => one === event).length;
  const counter = { answer: (() => undefined) as Answer };
  const server = createServer(async (request, response) => {
    const event = decodeURI(request.url?.slice(1) ?? "");
    events.push(event);
    response.end((await counter.answer(event, count(event))) ?? "ok");
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const { port } = server.address() as AddressInfo;
  const env = { COUNTER: `http://127.0.0.1:${port}/`, COUNTER_PORT: String(port) };
  const own = { "init.sh": INIT, "server.js": SERVER, "extra.sh": "", "package.json": "{}", "items/.keep": "" };
  const dir = makeProject(
    {
      ...shape,
      config: { app: { ...app, env }, memory: TEXT_SEARCH_ONLY, ...config },
      files: { ...own, ".gitignore": "node_modules\ndist\n", ...files },
    },
    itemCheck,
  );
  return Object.assign(counter, { dir, events, count });
}

/** A promise, and the way to settle it. */
export function signal() {
  let give = () => {};
  const given = new Promise<undefined>((resolve) => {
    give = () => resolve(undefined);
  });
  return { given, give };
}
