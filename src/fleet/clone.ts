import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { LhaError } from "../platform/errors.ts";
import { git, resolveCommit, tryGit } from "../platform/git.ts";
import { type Lock, tryLock } from "../platform/lock.ts";
import { isInside } from "../platform/paths.ts";
import type { Settings } from "../platform/settings.ts";
import { shortName } from "../repo/branch.ts";
import { openRepository, type Repository } from "../repo/repository.ts";
import type { Checkpoints } from "./checkpoints.ts";
import type { Place } from "./protocol.ts";
import { type Move, RemoteRefs } from "./refs.ts";
import { workflowIdOf } from "./temporal.ts";

/** A worker's own clone of a project. It holds nothing that the remote does not, and may be deleted while no worker runs. */
export class Clone {
  readonly refs: RemoteRefs;
  /** On its folder. */
  readonly lock: Lock;
  readonly #place: Place;
  readonly #root: string;
  readonly #inTurn = pLimit(1);

  private constructor(root: string, lock: Lock, place: Place, { env }: Settings) {
    this.lock = lock;
    this.#root = root;
    this.#place = place;
    this.refs = new RemoteRefs({ dir: root, env }, "origin", place);
  }

  /** Takes a folder that no other worker on this machine has. */
  static async open(place: Place, settings: Settings): Promise<Clone> {
    for (let number = 0; ; number++) {
      const folder = join(settings.dirs.data, "fleet", `${workflowIdOf(place)}-${number}`);
      const lock = await tryLock(join(folder, "lock"));
      if ("owner" in lock) continue;
      const clone = new Clone(join(folder, "clone"), lock, place, settings);
      await clone.#prepare().catch((error: unknown) => {
        lock.release();
        throw error;
      });
      return clone;
    }
  }

  /** The repository for some sessions. Its branch moves only together with their checkpoints, so only while they are ours. */
  async repositoryFor(sessions: () => Checkpoints[]): Promise<Repository> {
    const repository = await openRepository(join(this.#root, this.#place.prefix), this.refs.repo.env);
    const advance = async (from: string | undefined, to: string): Promise<boolean> => {
      const own = sessions();
      const moves = [{ ref: this.#place.branch, from, to }, ...(await this.#keptBranches(own))];
      const push = own.reduce(
        (inner, session) => (more: Move[]) => session.saveWith((move) => inner([...more, move])),
        (more: Move[]) => this.refs.push([...moves, ...more]),
      );
      if ((await push([])).length > 0) return false;
      await this.#checkOut(to);
      return true;
    };
    return { ...repository, origin: { pull: () => this.#pull(), advance } };
  }

  async #prepare(): Promise<void> {
    const { repo } = this.refs;
    const { url, branch, prefix } = this.#place;
    mkdirSync(this.#root, { recursive: true });
    const isBranch =
      branch.startsWith("refs/heads/") && (await tryGit(repo, ["check-ref-format", branch])).exitCode === 0;
    if (!isBranch || !isInside(this.#root, join(this.#root, prefix)))
      throw new LhaError("the run names no usable branch and folder", "Start it with `lha run --fleet`.");
    await git(repo, ["init", "--quiet", `--initial-branch=${shortName(branch)}`]);
    // Only a worker that was killed can have left them.
    for (const file of readdirSync(join(this.#root, ".git"), { recursive: true, encoding: "utf8" }))
      if (file.endsWith(".lock")) rmSync(join(this.#root, ".git", file), { force: true });
    await git(repo, ["config", "--", "remote.origin.url", url]);
    await git(repo, ["config", "remote.origin.fetch", "+refs/heads/lha/*:refs/remotes/origin/lha/*"]);
    await this.#pull();
    // Checkpoints leave loose objects by the thousand, and only now is nothing else at work here.
    await tryGit(repo, ["-c", "gc.auto=2000", "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet"]);
    if (existsSync(join(this.#root, prefix))) return;
    throw new LhaError(`the remote's branch has no folder ${prefix}`, "Push the project first.");
  }

  async #pull(): Promise<void> {
    const [{ branch }, tip] = [this.#place, "refs/remotes/origin/HEAD-of-run"];
    await this.refs.fetch(`+${branch}:${tip}`, "+refs/heads/lha/*:refs/remotes/origin/lha/*");
    await this.#checkOut(tip);
  }

  /** Memory and the briefs read the files, and workspaces are filled from them. Bearings tell of a submodule that stays empty. */
  #checkOut(commit: string): Promise<void> {
    const { repo } = this.refs;
    return this.#inTurn(async () => {
      await git(repo, ["reset", "--hard", "--quiet", commit]);
      if (!existsSync(join(this.#root, ".gitmodules"))) return;
      await tryGit(repo, ["submodule", "--quiet", "sync", "--recursive"]);
      await tryGit(repo, ["submodule", "--quiet", "update", "--init", "--recursive", "--checkout", "--force"]);
    });
  }

  /** The branches on which these sessions have kept work, and which the remote does not have yet. */
  async #keptBranches(sessions: Checkpoints[]): Promise<Move[]> {
    const patterns = sessions.map(({ id }) => `refs/heads/lha/*/*${id}*`);
    if (patterns.length === 0) return [];
    const listing = await git(this.refs.repo, ["for-each-ref", "--format=%(objectname) %(refname)", ...patterns]);
    const moves: Move[] = [];
    for (const [, to, ref = ""] of listing.matchAll(/^(\w+) (.+)$/gm))
      if (!(await resolveCommit(this.refs.repo, `refs/remotes/origin/${shortName(ref)}`))) moves.push({ ref, to });
    return moves;
  }
}
