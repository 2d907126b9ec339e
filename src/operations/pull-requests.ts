import { join } from "node:path";
import { type DecisionFields, landDecision } from "../landing/decisions.ts";
import { describePull, pullCommit } from "../landing/pull-request.ts";
import { arrivalId } from "../landing/work.ts";
import { Exit, LhaError } from "../platform/errors.ts";
import { withLock } from "../platform/lock.ts";
import { maskSecrets } from "../platform/secrets.ts";
import { clip } from "../platform/text.ts";
import { FILES, recordPath } from "../project/layout.ts";
import type { Wait } from "../project/ledger.ts";
import type { Project } from "../project/project.ts";
import type { Pull } from "../project/records.ts";
import { argument, statusOf } from "../project/state.ts";
import { GitHub } from "../repo/github.ts";
import { findWaitingWork } from "../repo/history.ts";
import type { Remote } from "../repo/remote.ts";
import { codeFingerprint, readFilesAt } from "../repo/state.ts";
import { withBranch } from "../repo/transaction.ts";
import { forkOf } from "../repo/trees.ts";
import { adoptRecords, followUpstream, recordsBranch, shareRecords } from "../repo/upstream.ts";
import type { Runtime } from "./runtime.ts";
import { readTip } from "./schedule.ts";

const REVIEW_BYTES = 6000;

type Context = Pick<Runtime, "repository" | "settings" | "notify">;

/** Finds out, before anything is spent, whether `--pr` can work. */
export async function assertPullsPossible({ repository, settings }: Context): Promise<void> {
  const github = await GitHub.of(repository, settings);
  const { remote } = github;
  await github.find(recordsBranch(remote));
  const refusal = await remote.push(await remote.fetch(), recordsBranch(remote), { dryRun: true });
  if (refusal)
    throw new LhaError(`cannot push to ${remote.name}: ${refusal}`, "Give git or GITHUB_TOKEN the right to.");
}

/**
 * Brings the project and GitHub into step: takes in merges, reviews and closed requests, and gives all waiting work a
 * request. Each step looks before it acts, so after a failure at any point the next call goes on from there.
 */
export function syncPulls(context: Context): Promise<void> {
  const { repository, settings } = context;
  return withLock(join(repository.dir, FILES.local, "pull-lock"), async () => {
    const github = await GitHub.of(repository, settings);
    const { remote } = github;
    const upstream = await remote.fetch();
    const share = async (): Promise<void> => {
      const refusal = await shareRecords(remote, upstream);
      if (refusal)
        throw refused(recordsBranch(remote), refusal, "Let it take lha's branches, and run the command again.");
    };
    await followUpstream(remote, upstream);
    await adoptRecords(remote);
    // Before anything else can fail: spend that no other clone hears of would be spent again.
    await share();
    const { project } = await readTip(context);
    try {
      for (const wait of statusOf(project).waiting.filter(({ approved }) => !approved)) {
        if (wait.pull) await heed(context, github, project, wait, wait.pull);
        else if (wait.waits_for !== "edits") await publish(context, github, project, wait, upstream);
      }
    } finally {
      await share();
    }
  });
}

/** A merge needs nothing here: it brings its own record. */
async function heed(context: Context, github: GitHub, { records }: Project, wait: Wait, pull: Pull): Promise<void> {
  const state = await github.stateOf(pull);
  const name = nameOf(wait);
  if (state === "unknown") {
    const message = `${pull.url} is not a request of this repository. To have ${name} built again: ${rejection(wait)}`;
    context.notify({ type: "warning", message });
  } else if (state === "closed") {
    await leaveOut(context, wait, pull);
  } else if (state === "open") {
    const known = records.flatMap(({ reviews = [] }) => reviews);
    const requests = await github.changeRequests(pull, known);
    if (requests.length === 0) return;
    const words = requests.map(({ author, text }) => `${author}, in pull request ${pull.number}: ${text}`).join("\n");
    await decideOn(context, wait, {
      outcome: "rejected",
      summary: clip(maskSecrets(words, context.settings.secrets), REVIEW_BYTES),
      reviews: requests.map(({ id }) => id),
      commit: await github.remote.commitOf(pull.branch),
      subject: `Reopen ${name} after a review`,
    });
    context.notify({ type: "phase", name: `${name} is open again: a review asks for changes.` });
  }
}

async function leaveOut(context: Context, wait: Wait, { url }: Pull): Promise<void> {
  const summary = `Its pull request was closed: ${url}`;
  const outcome = wait.feature && !wait.steadies ? "skipped" : "rejected";
  await decideOn(context, wait, { outcome, summary, subject: `Leave ${nameOf(wait)} out` });
  context.notify({ type: "phase", name: `${nameOf(wait)} is left out. ${summary}` });
}

/** A feature's request that is still open gets the new work. Otherwise its branch gets one, unless it has had one. */
async function publish(
  context: Context,
  github: GitHub,
  project: Project,
  wait: Wait,
  upstream: string,
): Promise<void> {
  const { repository, settings, notify } = context;
  const { remote } = github;
  const name = nameOf(wait);
  const work = await findWaitingWork(repository, wait, upstream);
  const giveUp = rejection(wait);
  if (!work || !wait.branch) {
    const message = `${wait.branch} is not in this clone, so ${name} gets no pull request. To have it built again: ${giveUp}`;
    return notify({ type: "warning", message });
  }
  const history = project.records.filter(({ feature }) => feature !== undefined && feature === wait.feature);
  const opened = history.findLastIndex(({ pull }) => pull);
  const last = history[opened]?.pull;
  const state = last && (await github.stateOf(last));
  // It was closed while the changes that a review had asked for were being made.
  const isSettled = history.slice(opened).some(({ outcome }) => ["skipped", "retried", "passed"].includes(outcome));
  if (last && state === "closed" && !isSettled && !wait.steadies) return leaveOut(context, wait, last);
  const reused = state === "open" ? last : undefined;
  const branch = reused?.branch ?? wait.branch;
  const earlier = await remote.commitOf(branch);
  const isPushed = earlier && (await readFilesAt(repository, earlier, [recordPath(arrivalId(wait.id))])).size > 0;
  if (!isPushed) {
    await warnOfUnpushed(context, remote, work.fork, upstream);
    const refusal = await remote.push(await pullCommit(repository, wait, work, { upstream, earlier }), branch);
    if (refusal)
      throw refused(branch, refusal, `The work is kept on ${wait.branch}. Mend that, or drop it with: ${giveUp}`);
  }
  const text = maskSecrets(await describePull(repository, project, wait, work), settings.secrets);
  const pull = reused
    ? await github.rewrite(reused, text)
    : ((await github.find(branch)) ?? (await github.open(branch, text)));
  await decideOn(context, wait, { outcome: "opened", pull, subject: `Record the pull request of ${name}` });
  notify({ type: "phase", name: `The pull request of ${name}: ${pull.url}` });
}

async function warnOfUnpushed(
  { repository, notify }: Context,
  remote: Remote,
  base: string,
  upstream: string,
): Promise<void> {
  const fork = await forkOf(repository, base, upstream);
  if (fork && (await codeFingerprint(repository, fork)) === (await codeFingerprint(repository, base))) return;
  const message = `Your branch has code that ${remote.name}/${remote.base} lacks. Each request holds that too, until you push it.`;
  notify({ type: "warning", message });
}

/** Nothing is recorded if a person has decided on the work while GitHub was being asked. */
function decideOn(context: Context, { id, feature, branch }: Wait, fields: DecisionFields): Promise<void> {
  return withBranch(context.repository, async () => {
    const { waiting } = statusOf((await readTip(context)).project);
    if (waiting.some((wait) => wait.id === id))
      await landDecision(context.repository, () => ({ ...fields, feature, branch }));
  });
}

function rejection({ feature, branch = "" }: Wait): string {
  return `lha feature reject ${argument(feature ?? branch)}`;
}

function nameOf({ feature, role, kind }: Wait): string {
  return feature ?? `the ${role ?? kind} session's work`;
}

function refused(branch: string, reason: string, hint: string): LhaError {
  return new LhaError(`the remote refused ${branch}: ${reason}`, hint, Exit.needsPerson);
}
