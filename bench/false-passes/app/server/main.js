import { createServer } from "node:http";
import { currentUser } from "./auth.js";
import { HttpError, readJson, sendFile, sendJson } from "./http.js";
import { findRoute } from "./routes.js";
import { openStore } from "./store.js";

const store = openStore(process.env.DATA_DIR ?? "data");

async function handle(req, res) {
  const url = new URL(req.url, "http://localhost");
  if (!url.pathname.startsWith("/api/")) return sendFile(res, url.pathname);
  const { handler, params, open } = findRoute(req.method, url.pathname);
  const token = /(?:^|; )session=([\w-]+)/.exec(req.headers.cookie ?? "")?.[1];
  const user = currentUser(store.data, token);
  if (!user && !open) throw new HttpError(401, "Sign in first");
  const body = await readJson(req);
  const result = await handler({ data: store.data, user, token, params, query: url.searchParams, body, res });
  if (req.method !== "GET") store.save();
  if (!res.writableEnded) sendJson(res, 200, result ?? {});
}

const server = createServer((req, res) => {
  handle(req, res).catch((error) => {
    if (error instanceof HttpError) return sendJson(res, error.status, { error: error.message });
    console.error(error);
    sendJson(res, 500, { error: "Something went wrong" });
  });
});

server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () => {
  console.log(`Team board on http://127.0.0.1:${server.address().port}`);
});
