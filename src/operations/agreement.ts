// A checkout can be clean by `git status`, and still not be what a clone gets. No feature is demoted over that.
import { readSuite } from "../checks/suite.ts";
import { LhaError } from "../platform/errors.ts";
import { gitList, tryGit } from "../platform/git.ts";
import { oneLine } from "../platform/text.ts";
import type { Project } from "../project/project.ts";
import type { Demotion } from "../project/records.ts";
import { isCheckedOut } from "../repo/branch.ts";
import { type Repository, uncommittedPaths } from "../repo/repository.ts";
import type { Runtime } from "./runtime.ts";

/** The settings under which git lets a file differ from its commit. */
const LENIENT = /^core\.(autocrlf true|eol crlf|filemode false|symlinks false)$/gim;

/** Throws if `lha verify` passes one of these features. It is asked only where the two could disagree. */
export async function assertVerifyAgrees(runtime: Runtime, project: Project, demoted: Demotion[]): Promise<void> {
  const { repository, settings, notify, stop } = runtime;
  const causes = await unseenDifferences(repository);
  if (causes.length === 0 || !isCheckedOut(repository) || (await uncommittedPaths(repository)).length > 0) return;
  const { replayWorkingTree } = await import("./verify.ts");
  const results = await replayWorkingTree(project, readSuite(project.files), { settings, notify, signal: stop.now });
  const passing = demoted.find(({ feature }) => results.get(feature)?.result === "pass");
  if (!passing) return;
  throw new LhaError(
    `${passing.feature} passes in your folder and fails on its commit. Git may see no difference because of: ${oneLine(causes.join(", "), 400)}`,
    "No feature was demoted. Commit what the check needs: an edit, a run bit, or a rule for line ends in .gitattributes.",
  );
}

async function unseenDifferences(repository: Repository): Promise<string[]> {
  const { stdout } = await tryGit(repository, ["config", "--get-regexp", "^core\\."]);
  const marked = (await gitList(repository, ["ls-files", "-z", "-v"])).filter((line) => /^[a-zS]/.test(line));
  const markOf = (line: string): string => (/^s/i.test(line) ? "skip-worktree" : "assume-unchanged");
  return [...(stdout.match(LENIENT) ?? []), ...marked.slice(0, 5).map((line) => `${markOf(line)} on ${line.slice(2)}`)];
}
