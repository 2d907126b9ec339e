// What a repository must be like for lha to work in it, found out before anything is changed or spent.
import { LhaError } from "../platform/errors.ts";
import { gitList, type Repo, tryGit } from "../platform/git.ts";
import { oneLine } from "../platform/text.ts";
import { checkPath, FILES, flowPath, recordPath } from "../project/layout.ts";
import type { Notify } from "../trace/events.ts";
import { filtersOf } from "../workspace/user-checkout.ts";
import { assertCanSign } from "./authorship.ts";

/** One of each kind. */
const STATE_FILES = [
  ...[FILES.spec, FILES.plan, FILES.progress, FILES.config, FILES.notes],
  ...[checkPath("F001"), flowPath("setup"), recordPath("session")],
];

export async function assertFit(repository: Repo, notify: Notify): Promise<void> {
  await Promise.all([assertStateUnfiltered(repository), assertCanSign(repository), warnOfIgnored(repository, notify)]);
}

/** A fleet's traces go to the remote, with all that the model has read. Of filters, only Git LFS is known to hide nothing. */
export async function assertNothingEncrypted(repo: Repo): Promise<void> {
  const rules = ["grep", "--cached", "-hE", "^[^#]*[[:blank:]]filter=", "--", ":/*.gitattributes"];
  const named = [...(await tryGit(repo, rules)).stdout.matchAll(/\sfilter=(\S+)/g)].map(([, name]) => name);
  const inUse = await filtersOf(
    repo,
    await gitList(repo, ["ls-files", "-z", "--", ":/", ":(top,exclude,attr:!filter)"]),
  );
  const filter = [...named, ...inUse.values()].find((name) => name !== "lfs");
  if (!filter) return;
  throw new LhaError(
    `the filter ${oneLine(filter)} may encrypt files, and a fleet pushes what the model reads and writes to the remote in plain text`,
    "Leave out --fleet: with `lha run --parallel`, traces stay on this machine.",
  );
}

/** lha reads them straight from commits. */
async function assertStateUnfiltered(repository: Repo): Promise<void> {
  const [[path, filter] = []] = await filtersOf(repository, STATE_FILES);
  if (!path || !filter) return;
  throw new LhaError(
    `lha's own files, such as ${path}, are behind the filter ${oneLine(filter)}, and lha must read them from commits`,
    `Nothing was changed. End .gitattributes with a line such as "${path.replace(/\/.*/, "/**")} !filter !diff", and run: git add --renormalize .`,
  );
}

async function warnOfIgnored(repository: Repo, notify: Notify): Promise<void> {
  const { stdout } = await tryGit(repository, ["check-ignore", "--no-index", "--", ...STATE_FILES]);
  const ignored = new Set(stdout.split("\n").flatMap((path) => path.replace(/\/.*/, "/") || []));
  if (ignored.size === 0) return;
  const why = "lha keeps its state in git, so that a pass travels with its check and any clone can go on";
  notify({ type: "warning", message: `git is set to ignore ${[...ignored].join(", ")}, but ${why}.` });
}
