import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isFile, listFolder } from "../platform/files.ts";
import { git, type ProjectRepo } from "../platform/git.ts";
import { FILES, isStatePath, isSuitePath, STATE_PATHS } from "../project/layout.ts";
import { type Project, readProject } from "../project/project.ts";
import { atRoot, listTree, MODES } from "./trees.ts";

/** The project as it is at `commit`, whatever is checked out. */
export async function readProjectAt(repo: ProjectRepo, commit: string | undefined): Promise<Project> {
  return readProject(repo.dir, await readFilesAt(repo, commit));
}

/** The state files of `commit`: all but the pictures, or those at and under `paths`. */
export async function readFilesAt(
  repo: ProjectRepo,
  commit: string | undefined,
  paths: readonly string[] = STATE_PATHS,
): Promise<ReadonlyMap<string, Buffer>> {
  const places = paths.map((path) => repo.prefix + path);
  const entries = [...(await listTree(repo, commit, places))].filter(
    ([path, { mode }]) => mode !== MODES.submodule && !path.startsWith(`${repo.prefix}${FILES.images}/`),
  );
  const names = entries.map(([path, { mode, id }]) => (mode === MODES.link ? `${commit}:${path}` : id));
  const blobs = await readBlobs(repo, names);
  const files = entries.flatMap(([path, { mode }], index) => {
    const blob = blobs[index];
    if (!blob && mode !== MODES.link) throw new Error(`git cannot read ${path} of ${commit}`);
    return blob ? [[path, blob] as const] : followOnDisk(repo.root, path);
  });
  return new Map(files.map(([path, bytes]) => [path.slice(repo.prefix.length), bytes]));
}

/**
 * A hash of all in `commit` that can change the result of a check: code, checks, flows and config.
 * Code outside the project's folder counts, since the app may use it.
 */
export function fingerprint(repo: ProjectRepo, commit: string | undefined): Promise<string> {
  return hashFiles(repo, commit, (path) => isSuitePath(path) || path === FILES.config || !isStatePath(path));
}

/** The same, of the code alone. */
export function codeFingerprint(repo: ProjectRepo, commit: string | undefined): Promise<string> {
  return hashFiles(repo, commit, (path) => !isStatePath(path));
}

async function hashFiles(
  repo: ProjectRepo,
  commit: string | undefined,
  counts: (path: string) => boolean,
): Promise<string> {
  const { prefix } = repo;
  const hash = createHash("sha256");
  for (const [path, { mode, id }] of await listTree(repo, commit)) {
    if (!path.startsWith(prefix) || counts(path.slice(prefix.length))) hash.update(`${mode} ${id} ${path}\0`);
  }
  return hash.digest("hex").slice(0, 16);
}

/** One process for all of them. A name that does not lead to a file of the repository gives nothing. */
export async function readBlobs(repo: ProjectRepo, names: string[]): Promise<(Buffer | undefined)[]> {
  if (names.length === 0) return [];
  const options = { input: Buffer.from(`${names.join("\n")}\n`), encoding: "latin1" as const };
  const output = await git(atRoot(repo), ["cat-file", "--batch", "--follow-symlinks"], options);
  let at = 0;
  return names.map(() => {
    const start = output.indexOf("\n", at) + 1;
    const [, kind, size] = /(\w+) (\d+)\n$/.exec(output.slice(at, start)) ?? [];
    at = size ? start + Number(size) + 1 : start;
    return kind === "blob" ? Buffer.from(output.slice(start, at - 1), "latin1") : undefined;
  });
}

/** A link to a folder, or out of the repository, such as to a team's shared roles. Only the disk has what it names. */
function followOnDisk(root: string, link: string): (readonly [string, Buffer])[] {
  const paths = [link, ...listFolder(join(root, link)).map((name) => `${link}/${name}`)];
  return paths.filter((path) => isFile(join(root, path))).map((path) => [path, readFileSync(join(root, path))]);
}
