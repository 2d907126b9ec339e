import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { git, type Repo } from "../platform/git.ts";
import type { Env } from "../platform/settings.ts";
import { DEPENDENCY_FOLDERS } from "./dependencies.ts";
import { makeRealFolder, removeTree } from "./folders.ts";

export type ObjectFormat = "sha1" | "sha256";

/** In the git folder: ignore rules that keep a snapshot from reading dependency folders. */
export const SNAPSHOT_EXCLUDES = "info/lha-dependencies";

const LOCKS = ["index.lock", "HEAD.lock", "ORIG_HEAD.lock", "shallow.lock", "packed-refs.lock", "refs/heads/main.lock"];

/** A private clone is run with none of the user's git settings, so `.gitattributes` has no filter or driver to name. */
export function cloneAt(dir: string, env: Env): Repo {
  const inherited = Object.entries(env).filter(([name]) => !name.startsWith("GIT_") || name === "GIT_EXEC_PATH");
  return {
    dir,
    env: {
      ...Object.fromEntries(inherited),
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_CEILING_DIRECTORIES: dirname(dir),
      GIT_AUTHOR_NAME: "lha",
      GIT_AUTHOR_EMAIL: "lha@localhost",
      GIT_COMMITTER_NAME: "lha",
      GIT_COMMITTER_EMAIL: "lha@localhost",
    },
  };
}

/**
 * Does what `git init` would, with no process, and keeps the objects that are there.
 * With the sandbox off a command can edit the git folder, so this comes before lha's own git calls.
 */
export function restoreGitFolder(clone: Repo, format: ObjectFormat): void {
  const folder = join(clone.dir, ".git");
  mkdirSync(clone.dir, { recursive: true, mode: 0o700 });
  for (const name of ["objects", "refs/heads", "info"]) makeRealFolder(clone.dir, join(folder, name));
  for (const name of [...LOCKS, "commondir"]) rmSync(join(folder, name), { force: true });
  const files = {
    HEAD: "ref: refs/heads/main\n",
    config: configFor(format),
    "info/exclude": "__pycache__/\n.DS_Store\n",
    [SNAPSHOT_EXCLUDES]: DEPENDENCY_FOLDERS.map((name) => `**/${name}/*\n`).join(""),
  };
  for (const [name, text] of Object.entries(files)) replaceFile(join(folder, name), text);
}

/** Copies commits and their history. No ref changes, and `to` learns nothing of where they came from. */
export async function copyCommit(
  from: Repo,
  to: Repo,
  commits: string | string[],
  options: { depth?: number } = {},
): Promise<void> {
  const depth = options.depth ? [`--depth=${options.depth}`] : ["--update-shallow"];
  await git(to, [
    ...["-c", "protocol.version=2", "-c", "protocol.file.allow=always", "-c", "fetch.writeCommitGraph=false"],
    ...["fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", ...depth],
    ...["--no-auto-gc", "--end-of-options", rootOf(from.dir), ...[commits].flat()],
  ]);
}

function rootOf(dir: string): string {
  for (let folder = dir; folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder;
  }
  return dir;
}

function configFor(format: ObjectFormat): string {
  const version = format === "sha1" ? "0" : `1\n[extensions]\n\tobjectFormat = ${format}`;
  const core = ["logAllRefUpdates = false", "excludesFile = /dev/null", "attributesFile = /dev/null"];
  return `[core]\n\t${core.join("\n\t")}\n\trepositoryFormatVersion = ${version}\n`;
}

/** Others may be running git in the clone, so a file that is already right is left alone. */
function replaceFile(path: string, text: string): void {
  if (lstatSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path, "utf8") === text) return;
  removeTree(path);
  writeFileSync(path, text);
}
