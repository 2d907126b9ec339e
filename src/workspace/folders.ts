import { execFile, execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { lstatSync, mkdirSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { promisify } from "node:util";

export type Area = ReturnType<typeof areaAt>;

/** The folders of one checkout. They lie side by side, so that sandboxed code can replace none of them. */
export function areaAt(base: string) {
  return {
    base,
    /** The clone's root. */
    tree: join(base, "project"),
    home: join(base, "home"),
    /** Downloaded packages. */
    cache: join(base, "cache"),
    /** What commands see as /tmp. */
    tmp: join(base, "tmp"),
    scratch: join(base, "scratch"),
    /** Registry settings, which commands may only read. */
    config: join(base, "config"),
    /** One folder for each App. */
    apps: join(base, "apps"),
    /** Exists from the start of init.sh until it has worked. Left behind, it means that an install may be half done. */
    unsettled: join(base, "unsettled"),
    /** What the dependency folders were installed from. */
    manifests: join(base, "manifests"),
    /** The key of the build that it holds. */
    holds: join(base, "holds"),
  };
}

/** The name of a project's folder among the workspaces. `dir` has its links resolved. */
export function placeName(dir: string): string {
  return hash("sha256", dir).slice(0, 12);
}

/** Empty if the file is missing or closed. */
export function readIfAllowed(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

export function makeFolders(...paths: string[]): void {
  for (const path of paths) mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Makes `path` a folder that really lies beneath `root`: a link or a file on the way there is replaced. */
export function makeRealFolder(root: string, path: string): void {
  let current = root;
  for (const name of relative(root, path).split(sep).filter(Boolean)) {
    current = join(current, name);
    if (lstatSync(current, { throwIfNoEntry: false })?.isDirectory()) continue;
    rmSync(current, { force: true });
    mkdirSync(current);
  }
}

/** Deletes a file or a folder, even one whose owner has taken away their own right to write in it. */
export function removeTree(path: string): void {
  const remove = (): void => rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  try {
    remove();
  } catch (error) {
    if (lstatSync(path).isSymbolicLink()) throw error;
    execFileSync("chmod", ["-R", "u+rwX", path], { stdio: "ignore" });
    remove();
  }
}

/** Copies a folder to a new place with its links, modes and times. Where the file system can, blocks are shared. */
export async function copyTree(from: string, to: string): Promise<void> {
  const options = process.platform === "darwin" ? ["-Rpc"] : ["-a", "--reflink=auto"];
  await promisify(execFile)("/bin/cp", [...options, resolve(from), to]);
}

/** Deletes what a folder holds. The folder stays, since a running sandbox may have it mounted. */
export function emptyFolder(path: string): void {
  makeFolders(path);
  for (const name of readdirSync(path)) removeTree(join(path, name));
}

/** `path` with its links resolved, if it exists and may be reached. */
export function realPath(path: string | undefined): string | undefined {
  try {
    return path ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}
