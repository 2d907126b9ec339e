import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { LOGIN_PATHS } from "../../platform/access.ts";
import { isInside } from "../../platform/paths.ts";
import type { Env, Settings } from "../../platform/settings.ts";
import { realPath } from "../folders.ts";

/** What sandboxed code sees of the machine. Whatever is not named is readable; the deepest rule for a path wins. */
export interface Policy {
  hidden: string[];
  /** Files that read as empty. */
  blanked: string[];
  /** Toolchains and certificates inside hidden folders. */
  readable: string[];
}

/** What one command may touch besides. */
export interface Access {
  readable: string[];
  writable: string[];
  /** The folder that stands in for /tmp. */
  tmp: string;
  /** Where the folders really lie that commands see at another path, by that path. */
  origins?: ReadonlyMap<string, string>;
  /** Of `writable`, those whose changes go elsewhere, each with the folder that takes them. */
  layers?: ReadonlyMap<string, string>;
  /** In a closed network: the servers that it may reach, where the loopback is the machine's. */
  ports?: number[] | "all";
  /** In a closed network: the file that takes the place of the resolver's settings, where the system can. */
  resolvConf?: string;
}

/** Where people keep their files, and programs their sockets. */
const PERSONAL = ["/home", "/root", "/Users", "/mnt", "/media", "/Volumes", "/run", "/var/run", "/tmp", "/var/tmp"];
const PERSONAL_VARIABLES = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "TMPDIR"];
/** Being root is enough to read these, with no capability. */
const ROOT_ONLY = ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"];

/** Programs that are often a link from a folder on PATH into an installation elsewhere. */
const LINKED = "node npm pnpm yarn bun deno python python3 uv poetry pipenv cargo go java mvn ruby php".split(" ");

/** `root` is the user's repository, `env` the sandbox's environment, `mentioned` the paths that its settings name. */
export function policyFor(
  settings: Settings,
  root: string,
  env: Env,
  mentioned: string[],
  secretFiles: string[],
): Policy {
  const { home, cache, data, work } = settings.dirs;
  const personal = existing([...PERSONAL, home, ...PERSONAL_VARIABLES.map((name) => settings.env[name])]);
  const secret = existing([
    root,
    mainWorktree(root),
    cache,
    data,
    work,
    "/etc/gitconfig",
    settings.env.GIT_CONFIG_GLOBAL,
    settings.env.GIT_CONFIG_SYSTEM,
    ...(settings.env.LHA_HIDE?.split(delimiter) ?? []),
    ...LOGIN_PATHS.map((name) => settings.env[name]),
    ...secretFiles,
    ...(process.getuid?.() === 0 ? ROOT_ONLY : []),
  ]).filter((path) => !personal.includes(path));

  const hidden = [...personal, ...secret.filter((path) => statSync(path).isDirectory())];
  const needed = [...findToolchains(env, realPath(home) ?? home), ...mentioned, realPath("/etc/resolv.conf")];
  const readable = [
    ...new Set(needed.flatMap((path) => (path && existsSync(path) ? [path, realPath(path) ?? path] : []))),
  ]
    .filter((path) => personal.some((folder) => isInside(folder, path)))
    .filter((path) => !personal.some((folder) => isInside(path, folder)))
    .filter((path) => !secret.some((folder) => isInside(folder, path)));
  return { hidden, blanked: secret.filter((path) => statSync(path).isFile()), readable };
}

function existing(paths: (string | undefined)[]): string[] {
  const real = paths.flatMap((path) => (path && isAbsolute(path) ? (realPath(path) ?? []) : []));
  return [...new Set(real)].filter((path) => path !== "/");
}

/** A linked worktree or a submodule keeps its git config, and so its credentials, in another folder. */
function mainWorktree(root: string): string | undefined {
  const link = join(root, ".git");
  if (!statSync(link, { throwIfNoEntry: false })?.isFile()) return undefined;
  const target = /^gitdir: (.+)$/m.exec(readFileSync(link, "utf8"))?.[1];
  if (!target) return undefined;
  const common = resolve(root, target).replace(/\/(worktrees\/[^/]+|(?<=\.git\/)modules\/.+)$/, "");
  return basename(common) === ".git" ? dirname(common) : common;
}

/** The folders that the programs on PATH need in order to run. */
function findToolchains(env: Env, home: string): string[] {
  const folders = (env.PATH ?? "").split(delimiter);
  const programs = folders.flatMap((folder) => LINKED.map((name) => join(folder, name)).filter(existsSync));
  const targets = programs.flatMap((program) => realPath(program) ?? []);
  const binaries = new Set([...folders, ...targets.map(dirname).filter((folder) => basename(folder) === "bin")]);
  return [...[...binaries].flatMap((folder) => installationOf(folder, home)), ...targets];
}

/** A folder of programs, and what it belongs to if that is an installation and not somebody's files. */
function installationOf(folder: string, home: string): string[] {
  const parent = dirname(folder);
  const has = (name: string): boolean => existsSync(join(parent, name));
  if (parent === home || parent === join(home, ".local")) return [folder, join(parent, "lib")];
  const isVersionManager = basename(folder) === "shims";
  const isPrefix = basename(folder) === "bin" && (has("lib") || has("libexec")) && !has(".git");
  return isVersionManager || isPrefix ? [parent] : [folder];
}
