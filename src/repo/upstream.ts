import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Exit, LhaError } from "../platform/errors.ts";
import { type Change, git, tryGit } from "../platform/git.ts";
import { oneLine, shellWord } from "../platform/text.ts";
import { FILES, type FileChanges, isStatePath, isSuitePath } from "../project/layout.ts";
import { setPasses } from "../project/plan/edit.ts";
import { type Plan, readPlan } from "../project/plan/plan.ts";
import { renderProgress } from "../project/progress.ts";
import { readRecords, type SessionRecord } from "../project/records.ts";
import { advance } from "./advance.ts";
import { composeCommit } from "./commits.ts";
import { isArrival } from "./history.ts";
import type { Remote } from "./remote.ts";
import { type Repository, withScratch } from "./repository.ts";
import { codeFingerprint, readFilesAt, readProjectAt } from "./state.ts";
import { withBranch } from "./transaction.ts";
import { forkOf, inProject, listChanges } from "./trees.ts";

/** What to make of the branch's files. */
interface Update {
  parents: string[];
  entries: Change[];
  texts: FileChanges;
  message: string;
}

/**
 * Takes in what people have merged on the remote. lha merges only its own state files: the code that results is either
 * the remote's or the branch's, never a mix that nobody has seen.
 */
export function followUpstream(remote: Remote, theirs: string): Promise<void> {
  const { repository } = remote;
  return moveBranch(remote, async (tip) => {
    const fork = await forkOf(repository, tip, theirs);
    if (fork === theirs) return undefined;
    if (fork === tip) return theirs;
    if (!fork) throw diverged(remote, "they have no commit in common");
    const [ours, others] = await Promise.all([
      listChanges(repository, fork, tip),
      listChanges(repository, fork, theirs),
    ]);
    const settled = await settledByMerges(repository, { tip, fork, theirs }, others);
    const own = without(ours, others).filter(({ path }) => !settled.has(path));
    const ownPaths = new Set(own.map(({ path }) => path));
    const entries = (await listChanges(repository, tip, theirs)).filter(({ path }) => !ownPaths.has(path));
    const clashes = without(others, ours).filter(({ path }) => ownPaths.has(path));
    const isCode = ({ path }: Change): boolean => !isStatePath(inProject(repository, path));
    if (own.some(isCode) && [...entries, ...clashes].some(isCode)) throw diverged(remote, "both have new code");

    const hasOwnPlan = ours.some(({ path }) => inProject(repository, path) === FILES.plan);
    const texts: FileChanges = hasOwnPlan ? { [FILES.plan]: await mergePlans(remote, [tip, fork, theirs]) } : {};
    for (const change of clashes) {
      const path = inProject(repository, change.path);
      if (isRecord(path)) entries.push(...(await laterRecords(repository, tip, theirs, [change])));
      else if (path !== FILES.progress && path !== FILES.plan)
        throw diverged(remote, `both have changed ${oneLine(path)}`);
    }
    return { parents: [tip, theirs], entries, texts, message: `Merge ${remote.name}/${remote.base}` };
  });
}

/**
 * The paths whose changes on the branch went into a request that has now been merged, so that the remote has the last word
 * on them. A squash or a rebase leaves no sign of that in the history.
 */
async function settledByMerges(
  repository: Repository,
  { tip, fork, theirs }: Record<"tip" | "fork" | "theirs", string>,
  others: Change[],
): Promise<Set<string>> {
  const paths = others.map(({ path }) => inProject(repository, path)).filter(isRecord);
  const merged = readRecords(await readFilesAt(repository, theirs, paths)).filter(isArrival);
  const grounds = readRecords(await readFilesAt(repository, tip, [FILES.records]))
    .filter(({ outcome, branch }) => outcome === "waiting" && merged.some((arrival) => arrival.branch === branch))
    .map(({ base }) => base);
  const unpushed = (await git(repository, ["rev-list", "--topo-order", `${fork}..${tip}`])).split("\n");
  const ground = unpushed.find((commit) => grounds.includes(commit));
  if (!ground) return new Set();
  const since = new Set((await listChanges(repository, ground, tip)).map(({ path }) => path));
  const sent = (await listChanges(repository, fork, ground)).map(({ path }) => path);
  const isSentWhole = (path: string): boolean => !isStatePath(path) || isSuitePath(path);
  return new Set(sent.filter((path) => !since.has(path) && isSentWhole(inProject(repository, path))));
}

/**
 * Puts the records that the base lacks on a branch of their own, so that attempts, spend and open requests reach every
 * clone although lha never pushes to the base. Gives the remote's reason, if it refuses.
 */
export async function shareRecords(remote: Remote, upstream: string): Promise<string | undefined> {
  const { repository } = remote;
  const tip = await withBranch(repository, async (tip) => tip ?? upstream);
  const start = (await forkOf(repository, tip, upstream)) ?? upstream;
  // Without the code that they are about, a pass and its check would be a false claim.
  const hasSameCode = (await codeFingerprint(repository, start)) === (await codeFingerprint(repository, tip));
  const entries = (await listChanges(repository, start, tip)).filter((change) => {
    const path = inProject(repository, change.path);
    return isRecord(path) || (hasSameCode && (path === FILES.plan || path.startsWith(`${FILES.checks}/`)));
  });
  if (entries.length === 0) return undefined;
  const earlier = await remote.commitOf(recordsBranch(remote));
  const parents = earlier ? [start, earlier] : [start];
  const commit = await composeCommit(repository, {
    parents,
    start,
    entries,
    message: "Share lha's records [skip ci]\n",
  });
  if (earlier && (await listChanges(repository, earlier, commit)).length === 0) return undefined;
  return remote.push(commit, recordsBranch(remote));
}

/** Takes in what other clones have shared. Call it after `followUpstream`. */
export async function adoptRecords(remote: Remote): Promise<void> {
  const { repository } = remote;
  const shared = await remote.commitOf(recordsBranch(remote));
  if (!shared) return;
  const start = await git(repository, ["rev-parse", `${shared}^`]);
  const changes = (await listChanges(repository, start, shared)).filter(({ after }) => after);
  const at = (wanted: (path: string) => boolean): Change[] =>
    changes.filter(({ path }) => wanted(inProject(repository, path)));
  return moveBranch(remote, async (tip) => {
    const records = await laterRecords(repository, tip, shared, at(isRecord));
    if (records.length === 0) return undefined;
    const own = await readFilesAt(repository, tip, [FILES.checks]);
    const checks = at((path) => path.startsWith(`${FILES.checks}/`) && !own.has(path));
    const hasPlan = at((path) => path === FILES.plan).length > 0;
    const texts: FileChanges = hasPlan ? { [FILES.plan]: await mergePlans(remote, [tip, start, shared]) } : {};
    return { parents: [tip], entries: [...records, ...checks], texts, message: "Take in the records of another clone" };
  });
}

export function recordsBranch({ base }: Remote): string {
  return `lha/records/${base}`;
}

async function moveBranch(remote: Remote, find: (tip: string) => Promise<Update | string | undefined>): Promise<void> {
  const { repository } = remote;
  const result = await withBranch(repository, async (tip) => {
    const wanted = tip && (await find(tip));
    if (!wanted) return undefined;
    return advance(repository, tip, typeof wanted === "string" ? wanted : await commitUpdate(repository, tip, wanted));
  });
  if (result?.kind === "moved") return moveBranch(remote, find);
  if (result?.kind !== "overwrites") return;
  throw new LhaError(
    `what is new on ${remote.name}/${remote.base} would write over your edits to ${oneLine(result.paths.join(", "))}`,
    "They were left alone. Stash them, or commit and push them, and run the command again.",
    Exit.needsPerson,
  );
}

async function commitUpdate(repository: Repository, start: string, update: Update): Promise<string> {
  const draft = await composeCommit(repository, { ...update, start });
  const texts = { [FILES.progress]: renderProgress(await readProjectAt(repository, draft)) };
  return composeCommit(repository, { parents: update.parents, start: draft, texts, message: `${update.message}\n` });
}

/** Of the changes to records in `theirs`, those that tell more. Only an interrupted session's record is ever rewritten. */
async function laterRecords(repository: Repository, tip: string, theirs: string, changes: Change[]): Promise<Change[]> {
  const paths = changes.map(({ path }) => inProject(repository, path));
  const [own, other] = [await readFilesAt(repository, tip, paths), await readFilesAt(repository, theirs, paths)];
  const recordIn = (files: typeof own, path: string) => {
    const bytes = files.get(path);
    return bytes && readRecords(new Map([[path, bytes]]))[0];
  };
  return changes.filter((_, index) => {
    const [known, offered] = [own, other].map((files) => recordIn(files, paths[index] ?? ""));
    if (!known || !offered) return offered !== undefined;
    return known.outcome === "interrupted" && (offered.outcome !== "interrupted" || offered.steps > known.steps);
  });
}

/**
 * New passes are set on both sides first, or a feature that both have added would differ in that line. Only its record
 * shows the pass of a repair or a change as new, since the base never heard that the feature was open.
 */
async function mergePlans(remote: Remote, commits: [ours: string, fork: string, theirs: string]): Promise<string> {
  const { repository } = remote;
  const read = async (commit: string): Promise<{ plan?: Plan; passing: Set<string>; arrivals: SessionRecord[] }> => {
    const files = await readFilesAt(repository, commit, [FILES.plan, FILES.records]);
    const plan = files.has(FILES.plan) ? readPlan(files) : undefined;
    const passing = new Set(plan?.features.flatMap(({ id, passes }) => (passes ? id : [])));
    return { plan, passing, arrivals: readRecords(files).filter(isArrival) };
  };
  const [ours, fork, theirs] = await Promise.all([read(commits[0]), read(commits[1]), read(commits[2])]);
  const known = new Set(fork.arrivals.map(({ id }) => id));
  const passed = new Set(
    [ours, theirs].flatMap(({ passing, arrivals }) => {
      const arrived = arrivals.filter(({ id }) => !known.has(id)).map(({ feature }) => feature);
      return [...passing].filter((id) => !fork.passing.has(id) || arrived.includes(id));
    }),
  );
  const texts = [ours, fork, theirs].map(({ plan }) => {
    const ids = plan?.features.flatMap(({ id }) => (passed.has(id) ? id : [])) ?? [];
    return plan ? ids.reduce((rest, id) => setPasses(rest, id, true), plan).text : "";
  });
  return withScratch(repository, async (folder) => {
    const files = texts.map((text, index) => {
      writeFileSync(join(folder, String(index)), text);
      return join(folder, String(index));
    });
    const { exitCode, stdout } = await tryGit(repository, ["merge-file", "--stdout", ...files]);
    if (exitCode !== 0) throw diverged(remote, `both have changed the same lines of ${FILES.plan}`);
    return `${stdout}\n`;
  });
}

/** The changes that `others` do not make too. */
function without(changes: Change[], others: Change[]): Change[] {
  const keyOf = ({ path, after }: Change): string => `${after?.mode} ${after?.id} ${path}`;
  const known = new Set(others.map(keyOf));
  return changes.filter((change) => !known.has(keyOf(change)));
}

function isRecord(path: string): boolean {
  return path.startsWith(`${FILES.records}/`);
}

function diverged({ name, base }: Remote, why: string): LhaError {
  return new LhaError(
    `lha cannot bring your branch up to date with ${name}/${base}: ${why}`,
    `Nothing is lost. Merge them, and run the command again: git pull --no-rebase ${shellWord(name)} ${shellWord(base)}`,
    Exit.needsPerson,
  );
}
