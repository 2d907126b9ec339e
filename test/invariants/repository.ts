// Reads a repository for the oracle, which looks before every process of lha's and so cannot afford one of its own.
import { execFile, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import pLimit from "p-limit";
import type { Files } from "./shelf.ts";

/** Commits by full ref name. A detached HEAD is a ref called HEAD. */
export type Refs = ReadonlyMap<string, string>;

const GIT_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "A User",
  GIT_AUTHOR_EMAIL: "user@example.com",
  GIT_COMMITTER_NAME: "A User",
  GIT_COMMITTER_EMAIL: "user@example.com",
};

export class Repository {
  readonly dir: string;
  readonly #batch;
  readonly #chunks: AsyncIterator<Buffer>;
  readonly #objects = new Map<string, Promise<Buffer>>();
  readonly #inTurn = pLimit(1);

  constructor(dir: string) {
    this.dir = dir;
    this.#batch = spawn("git", ["cat-file", "--batch"], { cwd: dir, env: GIT_ENV, stdio: ["pipe", "pipe", "ignore"] });
    this.#chunks = this.#batch.stdout[Symbol.asyncIterator]();
  }

  close() {
    this.#batch.stdin.end();
  }

  /** Runs shell commands as the person, and gives their output. Throws if they fail. */
  async shell(script: string) {
    return (await promisify(execFile)("sh", ["-c", script], { cwd: this.dir, env: GIT_ENV })).stdout;
  }

  /** A working file, or one under .git. */
  read(path: string) {
    return unlessGone(() => readFileSync(join(this.dir, path), "utf8"));
  }

  list(folder: string) {
    return unlessGone(() => readdirSync(join(this.dir, folder))) ?? [];
  }

  /** The ref that is checked out. */
  head() {
    return /^ref: (.+)/.exec(this.read(".git/HEAD") ?? "")?.[1] ?? "HEAD";
  }

  /** Nothing packs the refs of so young a repository. */
  refs(): Refs {
    const under = (folder: string): string[] =>
      (unlessGone(() => readdirSync(join(this.dir, ".git", folder), { withFileTypes: true })) ?? []).flatMap((entry) =>
        entry.isDirectory() ? under(`${folder}/${entry.name}`) : `${folder}/${entry.name}`,
      );
    const names = ["HEAD", ...under("refs").sort()].filter((name) => !name.endsWith(".lock"));
    const entries = names.map((name) => [name, this.read(`.git/${name}`)?.trim() ?? ""] as const);
    return new Map(entries.filter(([, commit]) => /^[0-9a-f]{40}$/.test(commit)));
  }

  /** The staged blobs, by path. */
  async index() {
    const listing = await this.shell("exec git ls-files --stage");
    return new Map([...listing.matchAll(/^\d+ (\w+) \d\t(.+)$/gm)].map(([, blob, path]) => [path, blob]));
  }

  async parents(commit: string) {
    const [header] = String(await this.#object(commit)).split("\n\n");
    return [...header.matchAll(/^parent (\w+)$/gm)].map(([, parent]) => parent);
  }

  async reachable(tips: Iterable<string>) {
    const found = new Set(tips);
    for (const commit of found) for (const parent of await this.parents(commit)) found.add(parent);
    return found;
  }

  async files(commit: string): Promise<Files> {
    const files = new Map<string, string>();
    const walk = async (tree: string, prefix: string) => {
      const entries = (await this.#object(tree)).toString("latin1").matchAll(/(\d+) ([^\0]+)\0(.{20})/gs);
      for (const [, mode, name, raw] of entries) {
        const id = Buffer.from(raw, "latin1").toString("hex");
        if (mode === "40000") await walk(id, `${prefix}${name}/`);
        else files.set(prefix + name, String(await this.#object(id)));
      }
    };
    await walk(String(await this.#object(commit)).slice(5, 45), "");
    return files;
  }

  #object(id: string) {
    const object = this.#objects.get(id) ?? this.#inTurn(() => this.#fetch(id));
    this.#objects.set(id, object);
    return object;
  }

  async #fetch(id: string) {
    this.#batch.stdin.write(`${id}\n`);
    for (let answer = Buffer.alloc(0); ; ) {
      answer = Buffer.concat([answer, (await this.#chunks.next()).value]);
      const start = answer.indexOf("\n") + 1;
      if (start === 0) continue;
      const size = Number(answer.toString("latin1", 0, start).split(" ")[2]);
      if (Number.isNaN(size)) throw new Error(`git has no object ${id}`);
      if (answer.length > start + size) return answer.subarray(start, start + size);
    }
  }
}

export function blobId(text: string | undefined) {
  return text === undefined
    ? undefined
    : createHash("sha1")
        .update(`blob ${Buffer.byteLength(text)}\0${text}`)
        .digest("hex");
}

function unlessGone<T>(read: () => T) {
  try {
    return read();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}
