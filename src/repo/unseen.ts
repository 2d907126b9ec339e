// A checkout can be clean by `git status`, and still not be what a clone gets.
import { LhaError } from "../platform/errors.ts";
import { gitList, type ProjectRepo, tryGit } from "../platform/git.ts";
import { oneLine, shellWord } from "../platform/text.ts";
import { isStatePath } from "../project/layout.ts";
import { atRoot, inProject } from "./trees.ts";
import { statWorking } from "./working-files.ts";

/** The settings under which git lets a file differ from its commit. */
const LENIENT = /^core\.(autocrlf true|eol crlf|filemode false|symlinks false)$/gim;

/** If git sees no change outside the state files, and yet the files may differ from HEAD's: why, in words. */
export async function findUnseenDifferences(repository: ProjectRepo): Promise<string | undefined> {
  const root = atRoot(repository);
  const { stdout } = await tryGit(root, ["config", "--get-regexp", "^core\\."]);
  const marked = (await gitList(root, ["ls-files", "-z", "-v"])).filter((line) => /^[a-zS]/.test(line));
  const describe = (line: string): string =>
    `${/^s/i.test(line) ? "skip-worktree" : "assume-unchanged"} on ${line.slice(2)}`;
  const causes = [...(stdout.match(LENIENT) ?? []), ...marked.slice(0, 5).map(describe)];
  if (causes.length === 0) return undefined;
  const changes = await gitList(root, ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"]);
  const isClean = changes.every((line) => isStatePath(inProject(repository, line.slice(3))));
  return isClean ? oneLine(causes.join(", "), 400) : undefined;
}

/** A file that a sparse checkout leaves out must not be committed as deleted. `paths` are from the root. */
export async function assertNotSparse(repository: ProjectRepo, paths: readonly string[]): Promise<void> {
  const missing = paths.filter((path) => !statWorking(repository.root, path));
  const listed = new Set(missing.length > 0 ? await gitList(atRoot(repository), ["ls-files", "-z", "-t"]) : []);
  const leftOut = missing.find((path) => listed.has(`S ${path}`));
  if (!leftOut) return;
  throw new LhaError(
    `your sparse checkout leaves out ${oneLine(leftOut)}, and lha needs all of its own files`,
    `Nothing was changed. In ${repository.root}, run: git sparse-checkout add ${shellWord(`${repository.prefix}.lha`)}`,
  );
}
