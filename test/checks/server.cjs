// The app of the tests of checks: it serves ./public, and has a little of everything else that a check can reach.
const { appendFileSync, existsSync, readFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { extname, join } = require("node:path");

const TYPES = {
  ".html": "text/html; charset=utf-8",
  ".css": "text/css",
  ".js": "text/javascript",
  ".png": "image/png",
};
const store = join(process.env.DATA_DIR, "notes");
const notes = () => (existsSync(store) ? readFileSync(store, "utf8").trim().split("\n") : []);
const listeners = new Set();
let inMemory = 0;

const routes = {
  "GET /": (response) => response.setHeader("content-type", "text/html").end("<title>Home</title><h1>Home</h1>"),
  "GET /notes": (response) => response.end(JSON.stringify({ notes: notes(), inMemory })),
  "POST /notes": (response, { body }) => {
    appendFileSync(store, `${body}\n`);
    inMemory++;
    for (const listener of listeners) listener.write(`data: ${body}\n\n`);
    response.writeHead(201, { location: `/notes/${notes().length}` }).end(JSON.stringify({ id: notes().length, body }));
  },
  "GET /events": (response) => {
    listeners.add(response.writeHead(200, { "content-type": "text/event-stream" }));
    response.on("close", () => listeners.delete(response)).write(": open\n\n");
  },
  "POST /login": (response, { body }) =>
    response.writeHead(303, { "set-cookie": `user=${body}; Path=/; HttpOnly`, location: "/me" }).end(),
  "POST /slow-login": (response) => setTimeout(() => routes["POST /login"](response, { body: "ann" }), 500),
  "POST /logout": (response) => response.writeHead(204, { "set-cookie": "user=; Path=/; Max-Age=0" }).end(),
  "GET /me": (response, { request }) =>
    response
      .setHeader("content-type", "text/html")
      .end(`<p>${/user=(\w+)/.exec(request.headers.cookie)?.[1] ?? "nobody"}</p>`),
  "GET /redirect": (response, { query }) => response.writeHead(302, { location: query.get("to") }).end(),
  "GET /slow": (response, { query }) =>
    setTimeout(() => response.setHeader("content-type", "text/html").end("<p>At last</p>"), Number(query.get("ms"))),
  "GET /export": (response) =>
    response.writeHead(200, { "content-disposition": "attachment; filename=notes.csv" }).end("a,b\n1,2\n"),
  "POST /ask": async (response, { body }) => {
    const answer = await fetch(`${process.env.STUB_URL}/v1/chat`, { method: "POST", body });
    response.writeHead(answer.status);
    for await (const chunk of answer.body) response.write(chunk);
    response.end();
  },
  "GET /time": (response) => response.end(new Date().toISOString()),
  "GET /fail": (response) => {
    console.error("Error: the database is locked");
    response.writeHead(500).end("Server error");
  },
  "POST /crash": () => process.exit(1),
};

createServer(async (request, response) => {
  const { pathname, searchParams: query } = new URL(request.url, "http://app");
  const body = Buffer.concat(await request.toArray()).toString();
  const route = routes[`${request.method} ${pathname}`];
  if (route) return route(response, { request, query, body });
  const file = join("public", pathname.replace(/\/$/, "/index.html"));
  if (!existsSync(file)) return response.writeHead(404).end("Not found");
  response.writeHead(200, { "content-type": TYPES[extname(file)] ?? "text/plain" }).end(readFileSync(file));
}).listen(process.env.PORT);
