import { commitTree } from "../../platform/git.ts";
import { formatJson } from "../../platform/json.ts";
import { oneLine } from "../../platform/text.ts";
import { stateChanges } from "../../project/changes.ts";
import { recordPath } from "../../project/layout.ts";
import { addDependencies, addFeatures, nextIds } from "../../project/plan/edit.ts";
import type { Plan } from "../../project/plan/plan.ts";
import { readProject } from "../../project/project.ts";
import { readRecords } from "../../project/records.ts";
import { keepBranch } from "../../repo/refs.ts";
import { commitState } from "../../repo/transaction.ts";
import type { Split } from "../../tools/session/split-feature.ts";
import { spendOf } from "../../trace/spend.ts";
import { copyCommit } from "../../workspace/clone.ts";
import { takeSnapshot } from "../gate/candidate.ts";
import { findFlaws } from "../gate/soundness.ts";
import type { Assignment, Outcome } from "../job.ts";
import type { Session } from "../session.ts";
import { holdsWork, startOf } from "../work/start.ts";
import { commitMessage, type RecordFields, recordOf, withDemotions } from "./record.ts";

/** A counted attempt. Only its record and its demotions land; its code is kept on a branch. */
export async function landFailure(session: Session, reason: string, reflection = reason): Promise<Outcome> {
  const name = nameOf(session);
  const branch = await keepCode(session);
  const fields = { outcome: "failed" as const, summary: reason, reflection, branch };
  const commit = await landRecord(session, `Record a failed attempt at ${name}`, () => fields);
  const kept = branch ? ` Its code is on ${branch}.` : "";
  return { kind: "failed", message: `The attempt at ${name} failed. ${oneLine(reason, 400)}${kept}`, commit };
}

export async function landQuestion(session: Session, question: string): Promise<Outcome> {
  const name = nameOf(session);
  const fields = { outcome: "asked" as const, summary: question, question, branch: await keepCode(session) };
  const commit = await landRecord(session, `Ask a person about ${name}`, () => fields);
  return { kind: "asked", message: `${name} waits for your answer: ${oneLine(question, 1000)}`, commit };
}

/** The parts go before the feature, each depending on the one before. Its own text never changes. */
export async function landSplit(session: Session, parts: Split["parts"]): Promise<Outcome> {
  const { id, category } = session.job.feature as Assignment;
  const branch = await keepCode(session);
  let added: string[] = [];
  const commit = await landRecord(session, `Split ${id} into ${parts.length} features`, (plan) => {
    const whole = plan?.features.find((feature) => feature.id === id);
    if (!plan || !whole) return { outcome: "split", summary: `${id} was deleted before it could be split.` };
    added = nextIds(plan, parts.length);
    const features = parts.map((part, index) => {
      const depends_on = index === 0 ? whole.depends_on : added.slice(index - 1, index);
      return { id: added[index] as string, category, ...part, depends_on };
    });
    const split = addDependencies(addFeatures(plan, features, id), id, added);
    return { outcome: "split", summary: `Split into ${added.join(", ")}.`, added, branch, plan: split };
  });
  return { kind: "split", message: `${id} was too big, and is split into ${added.join(", ")}.`, commit };
}

/** Commits what a session that stopped early has spent, so that a CI runner does not take the figure with it. */
export async function landSpend(session: Session, reason: string): Promise<void> {
  const earlier = readRecords(session.services.repository.dir).find(({ id }) => id === session.id);
  if (earlier && earlier.outcome !== "interrupted") return;
  if (spendOf(session.trace.events).steps === (earlier?.steps ?? 0)) return;
  const branch = await keepCode(session).catch(() => undefined);
  const fields = { outcome: "interrupted" as const, summary: oneLine(reason, 400), branch };
  await landRecord(session, `Record the spend of an interrupted session on ${nameOf(session)}`, () => fields);
}

/** Lands a record with no code. `describe` gets the plan as it is at that moment, and may give a changed one. */
export function landRecord(
  session: Session,
  subject: string,
  describe: (plan: Plan | undefined) => RecordFields & { plan?: Plan },
): Promise<string> {
  const { id, job, services } = session;
  const { dir } = services.repository;
  return commitState(services.repository, () => {
    const project = job.kind === "init" ? undefined : readProject(dir);
    const { plan = project?.plan, ...fields } = describe(project?.plan);
    const record = recordOf(session, project?.records ?? readRecords(dir), fields);
    const changes =
      project && plan
        ? stateChanges(project, record, { plan: record.demoted ? withDemotions(session, plan) : plan })
        : { [recordPath(id)]: formatJson(record) };
    return { changes, message: commitMessage(session, subject, record.summary), session: id };
  });
}

/** Keeps the workspace's code on a branch, without any file that rule 4 forbids: these branches get pushed. */
async function keepCode(session: Session): Promise<string | undefined> {
  const { workspace, services, secrets, job, id } = session;
  const { work } = workspace;
  const { base } = startOf(session);
  if (!base || job.kind === "init" || !holdsWork(session)) return undefined;
  let snapshot = await takeSnapshot(work, base);
  const flawed = (await findFlaws(snapshot, secrets)).map(({ path }) => path);
  if (flawed.length > 0) {
    snapshot = await takeSnapshot(work, base, flawed);
    if ((await findFlaws({ ...snapshot, nested: [], dependencies: [] }, secrets)).length > 0) return undefined;
  }
  if (snapshot.changes.length === 0) return undefined;
  await copyCommit(work.repo, services.repository, snapshot.commit);
  const message = commitMessage(session, `Unfinished: ${job.title}`);
  const commit = await commitTree(services.repository, `${snapshot.commit}^{tree}`, [base], message);
  return keepBranch(services.repository, "attempt", `${job.feature?.id ?? job.role}-${id}`, commit);
}

function nameOf({ job }: Session): string {
  const others: Record<string, string> = { init: "the plan", add: "extending the plan", startup: "starting the app" };
  return job.feature?.id ?? others[job.kind] ?? `the ${job.role}'s job`;
}
