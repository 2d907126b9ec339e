import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { extname } from "node:path";
import { db } from "./db.js";
import { dispatch } from "./router.js";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };
const counterPort = Number(readFileSync("counter-port", "utf8"));

db.exec("BEGIN");
const modules = existsSync("server/api") ? readdirSync("server/api") : [];
await Promise.all(modules.map((file) => import(`./api/${file}`)));
db.exec("COMMIT");

createServer(async (request, response) => {
  const url = new URL(request.url, "http://localhost");
  const visit = url.searchParams.get("visit");
  if (visit) connect(counterPort, "127.0.0.1").on("error", console.error).end(`replay ${visit}`);
  if (url.pathname.startsWith("/api/")) {
    const [status, body] = await dispatch(request, url);
    return response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  }
  const isAsset = url.pathname.startsWith("/assets/") && existsSync(`dist${url.pathname}`);
  const file = isAsset ? `dist${url.pathname}` : "dist/index.html";
  response.writeHead(200, { "content-type": TYPES[extname(file)] }).end(readFileSync(file));
}).listen(process.env.PORT ?? 3000, "127.0.0.1");

process.on("SIGTERM", () => {
  db.close();
  process.exit();
});
