import pLimit from "p-limit";
import { gitList, type ProjectRepo } from "../../platform/git.ts";
import { decodeText } from "../../platform/text.ts";
import { isStatePath } from "../../project/layout.ts";
import { readBlobs } from "../../repo/state.ts";
import { atRoot, splitListing } from "../../repo/trees.ts";
import { isDependencyPath } from "../../workspace/dependencies.ts";
import { windowsOf } from "./windows.ts";
import type { Window } from "./windows.worker.ts";

export interface SourceBlob {
  /** Relative to the project's folder. */
  path: string;
  id: string;
}

export interface Source extends SourceBlob {
  lines: number;
  windows: Window[];
}

const MOST_FILE_BYTES = 1e6;
const MOST_BYTES = 8e6;
const MOST_FILES = 10_000;
const READING_MS = 15_000;
/** Versions that are remembered beside those of the last commit. */
const SPARE_VERSIONS = 200;
/** Code with longer lines than this, on average, is minified or is data. */
const MOST_LINE_LENGTH = 250;

const CODE =
  /\.([cm]?[jt]s|[jt]sx|vue|svelte|astro|html?|css|scss|less|py|rb|php|go|rs|java|kt|scala|swift|dart|cs|c|h|cc|cpp|hpp|exs?|erl|hs|clj|lua|pl|r|jl|zig|sh|sql)$/;
const NOT_OWN_FOLDER =
  /(^|\/)(\.[^/]+|vendor|vendored|third[_-]party|generated|__generated__|dist|coverage|migrations|fixtures)\/|^(build|out|target|docs?)\//;
const GENERATED_NAME = /[.-](min|bundle|generated|gen|pb)\.\w+$|_pb2\.py$/;
const GENERATED_MARK = /^\W*(@generated|.*\b(auto-?generated|generated\b.*\bdo not edit)\b)/im;

/** By path and blob, the least recently used first. `null` is a file that turned out to be no source. */
const known = new Map<string, Source | null>();
const inTurn = pLimit(1);

/** The files of a commit whose names say that they are the project's own code. Gives nothing if that is too much. */
export async function listSources(repo: ProjectRepo, commit: string): Promise<SourceBlob[] | undefined> {
  const lines = await gitList(atRoot(repo), ["ls-tree", "-r", "-z", "--long", commit, "--", repo.prefix || "."]);
  const blobs = lines.map(splitListing).flatMap(([fields, fromRoot]) => {
    const [mode = "", , id = ""] = fields;
    const [path, bytes] = [fromRoot.slice(repo.prefix.length), Number(fields.at(-1))];
    return mode.startsWith("100") && bytes <= MOST_FILE_BYTES && isOwnCode(path) ? { path, id, bytes } : [];
  });
  const bytes = blobs.reduce((sum, blob) => sum + blob.bytes, 0);
  return bytes <= MOST_BYTES && blobs.length <= MOST_FILES ? blobs : undefined;
}

/** Reads only the versions that it has not seen. If time runs out it throws, and the next call goes on from there. */
export function readSources(repo: ProjectRepo, blobs: readonly SourceBlob[]): Promise<Source[]> {
  const deadline = performance.now() + READING_MS;
  return inTurn(async () => {
    const unseen = blobs.filter((blob) => !known.has(keyOf(blob)));
    const ids = unseen.map(({ id }) => id);
    const contents = await readBlobs(repo, ids);
    for (const [index, blob] of unseen.entries()) {
      const bytes = contents[index];
      if (!bytes) throw new Error(`git cannot read ${blob.path}`);
      if (performance.now() > deadline) throw new Error(`the sources were not read within ${READING_MS} ms`);
      known.set(keyOf(blob), await sourceOf(blob, decodeText(bytes)));
    }
    const sources = blobs.flatMap((blob) => use(keyOf(blob)) ?? []);
    for (const old of [...known.keys()].slice(0, -(blobs.length + SPARE_VERSIONS))) known.delete(old);
    return sources;
  });
}

export function keyOf({ id, path }: SourceBlob): string {
  return `${id} ${path}`;
}

function use(key: string): Source | null {
  const source = known.get(key) ?? null;
  known.delete(key);
  known.set(key, source);
  return source;
}

/** By its name, from the project's folder. */
export function isOwnCode(path: string): boolean {
  const isOthers = NOT_OWN_FOLDER.test(path) || GENERATED_NAME.test(path) || isDependencyPath(path);
  return CODE.test(path) && !isOthers && !isStatePath(path);
}

async function sourceOf({ path, id }: SourceBlob, raw: string): Promise<Source | null> {
  const text = raw.replaceAll("\r\n", "\n");
  const lines = text.trimEnd().split("\n").length;
  const isWritten = text.length <= lines * MOST_LINE_LENGTH && !GENERATED_MARK.test(text.slice(0, 300));
  if (!isWritten || text.trim() === "" || text.includes("\0")) return null;
  return { path, id, lines, windows: await windowsOf({ path, text }) };
}
