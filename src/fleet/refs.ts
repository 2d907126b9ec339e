import { hash } from "node:crypto";
import { git, type Repo, STALL, tryGit } from "../platform/git.ts";
import { withoutLogin } from "../platform/secrets.ts";
import { oneLine } from "../platform/text.ts";
import { pushLargeFiles } from "../repo/lfs.ts";
import type { Place } from "./protocol.ts";

/** A ref to move, if it is still at `from`. With no `from` it must not exist, and with no `to` it is deleted. */
export interface Move {
  ref: string;
  from?: string;
  to?: string;
}

const FETCH = ["fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];

/** The remote has refused a push by a rule of its own, such as a protected branch. */
export class PushRefused extends Error {}

/** A project's refs on its remote. Apart from the branch they lie under `refs/lha/`, which no clone fetches unasked. */
export class RemoteRefs {
  readonly #root: string;

  /** `remote` is its name in `repo`. */
  constructor(
    readonly repo: Repo,
    readonly remote: string,
    { branch, prefix }: Place,
  ) {
    this.#root = `refs/lha/${hash("sha256", `${branch}\n${prefix}`).slice(0, 12)}`;
  }

  /** `open` and `ended` hold a ref for each session, `replay` the stack that is being judged, `turn` the scheduler's last. */
  name(kind: "open" | "ended" | "replay" | "turn", id = "last"): string {
    return `${this.#root}/${kind}/${id}`;
  }

  async fetch(...specs: string[]): Promise<void> {
    const { exitCode, stderr } = await tryGit(this.repo, [
      ...STALL,
      ...FETCH,
      "--end-of-options",
      this.remote,
      ...specs,
    ]);
    if (exitCode !== 0) throw new Error(`git cannot fetch from the remote: ${oneLine(withoutLogin(stderr), 400)}`);
  }

  /** The refs that match, as they are on the remote now, by their last part. It fetches their commits. */
  async read(kind: Parameters<RemoteRefs["name"]>[0], id = ""): Promise<Map<string, string>> {
    const pattern = this.name(kind, `${id}*`);
    await this.fetch(`+${pattern}:${pattern}`);
    return refsIn(await git(this.repo, ["for-each-ref", "--format=%(objectname) %(refname)", pattern]));
  }

  /** The same without fetching. */
  async list(kind: Parameters<RemoteRefs["name"]>[0]): Promise<Map<string, string>> {
    return refsIn(await git(this.repo, [...STALL, "ls-remote", "--end-of-options", this.remote, this.name(kind, "*")]));
  }

  /** Moves all of them or none. Gives the refs that were not where they were expected. */
  async push(moves: Move[]): Promise<string[]> {
    const unsent = await pushLargeFiles(this.repo, this.remote, moves);
    if (unsent) throw new Error(oneLine(withoutLogin(unsent), 400));
    const leases = moves.map(({ ref, from = "" }) => `--force-with-lease=${ref}:${from}`);
    const specs = moves.map(({ ref, to = "" }) => `${to}:${ref}`);
    const options = ["--atomic", "--porcelain", "--no-follow-tags", "--no-signed", ...leases];
    const { exitCode, stdout, stderr } = await tryGit(this.repo, [
      ...STALL,
      "push",
      ...options,
      "--end-of-options",
      this.remote,
      ...specs,
    ]);
    if (exitCode === 0) return [];
    // The server words a lost race in many ways, so its refs are asked.
    const now = await tryGit(this.repo, [
      ...STALL,
      "ls-remote",
      "--end-of-options",
      this.remote,
      ...moves.map(({ ref }) => ref),
    ]);
    const at = (ref: string): string | undefined =>
      now.stdout
        .split("\n")
        .find((line) => line.endsWith(`\t${ref}`))
        ?.split("\t")[0];
    const elsewhere = moves.filter(({ ref, from }) => at(ref) !== from);
    if (now.exitCode === 0 && moves.every(({ ref, to }) => at(ref) === to)) return [];
    if (now.exitCode === 0 && elsewhere.length > 0) return elsewhere.map(({ ref }) => ref);
    const reason = oneLine(withoutLogin(`${stderr} ${stdout}`), 400);
    const isRefusal = stdout.includes("[remote rejected]") && !/lock/.test(reason);
    throw isRefusal ? new PushRefused(reason) : new Error(`git cannot push to the remote: ${reason}`);
  }
}

function refsIn(listing: string): Map<string, string> {
  return new Map([...listing.matchAll(/^(\w+)\s.*\/([\w-]+)$/gm)].map(([, commit = "", id = ""]) => [id, commit]));
}
