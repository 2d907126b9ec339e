import { describeStep } from "../checks/describe.ts";
import { makeCandidate } from "../gate/candidate.ts";
import { criteriaOf, imageOf } from "../gate/verdict.ts";
import { landExtension } from "../landing/plans.ts";
import { landReopening, landSpend, landUnfinished } from "../landing/unfinished.ts";
import { offerWaiting } from "../landing/waiting.ts";
import { isDiskFull, LhaError, messageOf } from "../platform/errors.ts";
import { firstConfig, parseConfig, readConfig } from "../project/config.ts";
import { readProject } from "../project/project.ts";
import type { SessionRecord } from "../project/records.ts";
import { statusOf } from "../project/state.ts";
import { BranchGone } from "../repo/branch.ts";
import { headRef, type Repository } from "../repo/repository.ts";
import { readFilesAt } from "../repo/state.ts";
import { withBranch } from "../repo/transaction.ts";
import { isOvertaken } from "../scheduler/next-job.ts";
import { countRejection, crashesInARow } from "../session/checkpoints.ts";
import { approvedCommitOf, featureOf, isPlanning, type Job, type Outcome, type WorkJob } from "../session/job.ts";
import { plan } from "../session/planning.ts";
import { offerOf } from "../session/session.ts";
import { work } from "../session/work.ts";
import { handBack } from "../session/workspace.ts";
import { Reminders } from "../tools/reminders.ts";
import { proposedCheckOf } from "../tools/session/draft.ts";
import { pruneTraces } from "../trace/prune.ts";
import { newSessionId } from "../trace/trace.ts";
import { repositoryOf } from "./interrupted.ts";
import { assertPriced, OpenSession } from "./open-session.ts";
import type { Runtime } from "./runtime.ts";
import { readTip } from "./schedule.ts";
import { HandOver, type Seat } from "./seats.ts";
import { landInTurn } from "./ticket.ts";

const MOST_CRASHES = 5;

/** `runJob`, and then its outcome is reported. With `--pr`, given now or when it began, GitHub hears of it first. */
export async function completeJob(runtime: Runtime, session: Parameters<typeof runJob>[1]): Promise<Outcome> {
  if (!session.job.pr && !runtime.options.pr) return runtime.report(await runJob(runtime, session));
  const { assertPullsPossible, syncPulls } = await import("./pull-requests.ts");
  const { settings, notify } = runtime;
  const context = { repository: repositoryOf(runtime.repository, session.job), settings, notify };
  if (!runtime.options.pr) await assertPullsPossible(context);
  const id = session.id ?? newSessionId();
  let outcome = await runJob(runtime, { ...session, id }).catch(async (error: unknown) => {
    await syncPulls(context).catch((fault: unknown) => {
      notify({ type: "warning", message: `The spend so far is not pushed yet: ${messageOf(fault)}` });
    });
    throw error;
  });
  try {
    await syncPulls(context);
    const { text, wait } = statusOf((await readTip(context)).project).needs.find(({ wait }) => wait?.id === id) ?? {};
    if (text && wait?.pull) outcome = { ...outcome, message: text, url: wait.pull.url };
    return outcome;
  } finally {
    runtime.report(outcome);
  }
}

/**
 * Runs a job as a session: a new one, or the interrupted one that `id` names. What stops it early is thrown, once the
 * spend is committed; the session then stays open, and the next command resumes it. `giveUp` ends it for that reason.
 */
export async function runJob(
  runtime: Runtime,
  { job, id = newSessionId(), seat }: { job: Job; id?: string; seat?: Seat },
  giveUp?: string,
): Promise<Outcome> {
  const repository = repositoryOf(runtime.repository, job);
  const own = await stateOf(repository).catch(asGone);
  const files = own instanceof BranchGone ? await stateOf(checkedOut(repository)) : own;
  // The initializer works within the bounds that it will leave.
  const config = job.kind === "init" ? parseConfig(firstConfig(files, "new", {})) : readConfig(files);
  if (files === own && !giveUp && !approvedCommitOf(job)) assertPriced(runtime, files, job.role);
  const pr = job.pr || runtime.options.pr;
  const reviewed = { ...job, pr, review: job.review || runtime.options.review || pr };
  const open = new OpenSession(
    runtime,
    repository,
    await runtime.workspace(job.slot, config),
    reviewed,
    id,
    files,
    seat,
  );
  const { trace } = open;
  try {
    const ended =
      own instanceof BranchGone ? own : await (giveUp ? abandon(open, giveUp) : carryOut(runtime, open)).catch(asGone);
    const outcome =
      ended instanceof BranchGone
        ? await abandon(open, `The session cannot land: ${ended.message}.`, checkedOut(repository))
        : ended;
    const { kind, message, commit } = outcome;
    trace.emit({ type: "session_finished", outcome: kind, message, commit, cost_usd: open.report().spend.cost_usd });
    pruneTraces(runtime.tracesDir, config.traces_mb);
    await runtime.memory.syncBriefly();
    return outcome;
  } catch (thrown) {
    if (thrown instanceof HandOver) throw thrown;
    const error: unknown = runtime.stop.now.aborted ? runtime.stop.now.reason : thrown;
    if (error instanceof LhaError || isDiskFull(error))
      trace.emit({ type: "session_paused", reason: messageOf(error) });
    // A worker's checkpoints have the code already.
    const code = runtime.fleet ? async () => undefined : open.code;
    await landSpend(repository, open.report(), messageOf(error), code).catch((fault: unknown) => {
      runtime.notify({ type: "warning", message: `The spend so far is not committed yet: ${messageOf(fault)}` });
    });
    throw error;
  }
}

/** Session, gate, landing. Work that no longer fits the branch goes back to its session. */
async function carryOut(runtime: Runtime, open: OpenSession): Promise<Outcome> {
  const { job, repository, trace } = open;
  if (crashesInARow(trace.events) >= MOST_CRASHES) {
    const reason = `lha died ${MOST_CRASHES} times in a row at the same point of this session.`;
    return landUnfinished(repository, { kind: "failed", reason }, open.report(), open.code);
  }
  const settled = isPlanning(job) ? undefined : await withoutModel(runtime, open, job);
  if (settled) return settled;
  if ("ahead" in job && job.ahead && !trace.events.some(({ type }) => type === "agent_started"))
    open.files = await readFilesAt(repository, job.base);
  for (;;) {
    const result = await (isPlanning(job) ? plan(job, open.session) : work(job, open.session));
    if (result.kind === "extended") return landExtension(repository, result, open.report());
    if (result.kind !== "offered")
      return landUnfinished(repository, result, open.report(), open.code, evidenceOf(open));
    const landing = await landInTurn(runtime, open, result);
    if (landing.kind !== "moved") return landing;
    open.files = await readFilesAt(repository, landing.tip);
    const { rejections } = readConfig(open.files).limits;
    const counted = landing.rejected ? countRejection(trace, landing.commit, rejections) : undefined;
    if (counted?.isLast) {
      const failed = {
        kind: "failed" as const,
        reason: counted.text,
        reflection: `${counted.text}\n${landing.reason}`,
      };
      return landUnfinished(repository, failed, open.report(), open.code, evidenceOf(open));
    }
    const reason = counted
      ? await new Reminders(runtime.memory).addTo(`${landing.reason}\n\n${counted.text}`)
      : landing.reason;
    handBack(trace, { ...landing, reason }, landing.screenshots?.map(imageOf));
    await open.seat?.regain();
  }
}

/** Ends a job that needs no coder: one that is overtaken, work that waits, or a repair that someone else has made. */
async function withoutModel(runtime: Runtime, open: OpenSession, job: WorkJob): Promise<Outcome | undefined> {
  const { repository, files, trace } = open;
  const status = statusOf(readProject(repository.dir, files));
  if (isOvertaken(job, status))
    return abandon(open, `${featureOf(job)?.id ?? job.title} no longer needs this session.`);

  const record = status.waiting.find(({ branch }) => job.waiting && branch === job.waiting.branch);
  if (record && job.waiting) {
    const offer = await offerWaiting(repository, job, record);
    const landing = offer && (await landInTurn(runtime, open, offer));
    if (landing?.kind === "interrupted") return abandon(open, landing.message);
    if (landing && landing.kind !== "moved") return landing;
    return landReopening(repository, open.report(), job.waiting.branch, landing?.reason ?? "The branch is gone.");
  }

  // One repair, or a person's commit, often mends several features.
  if (job.kind !== "repair" || job.trouble || trace.events.some(({ type }) => type === "agent_started"))
    return undefined;
  const { base, feature } = job;
  const candidate = makeCandidate({
    kind: "repair",
    feature: feature.id,
    base,
    commit: base,
    summary: "Its stored check passes again.",
  });
  const criteria = criteriaOf(files, candidate, job.demoted);
  const verdict = await open.judge({ candidate, source: repository, criteria }, "", { quiet: true });
  const landing = verdict.passed ? await landInTurn(runtime, open, offerOf(candidate, verdict)) : undefined;
  if (landing && landing.kind !== "moved") return landing;
  job.trouble = landing?.reason ?? verdict.rules.at(-1)?.detail;
  return undefined;
}

/** Why an attempt failed, for its record, since the trace stays on this machine. */
function evidenceOf({ job, trace }: OpenSession): Pick<SessionRecord, "objection" | "check"> {
  const last = trace.events.findLast(({ type }) => type === "gate_rule");
  const feature = featureOf(job);
  return {
    objection: last?.type === "gate_rule" && !last.ok ? { rule: last.name, detail: last.detail } : undefined,
    check: feature && proposedCheckOf(trace, feature.id)?.steps.map(describeStep),
  };
}

/** Ends a session at no attempt's cost. Its spend is committed, and its code kept. */
async function abandon(open: OpenSession, reason: string, repository = open.repository): Promise<Outcome> {
  const branch = await landSpend(repository, open.report(), reason, open.code);
  return { kind: "interrupted", message: branch ? `${reason} Its code is on ${branch}.` : reason };
}

function stateOf(repository: Repository): ReturnType<typeof readFilesAt> {
  return withBranch(repository, (tip) => readFilesAt(repository, tip));
}

function checkedOut(repository: Repository): Repository {
  return { ...repository, branch: headRef(repository) };
}

function asGone(error: unknown): BranchGone {
  if (error instanceof BranchGone) return error;
  throw error;
}
