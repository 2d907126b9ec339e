import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  ftruncateSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { codeOf } from "../platform/errors.ts";
import { isInside } from "../platform/paths.ts";
import { clip } from "../platform/text.ts";
import { isStatePath } from "../project/layout.ts";
import type { Sandbox } from "../workspace/sandbox.ts";

/** Where the file tools may go. They run in lha's own process, so no sandbox stands behind these rules. */
export interface Bounds {
  sandbox: Sandbox;
  /** The checkout's root. */
  root: string;
  /** Why this path (relative to `sandbox.dir`) may not be written now, if so. State paths and .git never may. */
  refuseWrite?(path: string): string | undefined;
}

const MAX_LINKS = 40;
const MAX_FILE_MB = 20;

/** The real path of what a model may read: anything in the checkout or the scratch folder. */
export function resolveForRead({ sandbox, root }: Bounds, path: string): string {
  const real = followLinks(resolve(sandbox.dir, path));
  if (sandbox.hidesHistory && isInside(join(followLinks(root), ".git"), real))
    throw new Error(`${path} belongs to git, whose history the user has hidden.`);
  if ([root, sandbox.scratch].some((folder) => isInside(followLinks(folder), real))) return real;
  throw outside(path, sandbox.dir);
}

/** The real path of what a model may write. The rules hold both for the name it gave and for where that leads. */
export function resolveForWrite(bounds: Bounds, path: string): string {
  const { dir } = bounds.sandbox;
  const real = followLinks(resolve(dir, path));
  if (!isInside(followLinks(bounds.root), real)) throw outside(path, dir);
  const names = new Set([projectPath(bounds, real)]);
  if (isInside(dir, resolve(dir, path))) names.add(relative(dir, resolve(dir, path)));
  for (const name of names) {
    const refusal = protection(name) ?? bounds.refuseWrite?.(name);
    if (refusal) throw new Error(refusal);
  }
  return real;
}

/** A real path as the model names it: relative to the project's folder. */
export function projectPath({ sandbox }: Bounds, real: string): string {
  return relative(followLinks(sandbox.dir), real);
}

function protection(path: string): string | undefined {
  if (path.toLowerCase().split(sep).includes(".git")) {
    return `${path} belongs to git and is read-only. Just change the files: lha makes the commit.`;
  }
  if (isStatePath(process.platform === "darwin" ? path.toLowerCase() : path)) {
    return `${path} is read-only: only lha writes the specification, the plan, the progress and .lha/. Use the tool made for that, if you have one, or say in your summary what should change.`;
  }
  return undefined;
}

function outside(path: string, dir: string): Error {
  return new Error(
    `${path} is outside the workspace, or goes through a link that leads out of it. Give a path relative to the project's folder, ${dir}.`,
  );
}

/** Like realpath, but also for a file that is yet to be made, and through a link whose target is missing. */
function followLinks(path: string, links = 0): string {
  if (path.includes("\0")) throw new Error("A path cannot hold a NUL character.");
  try {
    return realpathSync.native(path);
  } catch {
    // Whatever is wrong with the path is told only once it is known to lie inside.
    const folder = followLinks(dirname(path), links);
    const entry = join(folder, basename(path));
    if (!isLink(entry)) return entry;
    if (links >= MAX_LINKS) throw new Error(`${basename(path)} is a link that leads in a circle.`);
    return followLinks(resolve(folder, readlinkSync(entry)), links + 1);
  }
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "EACCES", "ENAMETOOLONG"].includes(codeOf(error) ?? "")) return false;
    throw error;
  }
}

// From here on `real` is a path that was resolved and allowed above, and `name` is what the model called it.

export function readBytes(real: string, name: string): Buffer {
  const stats = inspect(real, name);
  if (stats.isDirectory()) throw new Error(`${name} is a folder. Name a file in it: ${entriesIn(real)}`);
  if (stats.size > MAX_FILE_MB * 1e6) {
    throw new Error(`${name} is over ${MAX_FILE_MB} MB, too large to open. Use search to find what you need in it.`);
  }
  return withFile(real, name, constants.O_RDONLY, (fd) => readFileSync(fd));
}

/** Writes in place, so that a script keeps its run bit. */
export function writeText(real: string, name: string, text: string): void {
  if (existsSync(real) && inspect(real, name).isDirectory()) {
    throw new Error(`${name} is a folder. Give the path of a file.`);
  }
  try {
    mkdirSync(dirname(real), { recursive: true });
  } catch (error) {
    if (codeOf(error) !== "ENOTDIR" && codeOf(error) !== "EEXIST") throw error;
    throw new Error(`${name} cannot be made: one of the folders in its path is a file. Choose another path.`);
  }
  withFile(real, name, constants.O_WRONLY | constants.O_CREAT, (fd) => {
    ftruncateSync(fd);
    writeFileSync(fd, text);
  });
}

/** The facts of a plain file or a folder. Of a missing one, the error tells what is there instead. */
export function inspect(real: string, name: string): Stats {
  if (!existsSync(real)) throw missing(real, name);
  const stats = statSync(real);
  if (stats.isFile() || stats.isDirectory()) return stats;
  throw new Error(`${name} is a pipe, a socket or a device. The file tools open only plain files.`);
}

/** A folder's entries by name, with a slash after each folder. */
export function listEntries(real: string): string[] {
  return readdirSync(real, { withFileTypes: true })
    .map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name))
    .sort();
}

/** A command may be running meanwhile, so what was opened is held against what was allowed. */
function withFile<T>(real: string, name: string, flags: number, use: (fd: number) => T): T {
  const fd = openSync(real, flags | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const handle = `/proc/self/fd/${fd}`;
    if (fstatSync(fd).isFile() && (!existsSync(handle) || readlinkSync(handle) === real)) return use(fd);
    throw new Error(`${name} was replaced while it was being opened. Try again.`);
  } finally {
    closeSync(fd);
  }
}

function missing(real: string, name: string): Error {
  let folder = dirname(real);
  while (!existsSync(folder) || !statSync(folder).isDirectory()) folder = dirname(folder);
  return new Error(
    `${name} does not exist. The folder ${join(name, relative(real, folder))} holds: ${entriesIn(folder)}`,
  );
}

function entriesIn(folder: string): string {
  return clip(listEntries(folder).join(", "), 1000) || "nothing";
}
