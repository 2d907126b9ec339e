import { oneLine } from "../../platform/text.ts";
import { stateChanges } from "../../project/changes.ts";
import { type Project, readProject } from "../../project/project.ts";
import { advance } from "../../repo/advance.ts";
import { buildCommit } from "../../repo/commits.ts";
import { fingerprint, isSameCode } from "../../repo/fingerprint.ts";
import { dropBranch } from "../../repo/refs.ts";
import { withBranch } from "../../repo/transaction.ts";
import type { Addition } from "../../tools/session/draft.ts";
import type { Candidate } from "../gate/candidate.ts";
import type { Outcome } from "../job.ts";
import type { Session } from "../session.ts";
import { withAdditions } from "./additions.ts";
import { park } from "./park.ts";
import { rebase } from "./rebase.ts";
import { commitMessage, flip, recordOf, withDemotions } from "./record.ts";

/** All that a session gives back. */
export interface Work {
  candidate: Candidate;
  summary: string;
  lessons: string[];
  added: Addition[];
}

/** Verified work that does not fit on `tip`, to which the branch has moved. */
export interface Conflict {
  kind: "moved";
  tip: string;
  commit: string | undefined;
  reason: string;
}

/** Lands work as one commit. Landings take turns; one that finds the code changed rebases, and is gated again. */
export function land(session: Session, work: Work): Promise<Outcome | Conflict> {
  const { services, context, job } = session;
  const { repository } = services;
  const inTurn = async (): Promise<Outcome | Conflict> => {
    session.emit({ type: "phase", name: "Landing" });
    let { candidate } = work;
    for (;;) {
      const result = await withBranch(repository, async (tip = candidate.base) => {
        const onlyAddsFeatures = !candidate.commit && !job.feature;
        const fits = onlyAddsFeatures || (await isSameCode(repository, candidate.base, tip));
        return fits ? commitWork(session, { ...work, candidate }, tip) : { tip };
      });
      if (result && "kind" in result) return result;
      const rebased = result ? await rebase(session, candidate, result.tip) : candidate;
      if ("kind" in rebased) return rebased;
      candidate = rebased;
    }
  };
  return context.meter.offTheClock(() => services.landings(inTurn));
}

/** Gives nothing if the user committed at the same moment. */
async function commitWork(session: Session, work: Work, tip: string): Promise<Outcome | undefined> {
  const { id, job, services } = session;
  const { repository } = services;
  const { candidate, summary, lessons } = work;
  const project = readProject(repository.dir);
  const added = withAdditions(withDemotions(session, project.plan), work.added);
  const files = { ...candidate.files, ...added.checks };
  const message = commitMessage(session, job.title, summary);
  const code = { parent: tip, code: candidate.commit, message };
  const verified = candidate.complete
    ? await fingerprint(repository, await buildCommit(repository, { ...code, changes: files }))
    : undefined;
  const fields = { summary, lessons, added: added.ids, ...candidate.findings };
  const parked = { work, project, tip, added, fields, verified };
  if (job.review && candidate.commit) return park(session, parked, []);

  const outcome = job.feature ? "passed" : "done";
  const record = recordOf(session, project.records, { outcome, ...fields, verified, branch: job.waiting?.branch });
  const plan = flip(added.plan, job.feature?.id, true);
  const state = stateChanges(project, record, { plan, checks: job.feature ? [job.feature.id] : [] });
  const commit = await buildCommit(repository, { ...code, changes: { ...files, ...state }, session: id });
  const result = await advance(repository, tip, commit);
  if (result.kind === "moved") return undefined;
  if (result.kind === "overwrites") return park(session, parked, result.paths);

  if (verified) services.verified.add(verified);
  await dropKeptBranches(session, project);
  const what = job.feature
    ? `${job.feature.id} passes: ${oneLine(job.feature.description)}`
    : oneLine(`${job.title}: ${summary}`, 300);
  const more = added.ids.length > 0 ? ` Added ${added.ids.join(", ")}.` : "";
  return { kind: outcome, message: `${what} (${commit.slice(0, 8)})${more}`, commit };
}

/** The code of earlier attempts has served its purpose. */
async function dropKeptBranches({ id, job, services }: Session, { records }: Project): Promise<void> {
  const own = records.filter((record) => record.id === id || (job.feature && record.feature === job.feature.id));
  const branches = new Set([...own.map(({ branch }) => branch), job.waiting?.branch]);
  for (const branch of branches) if (branch) await dropBranch(services.repository, branch);
}
