// A session between machines: a chain of commits on the remote that holds its job, its trace and its images, with its
// code as their other parents. Whoever pushed the last one has the session, and anyone else's next push is refused.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { z } from "zod";
import { listFolder } from "../platform/files.ts";
import { git, gitList, type ProjectRepo, type Repo } from "../platform/git.ts";
import { parseVersioned } from "../platform/json.ts";
import { readBlobs } from "../repo/state.ts";
import { jobCheckpoint } from "../session/checkpoints.ts";
import { type Job, jobSchema } from "../session/job.ts";
import { readCheckpoint, readTrace, traceFile } from "../trace/read.ts";
import type { Move, RemoteRefs } from "./refs.ts";

const FORMAT = 1;
const JOB_FILE = "job.json";
const jobFileSchema = z.object({ format: z.literal(FORMAT), job: jobSchema });
/** The trace is stored in pieces, each named for where it begins, so that a checkpoint costs only what is new. */
const PIECE = /^\d{12}\.jsonl$/;
const IMAGE = /^\w+\.(png|jpg)$/;

/** Another worker has the session now. */
export class Superseded extends Error {}

type Files = Map<string, Uint8Array>;

export class Checkpoints {
  /** Commits that the trace names, and that the next checkpoint takes along. */
  readonly commits = new Set<string>();
  readonly #inTurn = pLimit(1);
  readonly #images: Set<string>;
  #tip: string;
  #bytes: number;

  private constructor(
    readonly refs: RemoteRefs,
    readonly id: string,
    readonly job: Job,
    readonly tracesDir: string,
    stored: { tip: string; bytes: number; images: string[] },
  ) {
    [this.#tip, this.#bytes, this.#images] = [stored.tip, stored.bytes, new Set(stored.images)];
  }

  /** Takes an open session over, and puts its trace into `tracesDir`. Gives nothing if it has ended. */
  static async take(
    refs: RemoteRefs,
    repo: ProjectRepo,
    id: string,
    tracesDir: string,
  ): Promise<Checkpoints | undefined> {
    const tip = (await refs.read("open", id)).get(id);
    if (!tip) return undefined;
    const [[job], stored] = await Promise.all([readJobs(repo, [tip]), unpackTrace(repo, tip, tracesDir, id)]);
    // The trace's has any flag that a later run gave.
    const latest = readCheckpoint(readTrace(tracesDir, id), jobCheckpoint((job as Job).branch)) ?? (job as Job);
    const taken = new Checkpoints(refs, id, latest, tracesDir, { tip, ...stored });
    await taken.saveWith((move) => refs.push([move]));
    return taken;
  }

  /** Pushes what is new, if anything is. */
  async save(): Promise<void> {
    await this.saveWith((move) => this.refs.push([move]), { evenIfSame: false });
  }

  /** Makes a checkpoint, for `push` to send along with whatever else may happen only while the session is ours. */
  saveWith(push: (move: Move) => Promise<string[]>, { evenIfSame = true } = {}): Promise<string[]> {
    return this.#inTurn(async () => {
      const [file, commits] = [traceFile(this.tracesDir, this.id), [...this.commits]];
      const piece = existsSync(file) ? readFileSync(file).subarray(this.#bytes) : Buffer.alloc(0);
      if (piece.length === 0 && !evenIfSame) return [];
      const folder = join(this.tracesDir, this.id);
      const images = listFolder(folder).filter((name) => IMAGE.test(name) && !this.#images.has(name));
      const files: Files = new Map(images.map((name) => [name, readFileSync(join(folder, name))]));
      if (piece.length > 0) files.set(`${String(this.#bytes).padStart(12, "0")}.jsonl`, piece);
      const ref = this.refs.name("open", this.id);
      const to = await commitFiles(this.refs.repo, files, [this.#tip, ...commits]);
      const stale = await push({ ref, from: this.#tip, to });
      if (stale.includes(ref)) throw new Superseded(`another worker has taken over session ${this.id}`);
      if (stale.length > 0) return stale;
      [this.#tip, this.#bytes] = [to, this.#bytes + piece.length];
      for (const name of images) this.#images.add(name);
      for (const commit of commits) this.commits.delete(commit);
      return stale;
    });
  }

  /** Ends the session. Its trace is kept, and the code that did not land with it is let go. */
  async close(): Promise<void> {
    await this.saveWith(async ({ ref, from, to = "" }) => {
      const trace = await commitFiles(
        this.refs.repo,
        new Map(),
        [],
        await git(this.refs.repo, ["rev-parse", `${to}^{tree}`]),
      );
      return this.refs.push([
        { ref, from },
        { ref: this.refs.name("ended", this.id), to: trace },
      ]);
    });
  }
}

/** The move that opens a session for `job`. */
export async function opening(refs: RemoteRefs, id: string, job: Job): Promise<Move> {
  const files = new Map([[JOB_FILE, Buffer.from(JSON.stringify({ format: FORMAT, job }))]]);
  return { ref: refs.name("open", id), to: await commitFiles(refs.repo, files, []) };
}

export async function readJobs(repo: ProjectRepo, checkpoints: string[]): Promise<Job[]> {
  const blobs = await readBlobs(
    repo,
    checkpoints.map((commit) => `${commit}:${JOB_FILE}`),
  );
  return blobs.map(
    (blob) => parseVersioned({ name: "a fleet session's job", text: String(blob) }, jobFileSchema, FORMAT).job,
  );
}

/** Writes a checkpoint's trace over any that `tracesDir` has for the session. */
export async function unpackTrace(
  repo: ProjectRepo,
  commit: string,
  tracesDir: string,
  id: string,
): Promise<{ bytes: number; images: string[] }> {
  const all = await gitList(repo, ["ls-tree", "-z", "--name-only", "--full-tree", commit]);
  const [pieces, images] = [all.filter((name) => PIECE.test(name)), all.filter((name) => IMAGE.test(name))];
  const blobs = await readBlobs(
    repo,
    [...pieces, ...images].map((name) => `${commit}:${name}`),
  );
  const trace = Buffer.concat(blobs.slice(0, pieces.length).flatMap((blob) => blob ?? []));
  const folder = join(tracesDir, id);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(traceFile(tracesDir, id), trace);
  for (const [at, name] of images.entries()) writeFileSync(join(folder, name), blobs[pieces.length + at] ?? "");
  return { bytes: trace.length, images };
}

/** A commit unlike any other, with `files` added to its first parent's, or to `tree`. One process makes all of it. */
export async function commitFiles(repo: Repo, files: Files, parents: string[], tree?: string): Promise<string> {
  const data = (bytes: Uint8Array | string): Uint8Array[] =>
    [`data ${Buffer.byteLength(bytes)}\n`, bytes, "\n"].map((part) => Buffer.from(part));
  const line = (text: string): Buffer => Buffer.from(`${text}\n`);
  const ref = `refs/lha/scratch/${randomUUID()}`;
  const input = Buffer.concat([
    line(`commit ${ref}\nmark :1\ncommitter lha <lha@localhost> ${Math.floor(Date.now() / 1000)} +0000`),
    ...data(ref),
    ...parents.map((parent, at) => line(`${at === 0 ? "from" : "merge"} ${parent}`)),
    ...(tree ? [line(`M 040000 ${tree} ""`)] : []),
    ...[...files].flatMap(([name, bytes]) => [line(`M 100644 inline ${name}`), ...data(bytes)]),
    // Resetting the ref keeps it from being written.
    line(`\nget-mark :1\nreset ${ref}`),
  ]);
  return git(repo, ["fast-import", "--quiet"], { input });
}
