import {
  chmodSync,
  constants,
  cpSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  utimesSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, isDiskFull, LhaError, messageOf } from "../platform/errors.ts";
import type { Change } from "../platform/git.ts";
import { git, tryGit } from "../platform/git.ts";
import { oneLine } from "../platform/text.ts";
import type { Repository } from "./repository.ts";
import { atRoot, terminated, updateIndex } from "./trees.ts";
import { foldersOf, isFile, statWorking } from "./working-files.ts";

/** The changes to make in the user's index, and those to make in their files. */
export interface Update {
  index: Change[];
  files: Change[];
}

export interface PreparedUpdate {
  install(): Promise<void>;
  /** Puts back the files that an `install` which threw had changed. The index comes last, so it is as it was. */
  undo(): void;
}

/**
 * Writes the new index and files into `scratch`, and gives the step that puts them in place.
 * That step only renames, so a full disk strikes before it and a kill leaves no file half written.
 */
export async function prepareUpdate(
  repository: Repository,
  { index, files }: Update,
  scratch: string,
): Promise<PreparedUpdate> {
  const { root, gitDir } = repository;
  const seen = files.map(({ path }) => stamp(root, path));
  const [draft, staging, kept] = [join(scratch, "index"), join(scratch, "files"), join(scratch, "kept")];
  const repo = atRoot(repository, draft);
  copyIndex(join(gitDir, "index"), draft);
  await updateIndex(repo, index);
  const input = terminated(files.filter(({ after }) => isFile(after)).map(({ path }) => path));
  const checkOut = ["checkout-index", `--prefix=${staging}/`, "-z", "--stdin"];
  if (input) await git(repo, checkOut, { input }).catch((error: unknown) => Promise.reject(cannotUpdate(error)));
  for (const { path } of files.filter((_, at) => seen[at])) copyAsItIs(join(root, path), join(kept, path));
  let untouched: Change[] = [];

  const install = async (): Promise<void> => {
    // An editor may have saved a file in the moments since it was looked at.
    untouched = files.filter(({ path }, at) => stamp(root, path) === seen[at]);
    for (const { path, before, after } of untouched) if (isFile(before) && !isFile(after)) removeFile(root, path);
    for (const change of untouched) if (isFile(change.after)) placeFile(root, staging, change);
    // Only saves the user's next git command from reading the files again, so it may fail.
    await tryGit(repo, ["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"]);
    if (index.length > 0) move(draft, join(gitDir, "index"));
  };
  const undo = (): void => {
    const mine = new Set(untouched);
    const changed = files.filter((change, at) => mine.has(change) && stamp(root, change.path) !== seen[at]);
    const old = changed.filter(({ path }) => statWorking(kept, path)?.isDirectory() === false);
    for (const change of changed) if (!old.includes(change)) removeFile(root, change.path);
    for (const { path } of old) placeFile(root, kept, { path });
  };
  return { install, undo };
}

/** A full disk has an answer of its own. */
export function cannotUpdate(error: unknown): unknown {
  if (isDiskFull(error)) return error;
  return new LhaError(
    `lha cannot write its commit's files into your folder: ${oneLine(messageOf(error), 600)}`,
    "The branch and your files are as they were, and no work is lost. Mend that, and run lha again.",
  );
}

function stamp(root: string, path: string): string {
  const stats = statWorking(root, path);
  return stats && !stats.isDirectory() ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : "";
}

/** git distrusts entries that are as new as the index itself, so the copy must not look newer. */
function copyIndex(from: string, to: string): void {
  const stats = statSync(from, { throwIfNoEntry: false });
  if (!stats) return;
  cpSync(from, to);
  utimesSync(to, stats.atime, Math.floor(stats.mtimeMs / 1000));
}

function removeFile(root: string, path: string): void {
  if (statWorking(root, path)?.isDirectory() === false) rmSync(join(root, path));
  for (const folder of foldersOf(path).reverse()) {
    if (!statWorking(root, folder)?.isDirectory()) continue;
    if (readdirSync(join(root, folder)).length > 0) return;
    rmdirSync(join(root, folder));
  }
}

function placeFile(root: string, staging: string, { path, before, after }: Change): void {
  const [source, target] = [join(staging, path), join(root, path)];
  const present = statWorking(root, path);
  if (present?.isDirectory()) removeEmptyFolders(target);
  else if (present?.isFile() && after && before?.mode === after.mode) chmodSync(source, present.mode);
  mkdirSync(dirname(target), { recursive: true });
  move(source, target);
}

function removeEmptyFolders(folder: string): void {
  for (const child of readdirSync(folder, { withFileTypes: true })) {
    if (child.isDirectory()) removeEmptyFolders(join(folder, child.name));
  }
  rmdirSync(folder);
}

function copyAsItIs(source: string, target: string): void {
  cpSync(source, target, { verbatimSymlinks: true, preserveTimestamps: true, mode: constants.COPYFILE_FICLONE });
}

function move(source: string, target: string): void {
  try {
    renameSync(source, target);
  } catch (error) {
    if (codeOf(error) !== "EXDEV") throw error;
    const beside = `${target}.lha-new`;
    copyAsItIs(source, beside);
    renameSync(beside, target);
  }
}
