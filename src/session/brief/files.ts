import { isDocumentation } from "../../gate/soundness.ts";
import { git, gitList, type Repo } from "../../platform/git.ts";
import { SESSION_TRAILER } from "../../platform/git-log.ts";
import { oneLine } from "../../platform/text.ts";
import { isStatePath } from "../../project/layout.ts";
import { filtersOf, isAmong } from "../../workspace/user-checkout.ts";
import { section } from "./sections.ts";

const RECENT_COMMITS = 30;
const MOST_FILES = 12;
const PAGE = /^((app|client|frontend|public|src|static|templates|views|web|www)\/)*index\.html$/;
/** The heading, and the lines around each file. */
const OVERHEAD_BYTES = 100;

/**
 * Whole files, as many as fit, which saves the coder the reply in which it would ask for them. The app's page comes
 * first, since a check names what is on it. The rest are those that recent sessions changed most, as the next is likeliest
 * to change them too. The user's other files are never sent unasked.
 */
export async function filesSection(
  repository: Repo,
  base: string,
  maxBytes: number,
  hide: string[] = [],
): Promise<string> {
  if (maxBytes <= 2 * OVERHEAD_BYTES) return "";
  const [busiest, files] = await Promise.all([busiestPaths(repository, base), listFiles(repository, base)]);
  let room = maxBytes - OVERHEAD_BYTES;
  const [page] = [...files.keys()].filter((path) => PAGE.test(path)).sort((a, b) => a.length - b.length);
  const fitting = [...new Set([page ?? [], busiest].flat())].filter(isWorthShowing).flatMap((path) => {
    const file = files.get(path);
    const bytes = (file?.bytes ?? Number.POSITIVE_INFINITY) + Buffer.byteLength(path) + 20;
    if (!file || bytes > room) return [];
    room -= bytes;
    return { path, id: file.id };
  });
  // What git stores of these is not what the workspace has.
  const filtered = await filtersOf(
    repository,
    fitting.map(({ path }) => path),
  );
  const chosen = fitting.filter(({ path }) => !filtered.has(path) && !isAmong(hide, path));
  const shown = await Promise.all(
    chosen.slice(0, MOST_FILES).map(async ({ path, id }) => {
      const text = await git(repository, ["cat-file", "blob", id]);
      return /[\0\uFFFD]/.test(text) ? "" : `==> ${oneLine(path)} <==\n${text.replaceAll("\r\n", "\n")}\n\n`;
    }),
  );
  return section("Some of the files, whole. No need to read these again", shown.join(""), maxBytes);
}

async function busiestPaths(repository: Repo, base: string): Promise<string[]> {
  const format = ["--format=", "--name-only", "--relative", "--no-renames", "--no-show-signature", "-z"];
  const ofSessions = [`--grep=^${SESSION_TRAILER}: `, `--max-count=${RECENT_COMMITS}`];
  const counts = new Map<string, number>();
  for (const path of await gitList(repository, ["log", ...format, ...ofSessions, base, "--"])) {
    counts.set(path, (counts.get(path) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => b[1] - a[1]).map(([path]) => path);
}

/** The plain files of a commit that are not empty. */
async function listFiles(repository: Repo, commit: string): Promise<Map<string, { id: string; bytes: number }>> {
  const lines = await gitList(repository, ["ls-tree", "-r", "-z", "--long", commit]);
  return new Map(
    lines.flatMap((line) => {
      const [, id = "", bytes, path] = /^100\d+ blob (\w+) +([1-9]\d*)\t(.*)$/s.exec(line) ?? [];
      return path ? [[path, { id, bytes: Number(bytes) }]] : [];
    }),
  );
}

function isWorthShowing(path: string): boolean {
  const isDull = /(^|\/)(\.[^/]*|[^/]*[.-]lock(\.\w+)?|go\.sum)$|\.(svg|map|min\.\w+)$/.test(path);
  return !isDull && !isStatePath(path) && !isDocumentation(path);
}
