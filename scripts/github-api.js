// Cuts the operations that lha calls out of GitHub's published API description, for the tests' stand-in. The package that
// holds it is over 400 MB, and so no dependency:
//   npm pack @octokit/openapi && tar xzf octokit-openapi-*.tgz && node scripts/github-api.js package
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const OPERATIONS = [
  ...["list", "create", "get", "update", "list-reviews", "list-review-comments"].map((name) => `pulls/${name}`),
  "repos/get-collaborator-permission-level",
];
const PROSE = ["description", "title", "example"];

const read = (path) => readFileSync(join(process.argv[2], path), "utf8");
const api = JSON.parse(read("generated/api.github.com.json"));

const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).flatMap(([method, operation]) =>
    OPERATIONS.includes(operation.operationId) ? cut(path, method, operation) : [],
  ),
);
const excerpt = { source: `@octokit/openapi ${api.info.version}`, licence: read("LICENSE"), operations };
writeFileSync(join(import.meta.dirname, "../test/fixtures/github-api.json"), `${JSON.stringify(excerpt)}\n`);

function cut(path, method, { operationId, parameters, requestBody, responses }) {
  const status = responses[201] ? 201 : 200;
  const { examples } = responses[status].content["application/json"];
  const query = parameters.map(resolve).filter((parameter) => parameter.in === "query");
  return {
    ...{ id: operationId, method: method.toUpperCase(), path, status },
    query: plain({ type: "object", properties: Object.fromEntries(query.map((one) => [one.name, one.schema])) }),
    body: plain(requestBody?.content["application/json"].schema),
    example: resolve(Object.values(examples)[0]).value,
  };
}

function resolve(node) {
  return node.$ref
    ? node.$ref
        .split("/")
        .slice(1)
        .reduce((parent, key) => parent[key], api)
    : node;
}

/** A schema without its prose. */
function plain(node) {
  if (typeof node !== "object" || node === null) return node;
  if (Array.isArray(node)) return node.map(plain);
  if (node.$ref) return plain(resolve(node));
  const kept = Object.entries(node).filter(([key, value]) => !PROSE.includes(key) || value?.type);
  return Object.fromEntries(kept.map(([key, value]) => [key, plain(value)]));
}
