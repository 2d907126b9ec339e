// The user's side of a fleet's remote: that it has their work, and that their clone gets the fleet's.
import { existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { unpackTrace } from "../../fleet/checkpoints.ts";
import type { Place } from "../../fleet/protocol.ts";
import { RemoteRefs } from "../../fleet/refs.ts";
import { Exit, LhaError, messageOf } from "../../platform/errors.ts";
import { git, isAncestor, resolveCommit, tryGit } from "../../platform/git.ts";
import { shellWord } from "../../platform/text.ts";
import { FILES } from "../../project/layout.ts";
import { advance } from "../../repo/advance.ts";
import { shortName } from "../../repo/branch.ts";
import type { Repository } from "../../repo/repository.ts";
import { withBranch } from "../../repo/transaction.ts";

/** Traces of sessions that are open in the fleet. Among the others, `lha code` would take them for its own and resume them. */
const OPEN_TRACES = ".lha/local/fleet-traces";

export class FleetRemote {
  readonly refs: RemoteRefs;

  private constructor(
    readonly repository: Repository,
    readonly name: string,
    readonly place: Place,
  ) {
    this.refs = new RemoteRefs(repository, name, place);
  }

  static async of(repository: Repository, name: string): Promise<FleetRemote> {
    const { branch, prefix, root } = repository;
    if (branch === "HEAD") throw new LhaError("--fleet needs a branch, and HEAD is detached", "Check one out.");
    const { stdout: written } = await tryGit(repository, ["config", "--get", "--end-of-options", `remote.${name}.url`]);
    if (!written) {
      throw new LhaError(
        `a fleet's commits travel through a git remote, and there is none called ${name}`,
        "Name one with --remote. To try it here: git init --bare ../remote.git && git remote add origin ../remote.git",
      );
    }
    // Each worker logs in by itself.
    const url = /^[^/]*:/.test(written) ? written.replace(/^(https?:\/\/)[^/]*@/, "$1") : resolve(root, written);
    return new FleetRemote(repository, name, { url, branch, prefix });
  }

  /** Workers see only the remote. A branch that is new there is pushed, but to one that others use, lha pushes nothing unasked. */
  async assertUpToDate(): Promise<void> {
    const { branch } = this.place;
    const tip = await withBranch(this.repository, async (tip) => tip);
    const listed = await tryGit(this.repository, ["ls-remote", "--exit-code", "--end-of-options", this.name, branch]);
    if (listed.exitCode === 2) await this.refs.push([{ ref: branch, to: tip }]).catch(unreachableRemote);
    if (await isAncestor(this.repository, tip, await this.#fetch().catch(unreachableRemote))) return;
    const words = `${shellWord(this.name)} ${shellWord(shortName(branch))}`;
    throw new LhaError(
      `${shortName(branch)} has commits that ${this.name} has not, so no worker would see them`,
      `Push them first: git pull --no-rebase ${words} && git push ${words}`,
    );
  }

  /** Brings the user's branch up to the remote's, unless that would take a merge or touch their edits. */
  async follow(): Promise<boolean> {
    const remote = await this.#fetch();
    return withBranch(this.repository, async (tip) => {
      if (tip === remote) return true;
      return (
        (await isAncestor(this.repository, tip, remote)) &&
        (await advance(this.repository, tip, remote)).kind === "landed"
      );
    });
  }

  /** Makes a local branch of each on which these sessions left work for review, so that `git merge` takes its name. */
  async copyReviewBranches(sessions: string[]): Promise<void> {
    if (sessions.length === 0) return;
    const tracking = `refs/remotes/${this.name}/`;
    const patterns = sessions.map((id) => `${tracking}lha/review/*${id}*`);
    const refs = await git(this.repository, ["for-each-ref", "--format=%(refname)", ...patterns]);
    // It fails only for a branch that is there already, which is left alone.
    for (const ref of refs.split("\n").filter(Boolean))
      await tryGit(this.repository, ["branch", "--no-track", ref.slice(tracking.length), ref]);
  }

  /** Copies the traces of sessions that have ended, where `lha trace` and the dashboard look. Gives the new ones. */
  async copyEndedTraces(): Promise<string[]> {
    const { repository } = this;
    const tracesDir = join(repository.dir, FILES.traces);
    // What was copied before may have been pruned since.
    const before = await git(repository, ["for-each-ref", "--format=%(refname)", this.refs.name("ended", "*")]);
    const fresh = [...(await this.refs.read("ended"))].filter(
      ([id]) => !before.includes(id) && !existsSync(join(tracesDir, id)),
    );
    for (const [id, commit] of fresh) await unpackTrace(repository, commit, tracesDir, id);
    return fresh.map(([id]) => id);
  }

  /** Copies the traces of those that are open, as of their last checkpoints, and gives their folder. */
  async copyOpenTraces(): Promise<string> {
    const folder = join(this.repository.dir, OPEN_TRACES);
    rmSync(folder, { recursive: true, force: true });
    for (const [id, commit] of await this.refs.read("open")) await unpackTrace(this.repository, commit, folder, id);
    return folder;
  }

  async #fetch(): Promise<string> {
    const specs = [shortName(this.place.branch), "lha/*"].map(
      (name) => `+refs/heads/${name}:refs/remotes/${this.name}/${name}`,
    );
    await this.refs.fetch(...specs);
    return (await resolveCommit(this.repository, `refs/remotes/${this.name}/${shortName(this.place.branch)}`)) ?? "";
  }
}

export function unreachableRemote(error: unknown): never {
  throw new LhaError(
    messageOf(error),
    "Check the network and git's access, then run the command again.",
    Exit.serviceUnavailable,
  );
}
