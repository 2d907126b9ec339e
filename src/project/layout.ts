import { join, posix } from "node:path";
import { LhaError } from "../platform/errors.ts";
import { decodeUserText, listFolder, readUserText } from "../platform/files.ts";

/** Where things lie in a user's project, relative to its folder. */
export const FILES = {
  spec: "spec.md",
  plan: "feature_list.json",
  /** Ralph's plan, which is read in place until there is a `plan`. */
  ralphPlan: "prd.json",
  progress: "progress.md",
  init: "init.sh",
  config: ".lha/config.json",
  notes: ".lha/notes.json",
  checks: ".lha/checks",
  flows: ".lha/flows",
  roles: ".lha/roles",
  images: ".lha/images",
  records: ".lha/sessions",
  local: ".lha/local",
  fleet: ".lha/local/fleet.json",
  lastRun: ".lha/local/last-run.json",
  traces: ".lha/local/traces",
  /** Held by the one lha that runs sessions. */
  lock: ".lha/local/lock",
  /** Held by `lha add`, which may run beside it. */
  addLock: ".lha/local/add-lock",
} as const;

/** The files that only lha and the user write. What a model does to them in its workspace never lands. */
export const STATE_PATHS: readonly string[] = [FILES.spec, FILES.plan, FILES.progress, ".lha"];

export function isStatePath(path: string): boolean {
  return STATE_PATHS.some((state) => path === state || path.startsWith(`${state}/`));
}

/** The state files that a session may propose. */
export const SUITE_PATHS: readonly string[] = [FILES.checks, FILES.flows];

export function isSuitePath(path: string): boolean {
  return SUITE_PATHS.some((folder) => path.startsWith(`${folder}/`));
}

/** New contents by path, relative to the project's folder. `null` deletes the file. */
export type FileChanges = Record<string, string | Buffer | null>;

export function checkPath(id: string): string {
  return `${FILES.checks}/${fileNameOf(id)}`;
}

export function flowPath(name: string): string {
  return `${FILES.flows}/${fileNameOf(name)}`;
}

export function recordPath(id: string): string {
  return `${FILES.records}/${fileNameOf(id)}`;
}

/** An id comes from a user's file, so whatever a path or a command line could act on is percent-encoded. */
export function fileNameOf(id: string): string {
  const encode = (character: string): string =>
    Buffer.from(character).toString("hex").toUpperCase().replace(/../g, "%$&");
  return `${id.replace(/^[.-]|[^\p{L}\p{N}_.-]/gu, encode)}.json`;
}

/** The id that a file among the checks, flows or records stands for. Editors' and systems' leftovers have none. */
export function idOfFile(name: string): string | undefined {
  const stem = /^([^.].*)\.json$/s.exec(name)?.[1];
  try {
    return stem?.includes("%") ? decodeURIComponent(stem) : stem;
  } catch {
    return stem;
  }
}

/** Where a project is read from: its folder, or the contents of its state files at a commit, by path. */
export type ProjectFiles = string | ReadonlyMap<string, Buffer>;

/** A missing file is `undefined`. */
export function readProjectText(files: ProjectFiles, path: string, maxBytes: number): string | undefined {
  if (typeof files === "string") return readUserText(join(files, path), maxBytes, path);
  const bytes = files.get(path);
  if (!bytes || bytes.length <= maxBytes) return bytes && decodeUserText(bytes, path);
  throw new LhaError(`${path} is over the limit of ${maxBytes / 1e6} MB`, "Nothing was changed. Make it smaller.");
}

/** The names in one of the project's folders, sorted. */
export function listProjectFolder(files: ProjectFiles, folder: string): string[] {
  if (typeof files === "string") return listFolder(join(files, folder));
  const inside = [...files.keys()].filter((path) => posix.dirname(path) === folder);
  return inside.map((path) => posix.basename(path)).sort();
}
