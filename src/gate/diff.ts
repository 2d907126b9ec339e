import { type Change, git, PLAIN_DIFF, type ProjectRepo } from "../platform/git.ts";
import { listChanges, MODES } from "../repo/trees.ts";
import type { Checkout } from "../workspace/checkout.ts";
import { isAmong } from "../workspace/user-checkout.ts";

export interface FileDiff extends Change {
  /** The size of the new version. */
  bytes: number;
  /** git's lines for the file, its header first. A file over `MOST_BYTES` has none. */
  lines: string[];
}

export const MOST_BYTES = 5_000_000;
const MOST_LEFT_OUT = 500;

/**
 * What `commit` changes, file by file, with paths from the root. Every file is compared as text: no attribute, and no
 * NUL byte, gets to say that it is binary.
 */
export async function readDiff(repo: ProjectRepo, base: string | undefined, commit: string): Promise<FileDiff[]> {
  const changes = await listChanges(repo, base, commit);
  if (changes.length === 0) return [];
  const blobs = changes.flatMap(({ after }) => (after && after.mode !== MODES.submodule ? after.id : []));
  const input = blobs.map((id) => `${id}\n`).join("");
  const sizes = (await git(repo, ["cat-file", "--batch-check=%(objectsize)"], { input })).split("\n");
  const bytesOf = new Map(blobs.map((id, index) => [id, Number(sizes[index])]));
  const files = changes.map(
    (change): FileDiff => ({ ...change, bytes: bytesOf.get(change.after?.id ?? "") ?? 0, lines: [] }),
  );

  const huge = files.filter(({ bytes }) => bytes > MOST_BYTES).slice(0, MOST_LEFT_OUT);
  const options = [
    ...PLAIN_DIFF,
    "-r",
    "-z",
    "--raw",
    "--patch",
    "--text",
    "--find-renames",
    "--ignore-submodules=none",
  ];
  const commits = base ? [base, commit] : ["--root", "--no-commit-id", commit];
  const excluded = huge.map(({ path }) => `:(exclude,literal)${path}`);
  const output = await git({ dir: repo.root, env: repo.env }, ["diff-tree", ...options, ...commits, "--", ...excluded]);
  const patches = splitPatch(output);
  return files.map((file) => ({ ...file, lines: patches.get(file.path) ?? [] }));
}

/** The same as a model may see it: a filtered file as the user would, and nothing of a hidden one. Sizes are as stored. */
export async function readVisibleDiff(
  { repo, filters, hidden }: Checkout,
  base: string | undefined,
  commit: string,
): Promise<FileDiff[]> {
  const stored = await readDiff(repo, base, commit);
  const paths = await filters.behindFilters(stored.map(({ path }) => path));
  const plain =
    paths.length > 0
      ? await readDiff(repo, base && (await filters.reveal(base, paths)), await filters.reveal(commit, paths))
      : stored;
  const texts = new Map(plain.flatMap(({ path, lines, bytes }) => (bytes > MOST_BYTES ? [] : [[path, lines]])));
  return stored.map((file) => ({
    ...file,
    lines: isAmong(hidden, file.path) ? [`${file.path} is hidden by the user.`] : (texts.get(file.path) ?? file.lines),
  }));
}

/** The lines that a change adds to a file, without their `+`. */
export function addedLines(file: FileDiff): string[] {
  return marked(file, "+");
}

export function removedLines(file: FileDiff): string[] {
  return marked(file, "-");
}

function marked({ lines }: FileDiff, mark: string): string[] {
  let inHunk = false;
  return lines.flatMap((line) => {
    inHunk = line.startsWith("@@") || (inHunk && !line.startsWith("diff "));
    return inHunk && line.startsWith(mark) ? line.slice(1) : [];
  });
}

/** git lists the paths, then gives their patches in that order. A renamed file's is under its new name. */
function splitPatch(output: string): Map<string, string[]> {
  const end = output.indexOf("\0\0");
  const listing = output.slice(0, end + 1).matchAll(/:[^\0]* (?:R\d+\0[^\0]*|[^R\0 ]+)\0([^\0]*)\0/gy);
  const patches: string[][] = [];
  // Only at line feeds: a file's own carriage returns must not start a header.
  for (const line of output.slice(end + 2).split("\n")) {
    // A file that becomes a link has two patches with one header.
    if (line.startsWith("diff --git ") && line !== patches.at(-1)?.[0]) patches.push([]);
    patches.at(-1)?.push(line);
  }
  return new Map([...listing].map(([, path = ""], index) => [path, patches[index] ?? []]));
}
