import { Exit, LhaError } from "../platform/errors.ts";
import { type GitResult, git, resolveCommit, STALL, tryGit } from "../platform/git.ts";
import { withoutLogin } from "../platform/secrets.ts";
import type { Env } from "../platform/settings.ts";
import { oneLine, shellWord } from "../platform/text.ts";
import { shortName } from "./branch.ts";
import { pushLargeFiles } from "./lfs.ts";
import type { Repository } from "./repository.ts";

/** A token, and the one origin that may be given it. */
export interface Login {
  origin: string;
  token: string;
}

/** The token travels in the environment, where no list of processes shows it. */
const HELPER = '!f() { echo username=x-access-token; echo "password=$LHA_GIT_TOKEN"; }; f';

/** The remote that the user's branch follows. lha writes only to its `lha/` branches, and only forwards. */
export class Remote {
  private constructor(
    readonly repository: Repository,
    readonly name: string,
    /** As it is written in the config. */
    readonly url: string,
    /** The branch there that pull requests go to. */
    readonly base: string,
    readonly login: Login,
  ) {}

  static async of(repository: Repository, login: Login): Promise<Remote> {
    if (repository.branch === "HEAD") throw new LhaError("--pr needs a branch, and HEAD is detached", "Check one out.");
    const setting = async (key: string): Promise<string> => (await tryGit(repository, ["config", "--get", key])).stdout;
    const branch = shortName(repository.branch);
    const followed = await setting(`branch.${branch}.remote`);
    const follows = followed !== "" && followed !== ".";
    const name = follows ? followed : "origin";
    const url = await setting(`remote.${name}.url`);
    if (!url) {
      throw new LhaError(
        `--pr needs a remote, and there is no ${name}`,
        `Add it and push: git remote add origin URL && git push -u origin ${shellWord(branch)}`,
      );
    }
    const base = (follows && shortName(await setting(`branch.${branch}.merge`))) || branch;
    return new Remote(repository, name, url, base, login);
  }

  /** Fetches the base and lha's branches, and gives the base's commit. */
  async fetch(): Promise<string> {
    const specs = [this.base, "lha/*"].map((branch) => `+refs/heads/${branch}:${this.#trackingRef(branch)}`);
    const options = ["--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
    const { exitCode, stderr } = await this.#run(["fetch", ...options, "--end-of-options", this.name, ...specs]);
    const commit = exitCode === 0 && (await this.commitOf(this.base));
    if (commit) return commit;
    if (stderr.includes("couldn't find remote ref")) {
      const push = `git push -u ${shellWord(this.name)} ${shellWord(this.base)}`;
      throw new LhaError(`${this.name} has no branch ${this.base} to open pull requests on`, `Push it first: ${push}`);
    }
    throw new LhaError(
      `cannot fetch from ${this.name}: ${oneLine(withoutLogin(stderr), 600)}`,
      "Nothing is lost. Check the network and git's access, then run the command again.",
      Exit.serviceUnavailable,
    );
  }

  /** As of the last fetch or push. */
  commitOf(branch: string): Promise<string | undefined> {
    return resolveCommit(this.repository, this.#trackingRef(branch));
  }

  /** Gives the remote's reason, if it refuses. With `dryRun`, it only finds out whether lha may push at all. */
  async push(commit: string, branch: string, { dryRun = false } = {}): Promise<string | undefined> {
    const options = ["--quiet", "--no-follow-tags", ...(dryRun ? ["--dry-run", "--force"] : [])];
    const spec = `${commit}:refs/heads/${branch}`;
    const moves = dryRun ? [] : [{ ref: `refs/heads/${branch}`, to: commit }];
    const unsent = await pushLargeFiles(this.repository, this.name, moves, this.#access());
    if (unsent) return oneLine(withoutLogin(unsent), 800);
    const { exitCode, stderr } = await this.#run(["push", ...options, "--end-of-options", this.name, spec]);
    if (exitCode !== 0) return oneLine(withoutLogin(stderr), 800);
    if (!dryRun) await git(this.repository, ["update-ref", this.#trackingRef(branch), commit]);
    return undefined;
  }

  #trackingRef(branch: string): string {
    return `refs/remotes/${this.name}/${branch}`;
  }

  #run(args: string[]): Promise<GitResult> {
    const { config, env } = this.#access();
    return tryGit(this.repository, [...config, ...args], { env });
  }

  #access(): { config: string[]; env: Env } {
    const { origin, token } = this.login;
    // The empty value sets the user's own helpers aside, which would store the token.
    const helpers = ["", HELPER].flatMap((helper) => ["-c", `credential.${origin}.helper=${helper}`]);
    return { config: [...STALL, ...helpers], env: { LHA_GIT_TOKEN: token } };
  }
}
