import { Octokit } from "@octokit/core";
import { paginateRest } from "@octokit/plugin-paginate-rest";
import { Exit, LhaError, messageOf } from "../platform/errors.ts";
import { proxiedFetch } from "../platform/network.ts";
import { withoutLogin } from "../platform/secrets.ts";
import type { Settings } from "../platform/settings.ts";
import { oneLine } from "../platform/text.ts";
import type { Pull } from "../project/records.ts";
import { Remote } from "./remote.ts";
import type { Repository } from "./repository.ts";

const HOSTED_API = "https://api.github.com";
const TIMEOUT_MS = 30_000;
const Client = Octokit.plugin(paginateRest);

export interface PullText {
  title: string;
  body: string;
}

/** A review that asks for changes, with its comments on lines. */
export interface ChangeRequest {
  id: number;
  author: string;
  text: string;
}

/** The pull requests of one repository. */
export class GitHub {
  readonly #client: InstanceType<typeof Client>;
  readonly #repo: { owner: string; repo: string };

  private constructor(
    readonly remote: Remote,
    client: InstanceType<typeof Client>,
    repo: { owner: string; repo: string },
  ) {
    this.#client = client;
    this.#repo = repo;
  }

  /** Refuses settings that cannot work. It sends nothing yet. */
  static async of(repository: Repository, { github, env }: Settings): Promise<GitHub> {
    const { token, apiUrl = HOSTED_API } = github;
    if (!token) {
      throw new LhaError(
        "--pr needs GITHUB_TOKEN",
        "Set it, beside any GITHUB_API_URL, to a token that may write the repository's contents and pull requests.",
      );
    }
    if (!/^https?:$/.test(URL.parse(apiUrl)?.protocol ?? "")) {
      throw new LhaError(
        `GITHUB_API_URL is "${oneLine(withoutLogin(apiUrl))}"`,
        `Give an address such as ${HOSTED_API}.`,
      );
    }
    const origin = new URL(apiUrl).origin.replace("://api.", "://");
    const remote = await Remote.of(repository, { origin, token });
    const send = proxiedFetch(env);
    const client = new Client({
      auth: token,
      baseUrl: apiUrl.replace(/\/+$/, ""),
      userAgent: "lha",
      request: {
        fetch: (url: string, init: object) => send(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) }),
      },
    });
    client.hook.error("request", (error) => {
      throw explain(error);
    });
    return new GitHub(remote, client, nameOf(github.repository, remote));
  }

  /** The request for a branch, whether it is open or not. */
  async find(branch: string): Promise<Pull | undefined> {
    const query = { ...this.#repo, head: `${this.#repo.owner}:${branch}`, state: "all" as const };
    const { data } = await this.#client.request("GET /repos/{owner}/{repo}/pulls", query);
    const found = data.find(({ head }) => head.ref === branch);
    return found && { number: found.number, url: found.html_url, branch };
  }

  async open(branch: string, text: PullText): Promise<Pull> {
    const request = { ...this.#repo, ...text, head: branch, base: this.remote.base };
    const { data } = await this.#client.request("POST /repos/{owner}/{repo}/pulls", request);
    return { number: data.number, url: data.html_url, branch };
  }

  async rewrite(pull: Pull, text: PullText): Promise<Pull> {
    await this.#client.request("PATCH /repos/{owner}/{repo}/pulls/{pull_number}", { ...this.#about(pull), ...text });
    return pull;
  }

  /** It is `unknown` to a repository other than the one in which it was opened, where its number is another's. */
  async stateOf(pull: Pull): Promise<"open" | "merged" | "closed" | "unknown"> {
    const answer = await this.#client
      .request("GET /repos/{owner}/{repo}/pulls/{pull_number}", this.#about(pull))
      .catch(unlessMissing);
    if (answer?.data.head.ref !== pull.branch) return "unknown";
    return answer.data.merged || answer.data.merged_at ? "merged" : answer.data.state;
  }

  /** Those that still stand, but for the `known` ones. Anyone can review a public repository, so only writers count. */
  async changeRequests(pull: Pull, known: readonly number[]): Promise<ChangeRequest[]> {
    const about = { ...this.#about(pull), per_page: 100 };
    const reviews = await this.#client.paginate("GET /repos/{owner}/{repo}/pulls/{pull_number}/reviews", about);
    const requests: ChangeRequest[] = [];
    for (const [index, { id, user, state, body }] of reviews.entries()) {
      if (state !== "CHANGES_REQUESTED" || known.includes(Number(id)) || !user) continue;
      const later = reviews.slice(index + 1).filter((other) => other.user?.login === user.login);
      if (later.some(({ state }) => state === "APPROVED") || !(await this.#mayWrite(user.login))) continue;
      const comments = await this.#client
        .paginate("GET /repos/{owner}/{repo}/pulls/{pull_number}/comments", about)
        .catch(unlessMissing);
      const lines = (comments ?? [])
        .filter((comment) => comment.pull_request_review_id === id)
        .map(({ path, line, body }) => `${path}${line ? `:${line}` : ""}: ${body}`);
      requests.push({ id: Number(id), author: user.login, text: [body, ...lines].filter(Boolean).join("\n") });
    }
    return requests;
  }

  async #mayWrite(username: string): Promise<boolean> {
    const answer = await this.#client
      .request("GET /repos/{owner}/{repo}/collaborators/{username}/permission", { ...this.#repo, username })
      .catch(unlessMissing);
    return answer?.data.permission === "admin" || answer?.data.permission === "write";
  }

  #about({ number }: Pull): { owner: string; repo: string; pull_number: number } {
    return { ...this.#repo, pull_number: number };
  }
}

function nameOf(given: string | undefined, { name, url }: Remote): { owner: string; repo: string } {
  const inAddress = /^(?:\w+:\/\/[^/]+\/|[^/]+:(?!\/\/))(?:.*\/)?([^/]+\/[^/]+?)(?:\.git)?\/?$/.exec(url)?.[1];
  const [, owner, repo] = /^([\w.-]+)\/([\w.-]+)$/.exec(given ?? inAddress ?? "") ?? [];
  if (owner && repo) return { owner, repo };
  throw new LhaError(
    given ? `GITHUB_REPOSITORY is "${oneLine(given)}"` : `the address of ${name} names no repository on GitHub`,
    "Set GITHUB_REPOSITORY to OWNER/NAME.",
  );
}

class NotFound extends LhaError {}

function unlessMissing(error: unknown): undefined {
  if (!(error instanceof NotFound)) throw error;
}

function explain(error: Error): LhaError {
  const status = "status" in error ? Number(error.status) : 500;
  const said = oneLine(withoutLogin(messageOf(error)), 400);
  const again = "then run the command again. Verified work is kept.";
  if (status >= 500 || status === 429 || /rate limit/i.test(said))
    return new LhaError(`GitHub is unavailable (${said})`, `Wait for it, ${again}`, Exit.serviceUnavailable);
  return new (status === 404 ? NotFound : LhaError)(
    `GitHub refused a request (${status}: ${said})`,
    `Check GITHUB_REPOSITORY, and that GITHUB_TOKEN may write its pull requests, ${again}`,
  );
}
