// A submodule's files are copied out of the user's own checkout of it, with no git folder. So nothing is fetched, and git
// never runs under settings that a session could have put there.
import { hash, randomUUID } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { LhaError } from "../platform/errors.ts";
import { git, gitList, type Repo, tryGit } from "../platform/git.ts";
import { oneLine } from "../platform/text.ts";
import { makeRealFolder, realPath, removeTree } from "./folders.ts";
import { FILL_SUBMODULES, pathOf, type RefusedChange, submodulesIn } from "./user-checkout.ts";

/** In the clone: an index for each submodule, of the files as they were put there. */
const INDEXES = ".git/lha-submodules-1";
const READ_ONLY =
  "is in a submodule, which is another repository: no commit here can change it. Put it back, and work around it or ask the user.";

/** After a reset of `clone`, whose `entries` are lines of `ls-files --stage`. `hide` takes files away again. */
export async function fillSubmodules(clone: Repo, user: Repo, entries: string[], hide: () => void): Promise<void> {
  removeTree(join(clone.dir, INDEXES));
  for (const { path, commit } of submodulesIn(entries)) {
    const folder = join(clone.dir, path);
    makeRealFolder(clone.dir, folder);
    for (const name of readdirSync(folder)) removeTree(join(folder, name));
    mkdirSync(join(clone.dir, INDEXES), { recursive: true });
    const files = await copyOut({ ...user, dir: join(user.dir, path) }, commit, folder, join(clone.dir, INDEXES));
    hide();
    const input = files.filter((file) => lstatSync(join(folder, file), { throwIfNoEntry: false })).join("\0");
    const [inside, env] = within(clone, path);
    if (input) await git(inside, ["update-index", "--add", "--info-only", "-z", "--stdin"], { env, input });
  }
}

/** The files in these submodules that were changed, deleted or added since, but for those that a submodule ignores. */
export async function changesInSubmodules(clone: Repo, submodules: readonly string[]): Promise<RefusedChange[]> {
  const changed: string[] = [];
  for (const path of submodules) {
    const [inside, env] = within(clone, path);
    const args = ["ls-files", "-z", "--modified", "--others", "--exclude-standard", "--exclude=node_modules/"];
    const isThere = realPath(inside.dir) === inside.dir && lstatSync(inside.dir).isDirectory();
    changed.push(...(isThere ? (await gitList(inside, args, { env })).map((file) => `${path}/${file}`) : [path]));
  }
  return changed.map((path) => ({ path, problem: READ_ONLY }));
}

/** Writes the files of `commit`, and of its own submodules. One that the user has left empty stays empty. */
async function copyOut(source: Repo, commit: string, folder: string, scratch: string): Promise<string[]> {
  if (!existsSync(join(source.dir, ".git"))) return [];
  const repo = { ...source, index: join(scratch, randomUUID()) };
  for (const args of [
    ["read-tree", "--no-sparse-checkout", commit],
    ["checkout-index", "--all", `--prefix=${folder}/`],
  ]) {
    const { exitCode, stderr } = await tryGit(repo, args);
    if (exitCode === 0) continue;
    throw new LhaError(
      `cannot read commit ${commit.slice(0, 8)} of the submodule ${source.dir}: ${oneLine(stderr, 400)}`,
      `Nothing is lost. Bring it up to date, and run lha again: ${FILL_SUBMODULES}`,
    );
  }
  const entries = await gitList(repo, ["ls-files", "--stage", "-z"]);
  rmSync(repo.index, { force: true });
  const nested = submodulesIn(entries);
  const files = entries.map(pathOf).filter((file) => !nested.some(({ path }) => path === file));
  for (const { path, commit } of nested) {
    const inner = await copyOut({ ...source, dir: join(source.dir, path) }, commit, join(folder, path), scratch);
    files.push(...inner.map((file) => `${path}/${file}`));
  }
  return files;
}

/** The clone's git, with a submodule's folder as its working tree. */
function within(clone: Repo, path: string): [Repo, Record<string, string>] {
  const dir = join(clone.dir, path);
  const index = join(clone.dir, INDEXES, hash("sha256", path).slice(0, 16));
  return [
    { ...clone, dir, index },
    { GIT_DIR: join(clone.dir, ".git"), GIT_WORK_TREE: dir },
  ];
}
