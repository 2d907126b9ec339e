// GitHub on loopback, over a bare repository: git's own HTTP backend, and the operations of the REST API that lha calls.
// Requests are held to the published description, of which scripts/github-api.js keeps an excerpt.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { z } from "zod";
import { closeServer, listenOnLoopback } from "../../src/platform/network.ts";
import { userGit } from "./lha.ts";
import { scratch } from "./scratch.ts";

interface Operation {
  id: string;
  method: string;
  path: string;
  status: number;
  query: object;
  body?: object;
  example: object | object[];
}

interface PullRequest {
  number: number;
  title: string;
  body: string;
  head: string;
  base: string;
  state: "open" | "closed";
  merged: boolean;
  reviews: { login: string; state: string; body: string; comment?: string }[];
}

const TOKEN = "dummy-token-for-tests";
const PERMISSIONS: Record<string, string> = { ada: "write", visitor: "read" };
/** Fewer than any client asks for, so that it has to follow the links. */
const PAGE = 2;
const api: { operations: Operation[] } = JSON.parse(
  readFileSync(join(import.meta.dirname, "../fixtures/github-api.json"), "utf8"),
);

class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Serves `remote` as acme/shelf until the test ends. No request may have broken the description's rules by then. */
export async function startGitHub(remote: string) {
  const pulls: PullRequest[] = [];
  const invalid: string[] = [];
  /** Operations whose next answer is lost after their work is done. */
  const losing = new Set<string>();

  const server = createServer(async (request, response) => {
    const url = new URL(request.url ?? "", origin);
    const input = await buffer(request);
    if (url.pathname.startsWith("/acme/shelf.git/")) return serveGit(remote, url, request, input, response);
    const reply = (status: number, body: unknown, headers = {}) =>
      response
        .writeHead(status, { "content-type": "application/json; charset=utf-8", ...headers })
        .end(JSON.stringify(body));
    try {
      if (!request.headers.authorization?.endsWith(` ${TOKEN}`)) throw new Refusal(401, "Bad credentials");
      const { operation, fields } = parse(request, url, input);
      const found = perform(remote, pulls, operation, fields);
      if (losing.delete(operation.id)) throw new Refusal(502, "Server Error");
      const page = Number(fields.page);
      const body = Array.isArray(found) ? found.slice((page - 1) * PAGE, page * PAGE) : found;
      url.searchParams.set("page", String(page + 1));
      const hasMore = Array.isArray(found) && found.length > page * PAGE;
      reply(operation.status, body, hasMore ? { link: `<${url}>; rel="next"` } : {});
    } catch (error) {
      const status = error instanceof Refusal ? error.status : 422;
      if (status === 422) invalid.push(`${request.method} ${url.pathname}: ${error}`);
      reply(status, { message: (error as Error).message });
    }
  });
  const origin = await listenOnLoopback(server, 0);
  onTestFinished(async () => {
    await closeServer(server);
    expect(invalid).toEqual([]);
  });

  /** As the three buttons do. A squash keeps none of the commits' messages. */
  function merge(number: number, how: "merge" | "squash" | "rebase") {
    const [pull, dir] = [pulls[number - 1], scratch()];
    const git = (...args: string[]) => userGit(dir, ...args);
    git("clone", "--quiet", remote, ".");
    if (how === "rebase") {
      git("rebase", "--force-rebase", "origin/main", `origin/${pull.head}`);
    } else {
      git("merge", "--no-commit", how === "squash" ? "--squash" : "--no-ff", `origin/${pull.head}`);
      git("commit", "--message", `${pull.title} (#${number})`);
    }
    git("push", "--quiet", "origin", "HEAD:main", `:${pull.head}`);
    Object.assign(pull, { state: "closed", merged: true });
  }
  const env = { GITHUB_API_URL: origin, GITHUB_TOKEN: TOKEN, GITHUB_REPOSITORY: "acme/shelf" };
  return { env, cloneUrl: `${origin}/acme/shelf.git`, pulls, losing, merge };
}

function parse({ method }: IncomingMessage, url: URL, input: Buffer) {
  const patternOf = ({ path }: Operation) => new RegExp(`^${path.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`);
  const operation = api.operations.find((one) => one.method === method && patternOf(one).test(url.pathname));
  if (!operation) throw new Error("the description has no such operation");
  const query = [...url.searchParams].map(([name, value]) => [name, /^\d+$/.test(value) ? Number(value) : value]);
  const fields = {
    ...patternOf(operation).exec(url.pathname)?.groups,
    ...check({ ...operation.query, additionalProperties: false }, Object.fromEntries(query)),
    ...(operation.body && check({ ...operation.body, additionalProperties: false }, JSON.parse(String(input)))),
  };
  return { operation, fields: fields as Record<string, string> };
}

function check(schema: object, value: unknown) {
  return z.fromJSONSchema(schema, { defaultTarget: "openapi-3.0" }).parse(value) as object;
}

/** Each answer is the description's own example, with this repository's values. */
function perform(remote: string, pulls: PullRequest[], { id, example }: Operation, fields: Record<string, string>) {
  const { owner, repo, pull_number, title, body, head, base, state, username } = fields;
  const pull = pulls[Number(pull_number) - 1];
  if (`${owner}/${repo}` !== "acme/shelf" || (pull_number && !pull)) throw new Refusal(404, "Not Found");
  if (title?.length > 256 || body?.length > 65_536) throw new Error("the title or the body is too long");
  const sample = Object([example].flat()[0]);
  const show = ({ reviews: _, merged, ...own }: PullRequest) => ({
    ...sample,
    ...own,
    ...("merged" in sample && { merged }),
    html_url: `https://github.com/acme/shelf/pull/${own.number}`,
    merged_at: merged ? sample.merged_at : null,
    head: { ...sample.head, ref: own.head },
    base: { ...sample.base, ref: own.base },
  });
  const by = (login: string) => ({ ...sample, user: { ...sample.user, login } });
  switch (id) {
    case "pulls/list":
      return pulls
        .filter((one) => (!head || head === `acme:${one.head}`) && ["all", one.state].includes(state))
        .map(show);
    case "pulls/create":
      if (pulls.some((one) => one.head === head && one.state === "open"))
        throw new Error("A pull request already exists");
      if (userGit(remote, "rev-list", `${base}..${head}`) === "")
        throw new Error(`No commits between ${base} and ${head}`);
      pulls.push({ number: pulls.length + 1, title, body, head, base, state: "open", merged: false, reviews: [] });
      return show(pulls[pulls.length - 1]);
    case "pulls/get":
      return show(pull);
    case "pulls/update":
      return show(Object.assign(pull, { title, body }));
    case "pulls/list-reviews":
      return pull.reviews.map(({ login, state, body }, at) => ({
        ...by(login),
        id: pull.number * 100 + at,
        state,
        body,
      }));
    case "pulls/list-review-comments":
      return pull.reviews.flatMap(({ login, comment: body }, at) =>
        body ? { ...by(login), pull_request_review_id: pull.number * 100 + at, body } : [],
      );
    default:
      if (!PERMISSIONS[username]) throw new Refusal(404, "Not Found");
      return { ...by(username), permission: PERMISSIONS[username], role_name: PERMISSIONS[username] };
  }
}

function serveGit(
  remote: string,
  url: URL,
  { method, headers }: IncomingMessage,
  input: Buffer,
  response: ServerResponse,
) {
  if (headers.authorization !== `Basic ${btoa(`x-access-token:${TOKEN}`)}`)
    return response.writeHead(401, { "www-authenticate": 'Basic realm="GitHub"' }).end();
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: remote,
    GIT_HTTP_EXPORT_ALL: "1",
    PATH_INFO: url.pathname.replace("/acme/shelf.git", ""),
    QUERY_STRING: url.search.slice(1),
    REQUEST_METHOD: method,
    REMOTE_USER: "lha",
    CONTENT_TYPE: headers["content-type"],
    HTTP_CONTENT_ENCODING: headers["content-encoding"],
  };
  const { stdout } = spawnSync("git", ["http-backend"], { env, input });
  const end = stdout.indexOf("\r\n\r\n");
  const type = /^content-type: (.*)$/im.exec(String(stdout.subarray(0, end)))?.[1] ?? "text/plain";
  return response.writeHead(200, { "content-type": type }).end(stdout.subarray(end + 4));
}
