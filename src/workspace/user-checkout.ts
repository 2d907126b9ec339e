import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, posix, resolve } from "node:path";
import { git, type Repo, tryGit } from "../platform/git.ts";
import type { Settings } from "../platform/settings.ts";
import { oneLine } from "../platform/text.ts";

/** What the user's git adds to a commit when it checks one out. Only their own settings are read for it. */
export interface UserCheckout {
  /** At its root. */
  repo: Repo;
  /** The filters that are set up, and the ways in which each works. */
  drivers: ReadonlyMap<string, { cleans: boolean; smudges: boolean }>;
  /** Those that tracked files are behind, set up or not. */
  filters: string[];
  hasSubmodules: boolean;
  /** Paths that a filter's or a signing program's command names. */
  programs: string[];
  /** Where the signing keys may lie. */
  keys: string[];
  /** What the checkout itself lacks, so that a check may fail through no fault of the code. */
  gaps: { cause: string; hint: string }[];
}

/** A change that a commit must not hold, and so has left out. */
export interface RefusedChange {
  /** From the checkout's root. */
  path: string;
  problem: string;
}

const SUBMODULE = "160000";
export const FILL_SUBMODULES = "git submodule update --init --recursive";

const SETTINGS = "^(filter\\..*\\.(clean|smudge|process)|gpg\\..*(program|command)|user\\.signingkey)$";
const LFS_POINTER = { start: "version https://git-lfs", mostBytes: 1024 };

/** `hidden` paths, which are from the root, leave no gap. A folder that is no repository has nothing to add. */
export async function readUserCheckout(
  root: string,
  { env, dirs }: Settings,
  hidden: readonly string[],
): Promise<UserCheckout> {
  const repo = { dir: root, env };
  const list = async (...args: string[]): Promise<string[]> =>
    (await tryGit(repo, args)).stdout.split("\0").filter(Boolean);
  const [config, filtered, submodules] = await Promise.all([
    list("config", "-z", "--get-regexp", SETTINGS),
    list("ls-files", "-z", "--", ":(exclude,attr:!filter)"),
    existsSync(join(root, ".gitmodules")) ? list("ls-files", "-z", "--stage").then(submodulesIn) : [],
  ]);
  const settings = new Map(config.map((entry) => entry.split(/\n(.*)/s) as [string, string]));
  const has = (name: string, way: string): boolean =>
    Boolean(settings.get(`filter.${name}.${way}`) || settings.get(`filter.${name}.process`));
  const names = [...settings].flatMap(([key, command]) => (command && /^filter\.(.*)\.\w+$/.exec(key)?.[1]) || []);
  const drivers = new Map(names.map((name) => [name, { cleans: has(name, "clean"), smudges: has(name, "smudge") }]));
  const filters = await filtersOf(repo, filtered);
  const key = settings.get("user.signingkey")?.replace(/^~(?=\/)/, dirs.home);
  settings.delete("user.signingkey");

  const gaps = [
    ...[...filters].flatMap(([path, name]) => (isAmong(hidden, path) ? [] : (gapOf(root, path, name, drivers) ?? []))),
    ...submodules
      .filter(({ path }) => !isAmong(hidden, path) && !existsSync(join(root, path, ".git")))
      .map(({ path }) => ({ cause: `the submodule ${oneLine(path)} is empty`, hint: `Fill it: ${FILL_SUBMODULES}` })),
  ];
  return {
    repo,
    drivers,
    filters: [...new Set(filters.values())].sort(),
    hasSubmodules: submodules.length > 0,
    programs: [...settings.values()].flatMap((command) => pathsIn(command ?? "", root)),
    keys: [...(key ? [key, key.replace(/\.pub$/, "")] : []), env.GNUPGHOME ?? []].flat().map((at) => resolve(root, at)),
    gaps,
  };
}

/** The filter of each path that has one: by the user's working tree, or with `index`, by the attribute files in that. */
export async function filtersOf(repo: Repo, paths: readonly string[], index?: string): Promise<Map<string, string>> {
  if (paths.length === 0) return new Map();
  // Git would look in the user's index for an attribute file that the working tree lacks, but not when it filters.
  const source = { ...repo, index: index ?? join(tmpdir(), `no-index-${randomUUID()}`) };
  const args = ["check-attr", ...(index ? ["--cached"] : []), "-z", "--stdin", "filter"];
  const answers = (await git(source, args, { input: paths.join("\0") })).matchAll(/([^\0]*)\0filter\0([^\0]*)\0/g);
  return new Map(
    [...answers].flatMap(([, path = "", name = ""]) => (/^(unspecified|unset|set|)$/.test(name) ? [] : [[path, name]])),
  );
}

/** Of the lines of `ls-files --stage`. */
export function submodulesIn(entries: readonly string[]): { path: string; commit: string }[] {
  return entries
    .filter((entry) => entry.startsWith(SUBMODULE))
    .map((entry) => ({ path: pathOf(entry), commit: entry.split(" ")[1] ?? "" }));
}

export function pathOf(entry: string): string {
  return entry.slice(entry.indexOf("\t") + 1);
}

/** Whether `path` is one of `places`, or lies beneath one. */
export function isAmong(places: readonly string[], path: string): boolean {
  return places.some((place) => `${path}/`.startsWith(`${place}/`));
}

function gapOf(
  root: string,
  path: string,
  filter: string,
  drivers: UserCheckout["drivers"],
): UserCheckout["gaps"][number] | undefined {
  if (!drivers.has(filter)) {
    const command = { lfs: "git lfs install && git lfs pull", "git-crypt": "git-crypt unlock" }[filter];
    return {
      cause: `${oneLine(path)} is behind the filter ${oneLine(filter)}, which git has no setting for`,
      hint: `Set the filter up${command ? ` (${command})` : ""}, or list its files under "hide" in .lha/config.json.`,
    };
  }
  const stats = filter === "lfs" ? lstatSync(join(root, path), { throwIfNoEntry: false }) : undefined;
  if (!stats?.isFile() || stats.size > LFS_POINTER.mostBytes) return undefined;
  if (!readFileSync(join(root, path), "utf8").startsWith(LFS_POINTER.start)) return undefined;
  return { cause: `${oneLine(path)} is only a Git LFS pointer`, hint: "Fetch its content: git lfs pull" };
}

/** Each word that could be a file of the repository, as a path from the root. A bare first word is looked up on PATH. */
function pathsIn(command: string, root: string): string[] {
  const words = command.split(/[\s"'=;|&<>()]+/).filter((word, at) => word && (at > 0 || word.includes("/")));
  return words.map((word) => posix.normalize(word.replace(`${root}/`, "").replace(/^\/|^\$\{?PWD\}?\//, "")));
}
