import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { openRepository, type Repository } from "../../src/repo/repository.ts";
import { commitAll, userGit } from "../support/lha.ts";
import { scratch, scratchEnv, writeFiles } from "../support/scratch.ts";

export function planText(...passes: boolean[]) {
  const features = passes.map((passes, at) => ({
    id: `F00${at + 1}`,
    category: "functional",
    description: `Feature ${at + 1}`,
    steps: ["Try it"],
    passes,
  }));
  return `${JSON.stringify(features, null, 2)}\n`;
}

/** A repository with one commit of `files`, opened at `folder`. */
export async function committed(files: Record<string, string>, folder = ".") {
  const root = scratch(files);
  const base = commitAll(root);
  return { root, base, repository: await openRepository(join(root, folder), scratchEnv()) };
}

/** A child of HEAD made in another clone, as a session's is. `null` deletes a path. */
export function proposal({ root }: Repository, files: Record<string, string | null>, more = (_clone: string) => {}) {
  const clone = scratch();
  userGit(clone, "clone", "--quiet", root, ".");
  for (const path of Object.keys(files)) if (files[path] === null) rmSync(join(clone, path), { recursive: true });
  for (const [path, text] of Object.entries(files)) if (text !== null) writeFiles(clone, { [path]: text });
  more(clone);
  userGit(clone, "add", "--all", "--force");
  userGit(clone, "commit", "--quiet", "--message", "Proposal");
  userGit(root, "fetch", "--quiet", clone, "HEAD");
  return userGit(clone, "rev-parse", "HEAD");
}

export const read = (dir: string, path: string) =>
  existsSync(join(dir, path)) ? readFileSync(join(dir, path), "utf8") : undefined;
export const head = (dir: string) => userGit(dir, "rev-parse", "HEAD");
export const subjects = (dir: string) => userGit(dir, "log", "--format=%s").split("\n");
export const tracked = (dir: string, commit = "HEAD") =>
  userGit(dir, "ls-tree", "-r", "-z", "--name-only", commit).split("\0").filter(Boolean);
export const dirty = (dir: string) => userGit(dir, "status", "--porcelain", "-z", "-uall").split("\0").filter(Boolean);
