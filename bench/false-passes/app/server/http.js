import { readFile } from "node:fs/promises";
import { extname } from "node:path";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

export class HttpError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function readJson(req) {
  const chunks = [];
  for await (const chunk of req) chunks.push(chunk);
  try {
    return JSON.parse(Buffer.concat(chunks).toString() || "{}") ?? {};
  } catch {
    throw new HttpError(400, "The body is not JSON");
  }
}

export function sendJson(res, status, value) {
  res.writeHead(status, { "content-type": "application/json" });
  res.end(JSON.stringify(value));
}

export async function sendFile(res, path) {
  const name = path === "/" ? "index.html" : path.slice(1);
  const type = /^[\w-]+\.\w+$/.test(name) && TYPES[extname(name)];
  const content = type && (await readFile(new URL(`../public/${name}`, import.meta.url)).catch(() => null));
  if (!content) throw new HttpError(404, "Not found");
  res.writeHead(200, { "content-type": `${type}; charset=utf-8` });
  res.end(content);
}
