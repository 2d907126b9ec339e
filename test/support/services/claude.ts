// The four doors to Claude. Behind each, the rules of the Messages API hold.
import { createHash, createHmac } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { crc32 } from "node:zlib";
import { framesOf, sendError } from "../../../src/model-server/endpoint.ts";
import { brokenRule } from "../stand-in-rules.ts";
import { invalid, KEY, NO_KEY, notFound, REQUEST_ID, type Service, sendJson } from "./service.ts";

const AWS = { id: "AKIDDUMMYFORTESTS", region: "eu-west-1" };
const WEB_TOOL = /^web_(search|fetch)_/;
const GOOGLE_STATUS: Record<number, string> = {
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
};

export const anthropic: Service = {
  env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY }),
  read({ url, headers }, text, known) {
    if (!url?.split("?")[0].match(/^(\/anthropic)?\/v1\/messages$/)) return notFound("Not found");
    if (!headers.authorization && !headers["x-api-key"]) return NO_KEY;
    if (!headers["anthropic-version"]) return invalid("anthropic-version: header is required");
    const body = JSON.parse(text);
    return brokenRule(body, headers, known) ?? body;
  },
  contentType: "text/event-stream",
  frames: (reply) => framesOf(reply),
  fail(response, { status, type, message, code }) {
    if (!response.headersSent) response.setHeader("request-id", REQUEST_ID);
    sendError(response, status, type, message, code ? { error_code: code } : undefined);
  },
};

export const foundry: Service = {
  ...anthropic,
  env: (url) => ({ ANTHROPIC_FOUNDRY_BASE_URL: `${url}/anthropic`, ANTHROPIC_FOUNDRY_API_KEY: KEY }),
  read(incoming, text, known) {
    if (!incoming.url?.startsWith("/anthropic/")) return notFound("Resource not found");
    return incoming.headers["x-api-key"] === KEY ? anthropic.read(incoming, text, known) : NO_KEY;
  },
};

export const vertex: Service = {
  ...anthropic,
  env: (url) => ({
    ANTHROPIC_VERTEX_BASE_URL: `${url}/v1`,
    ANTHROPIC_VERTEX_PROJECT_ID: "shelf",
    GOOGLE_OAUTH_ACCESS_TOKEN: KEY,
  }),
  read({ url = "", headers }, text, known) {
    const path = /^\/v1\/projects\/shelf\/locations\/global\/publishers\/anthropic\/models\/(.+):streamRawPredict$/;
    const model = path.exec(url)?.[1];
    if (!model) return notFound("Not found");
    if (headers.authorization !== `Bearer ${KEY}`) return NO_KEY;
    const { anthropic_version, ...sent } = JSON.parse(text);
    if (!anthropic_version) return invalid("anthropic_version: Field required");
    if (sent.model) return invalid("model: Extra inputs are not permitted");
    if (sent.tools?.some(({ type }) => type?.startsWith("web_fetch"))) return invalid("tools: unknown tag web_fetch");
    const body = { ...sent, model };
    return brokenRule(body, headers, known) ?? body;
  },
  fail(response, problem) {
    const { status: code, message } = problem;
    if (response.headersSent || !GOOGLE_STATUS[code]) return anthropic.fail(response, problem);
    sendJson(response, code, [{ error: { code, message, status: GOOGLE_STATUS[code] } }], { "request-id": REQUEST_ID });
  },
};

export const bedrock: Service = {
  env: (url) => ({
    ANTHROPIC_BEDROCK_BASE_URL: url,
    AWS_REGION: AWS.region,
    AWS_ACCESS_KEY_ID: AWS.id,
    AWS_SECRET_ACCESS_KEY: KEY,
  }),
  read(incoming, text, known) {
    const id = /^\/model\/(.+)\/invoke-with-response-stream$/.exec(incoming.url ?? "")?.[1];
    if (!id) return notFound("Unknown operation");
    if (incoming.headers.authorization !== `Bearer ${KEY}` && !isSigned(incoming, text))
      return { status: 403, type: "permission_error", message: "The request signature we calculated does not match" };
    const model = /^(?:global|us|eu)\.anthropic\.(.+)$/.exec(decodeURIComponent(id))?.[1];
    if (!model) return invalid("The provided model identifier is invalid.");
    const { anthropic_version, ...sent } = JSON.parse(text);
    if (!anthropic_version) return invalid("anthropic_version: Field required");
    if (sent.model || sent.stream) return invalid("Extra inputs are not permitted");
    if (sent.tools?.some(({ type }) => WEB_TOOL.test(type))) return invalid("tools: unknown tag");
    const body = { ...sent, model, stream: true };
    const broken = brokenRule(body, incoming.headers, known);
    return broken?.status === 404 ? invalid("The provided model identifier is invalid.") : (broken ?? body);
  },
  contentType: "application/vnd.amazon.eventstream",
  frames: (reply) =>
    framesOf(reply).map((frame) => {
      const bytes = Buffer.from(frame.replace(/^.*\ndata: /, "").trim()).toString("base64");
      return eventOf({ ":message-type": "event", ":event-type": "chunk" }, { bytes });
    }),
  fail(response, { status, message }) {
    if (!response.headersSent) return sendJson(response, status, { message }, { "x-amzn-requestid": REQUEST_ID });
    const headers = { ":message-type": "exception", ":exception-type": "serviceUnavailableException" };
    response.end(eventOf(headers, { message }));
  },
};

/** One message of AWS's binary event stream. */
function eventOf(headers: Record<string, string>, payload: object) {
  const number = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const fields = Object.entries({ ...headers, ":content-type": "application/json" }).map(
    ([name, value]) => `${String.fromCharCode(name.length)}${name}\x07\0${String.fromCharCode(value.length)}${value}`,
  );
  const [head, body] = [Buffer.from(fields.join("")), Buffer.from(JSON.stringify(payload))];
  const sizes = Buffer.concat([number(head.length + body.length + 16), number(head.length)]);
  const message = Buffer.concat([sizes, number(crc32(sizes)), head, body]);
  return Buffer.concat([message, number(crc32(message))]);
}

/** By AWS's Signature Version 4. */
function isSigned({ url = "", headers }: IncomingMessage, text: string) {
  const [, scope = "", names = "", signature] =
    /^AWS4-HMAC-SHA256 Credential=\w+\/(\S+), SignedHeaders=(\S+), Signature=(\w+)$/.exec(
      headers.authorization ?? "",
    ) ?? [];
  const sha = (value: string) => createHash("sha256").update(value).digest("hex");
  const lines = names.split(";").map((name) => `${name}:${headers[name]}\n`);
  const request = ["POST", url.split("/").map(encodeURIComponent).join("/"), "", lines.join(""), names, sha(text)];
  const signed = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, sha(request.join("\n"))].join("\n");
  const expected = [...scope.split("/"), signed].reduce<Buffer>(
    (key, part) => createHmac("sha256", key).update(part).digest(),
    Buffer.from(`AWS4${KEY}`),
  );
  return scope.endsWith(`/${AWS.region}/bedrock/aws4_request`) && expected.toString("hex") === signature;
}
