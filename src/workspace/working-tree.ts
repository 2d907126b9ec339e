import { createHash } from "node:crypto";
import {
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import { codeOf } from "../platform/errors.ts";
import { tryGit } from "../platform/git.ts";
import { isInside } from "../platform/paths.ts";
import { isEnvFile, type Settings } from "../platform/settings.ts";
import { DEPENDENCY_FOLDERS, isDependencyPath, isManifest } from "./dependencies.ts";
import { makeRealFolder, realPath, removeTree } from "./folders.ts";

/** A user's files as they are now, committed or not. */
export interface WorkingTree {
  /** The root of the project's repository, or without one the project's folder. */
  root: string;
  files: string[];
}

/** What a commit of everything would hold. Dependency folders and `.env` files count only if they are tracked. */
export async function readWorkingTree(dir: string, settings: Settings): Promise<WorkingTree> {
  const { exitCode, stdout } = await tryGit({ dir, env: settings.env }, ["rev-parse", "--show-toplevel"]);
  const isOwnRepository =
    exitCode === 0 && (stdout === dir || (await tryGit({ dir, env: settings.env }, ["ls-files"])).stdout !== "");
  const root = isOwnRepository ? stdout : dir;
  const files = isOwnRepository ? await listRepository(root, settings) : walk(root, settings);
  return {
    root,
    files: files.map((path) => relative(root, path)).filter((path) => !/(^|\/)\.lha\/local\//.test(path)),
  };
}

/** Replaces the files of `target` with those of `tree`. `keepsDependencies` decides by a digest of the manifests. */
export function copyWorkingTree(
  tree: WorkingTree,
  target: string,
  keepsDependencies: (manifests: string) => boolean,
): void {
  const manifests = tree.files.filter(isManifest).map((path) => `${digest(join(tree.root, path))} ${path}`);
  clear(target, keepsDependencies(manifests.sort().join("\n")) ? DEPENDENCY_FOLDERS : [], [".git"]);
  for (const path of tree.files) {
    const [from, to] = [join(tree.root, path), join(target, path)];
    makeRealFolder(target, dirname(to));
    if (isDependencyPath(path)) removeTree(to);
    try {
      if (lstatSync(from).isSymbolicLink()) symlinkSync(readlinkSync(from), to);
      else copyFileSync(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    } catch (error) {
      // A session that lands meanwhile may delete a file.
      if (codeOf(error) !== "ENOENT") throw error;
    }
  }
}

async function listRepository(root: string, settings: Settings): Promise<string[]> {
  const excludes = DEPENDENCY_FOLDERS.map((name) => `--exclude=${name}`);
  const args = ["ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", ...excludes];
  const { exitCode, stdout } = await tryGit({ dir: root, env: settings.env }, args);
  if (exitCode !== 0) return walk(root, settings);
  const files = new Set<string>();
  for (const entry of stdout.split("\0").filter(Boolean)) {
    const path = join(root, entry.slice(2));
    const stats = realPath(dirname(path)) === dirname(path) ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
    if (!stats || (entry.startsWith("?") && isEnvFile(path))) continue;
    if (stats.isFile() || stats.isSymbolicLink()) files.add(path);
    else if (existsSync(join(path, ".git")))
      for (const file of await listRepository(path.replace(/\/$/, ""), settings)) files.add(file);
  }
  return [...files];
}

function walk(folder: string, settings: Settings): string[] {
  if (folder === realPath(settings.dirs.work) || isInside(settings.dirs.data, folder)) return [];
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.name === ".git" || DEPENDENCY_FOLDERS.includes(entry.name)) return [];
    if (entry.isDirectory()) return walk(path, settings);
    return (entry.isFile() || entry.isSymbolicLink()) && !isEnvFile(path) ? [path] : [];
  });
}

/** Deletes all but the folders named in `kept`, at any depth, and in `keptHere`. Says whether anything is left. */
function clear(folder: string, kept: readonly string[], keptHere: string[] = []): boolean {
  const left = readdirSync(folder, { withFileTypes: true }).filter((entry) => {
    const path = join(folder, entry.name);
    const isKept = entry.isDirectory() && (kept.includes(entry.name) || keptHere.includes(entry.name));
    if (isKept || (entry.isDirectory() && kept.length > 0 && clear(path, kept))) return true;
    removeTree(path);
    return false;
  });
  return left.length > 0;
}

function digest(path: string): string {
  return existsSync(path) ? createHash("sha256").update(readFileSync(path)).digest("hex") : "missing";
}
