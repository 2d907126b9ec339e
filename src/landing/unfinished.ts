import type { Repo } from "../platform/git.ts";
import { formatJson } from "../platform/json.ts";
import { oneLine } from "../platform/text.ts";
import { FILES, recordPath } from "../project/layout.ts";
import { addDependencies, addFeatures, nextIds } from "../project/plan/edit.ts";
import type { Plan } from "../project/plan/plan.ts";
import { stateChanges } from "../project/progress.ts";
import { readProject } from "../project/project.ts";
import { readRecords } from "../project/records.ts";
import { writeCommit } from "../repo/authorship.ts";
import { keepBranch } from "../repo/refs.ts";
import type { Repository } from "../repo/repository.ts";
import { readFilesAt } from "../repo/state.ts";
import { commitState, withBranch } from "../repo/transaction.ts";
import { featureOf, type Outcome } from "../session/job.ts";
import type { Offer } from "../session/session.ts";
import type { WorkResult } from "../session/work.ts";
import type { Split } from "../tools/session/endings.ts";
import { copyCommit } from "../workspace/clone.ts";
import {
  commitMessage,
  demotedOn,
  labelOf,
  type RecordFields,
  recordOf,
  type SessionReport,
  withDemotions,
} from "./records.ts";

/** Gives the code that a session leaves, if any, and the clone that has it. */
export type UnfinishedCode = () => Promise<{ base: string; commit: string; source: Repo } | undefined>;

/** A session with no candidate lands only its record and its demotions. Its code is kept on a branch. */
export async function landUnfinished(
  repository: Repository,
  result: Exclude<WorkResult, Offer>,
  session: SessionReport,
  code: UnfinishedCode,
  evidence: Pick<RecordFields, "objection" | "check"> = {},
): Promise<Outcome> {
  const name = nameOf(session);
  const branch = await keepCode(repository, session, code);
  if (result.kind === "split") return landSplit(repository, session, result.parts, branch);
  if (result.kind === "asked") {
    const { question } = result;
    const fields = { outcome: "asked" as const, summary: question, question, branch };
    const commit = await landRecord(repository, session, `Ask a person about ${name}`, () => fields);
    return { kind: "asked", message: `${name} waits for your answer: ${oneLine(question, 1000)}`, commit };
  }
  const { reason, reflection = reason } = result;
  const fields = { outcome: "failed" as const, summary: reason, reflection, branch, ...evidence };
  const commit = await landRecord(repository, session, `Record a failed attempt at ${name}`, () => fields);
  const kept = branch ? ` Its code is on ${branch}.` : "";
  return { kind: "failed", message: `The attempt at ${name} failed. ${oneLine(reason, 400)}${kept}`, commit };
}

/** Commits what a session that stopped early has spent, so that a CI runner does not take the figure with it. */
export async function landSpend(
  repository: Repository,
  session: SessionReport,
  reason: string,
  code: UnfinishedCode,
): Promise<string | undefined> {
  if (session.spend.steps === 0) return undefined;
  const files = await withBranch(repository, (tip) => readFilesAt(repository, tip, [recordPath(session.id)]));
  const [earlier] = readRecords(files);
  if (earlier && (earlier.outcome !== "interrupted" || earlier.steps === session.spend.steps)) return earlier.branch;
  const branch = await keepCode(repository, session, code).catch(() => undefined);
  const fields = { outcome: "interrupted" as const, summary: oneLine(reason, 400), branch };
  await landRecord(
    repository,
    session,
    `Record the spend of an interrupted session on ${nameOf(session)}`,
    () => fields,
  );
  return branch;
}

/** Waiting work that no longer fits opens its task again, at no attempt's cost. Its branch stays. */
export async function landReopening(
  repository: Repository,
  session: SessionReport,
  branch: string,
  why: string,
): Promise<Outcome> {
  const message = `The verified work on ${branch} cannot land, so its task is open again. ${why}`;
  const subject = `Reopen ${featureOf(session.job)?.id ?? "waiting work"}`;
  await landRecord(repository, session, subject, () => ({ outcome: "conflict", summary: message, branch }));
  return { kind: "conflict", message };
}

/** The parts go before the feature, each depending on the one before. Its own text never changes. */
async function landSplit(
  repository: Repository,
  session: SessionReport,
  parts: Split["parts"],
  branch: string | undefined,
): Promise<Outcome> {
  const id = nameOf(session);
  let added: string[] = [];
  const commit = await landRecord(repository, session, `Split ${id} into ${parts.length} features`, (plan) => {
    const whole = plan?.features.find((feature) => feature.id === id);
    if (!plan || !whole) return { outcome: "split", summary: `${id} was deleted before it could be split.` };
    added = nextIds(plan, parts.length);
    const features = parts.map((part, index) => {
      const depends_on = index === 0 ? whole.depends_on : added.slice(index - 1, index);
      return { id: added[index] as string, category: whole.category, images: whole.images, ...part, depends_on };
    });
    const split = addDependencies(addFeatures(plan, features, id), id, added);
    return { outcome: "split", summary: `Split into ${added.join(", ")}.`, added, branch, plan: split };
  });
  return { kind: "split", message: `${id} was too big, and is split into ${added.join(", ")}.`, commit };
}

/** Lands a record with no code. `describe` gets the plan as it is at that moment, and may give a changed one. */
function landRecord(
  repository: Repository,
  session: SessionReport,
  subject: string,
  describe: (plan: Plan | undefined) => RecordFields & { plan?: Plan },
): Promise<string> {
  const { id } = session;
  return commitState(repository, async (tip) => {
    const job = { ...session.job, demoted: await demotedOn(repository, tip, session.job) };
    const files = await readFilesAt(repository, tip);
    const project = job.kind === "init" && !files.has(FILES.plan) ? undefined : readProject(repository.dir, files);
    const { plan = project?.plan, ...fields } = describe(project?.plan);
    const record = recordOf({ ...session, job }, project?.records ?? readRecords(files), fields);
    const changes =
      project && plan
        ? stateChanges(project, record, { plan: record.demoted ? withDemotions(job, plan) : plan })
        : { [recordPath(id)]: formatJson(record) };
    return { changes, message: commitMessage(session, subject, record.summary), session: id };
  });
}

async function keepCode(
  repository: Repository,
  session: SessionReport,
  find: UnfinishedCode,
): Promise<string | undefined> {
  const code = await find();
  if (!code) return undefined;
  const { base, commit, source } = code;
  await copyCommit(source, repository, commit);
  const message = commitMessage(session, `Unfinished: ${session.job.title}`);
  const build = (): Promise<string> => writeCommit(repository, `${commit}^{tree}`, [base], { message });
  // Work that began ahead of the branch lies on commits of lha's own.
  const { job } = session;
  const ground = ("ahead" in job && base === job.base && job.ahead?.tip) || base;
  return keepBranch(repository, { kind: "attempt", label: labelOf(session), base: ground, build });
}

function nameOf({ job }: SessionReport): string {
  const others: Record<string, string> = { init: "the plan", add: "extending the plan", startup: "starting the app" };
  return featureOf(job)?.id ?? others[job.kind] ?? `the ${job.role}'s job`;
}
