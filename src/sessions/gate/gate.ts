import { checkProblem } from "../../checks/suite.ts";
import type { Role } from "../../session/roles.ts";
import type { Draft } from "../../tools/session/draft.ts";
import { copyCommit } from "../../workspace/clone.ts";
import type { Session } from "../session.ts";
import { amendmentsOf } from "./amendments.ts";
import { type Candidate, takeSnapshot } from "./candidate.ts";
import { END_OF_CHECK, failsOnBase } from "./own-check.ts";
import { type Claim, type Proof, prove, type Refusal } from "./prove.ts";
import { review } from "./review.ts";
import { asGate, rule } from "./ruling.ts";
import { isSound } from "./soundness.ts";
import { timeChange } from "./timing.ts";

export type GateResult = { ok: true; candidate: Candidate } | Refusal;

/** The workspace's files and a draft, put forward by a role. `id` is that of the `submit` call. */
export interface Entry {
  id: string;
  base: string;
  role: Role;
  draft: Draft;
  summary: string;
}

const IF_ALREADY_BUILT =
  "Assert what your change adds. If the feature truly worked before, call set_check again with already_built: true.";

/** The five rules, the cheapest first. The first that is not met ends the run. */
export function runGate(session: Session, entry: Entry): Promise<GateResult> {
  return asGate(session, async (): Promise<GateResult> => {
    const { job, workspace, services } = session;
    const { base, draft } = entry;
    const snapshot = await takeSnapshot(workspace.work, base);
    const sound = await rule(session, 4, () => isSound(session, snapshot, entry.role.changes));
    if (!sound.ok) return { ...sound, ok: false };

    const candidate = { base, commit: snapshot.commit, files: draft.files, complete: false, findings: {} };
    const idle = job.kind === "specialist" && snapshot.changes.length + Object.keys(draft.files).length === 0;
    if (idle) return { ok: true, candidate: { ...candidate, commit: undefined } };
    await copyCommit(workspace.work.repo, services.repository, snapshot.commit);

    const { suite } = draft;
    const check = job.feature && suite.checks.get(job.feature.id);
    const problem = check && checkProblem(check, suite.flows);
    if (problem) return { ok: false, detail: `The check is not valid: ${problem}` };
    if (check && job.kind === "feature" && !isAlreadyBuilt(session, draft)) {
      const isNew = await rule(session, 1, () => failsOnBase(session, base, check, suite.flows));
      if (!isNew.ok) return { ok: false, detail: `${isNew.detail}\n${IF_ALREADY_BUILT}` };
    }

    const timing = entry.role.tools.includes("time_check") ? await timeChange(session, entry, snapshot) : undefined;
    const claim: Claim = { base, snapshot, suite, rewritten: Object.keys(draft.proposals.checks) };
    return prove(session, claim, async (proof, trial): Promise<GateResult> => {
      const amendments = amendmentsOf(draft).map(({ target, reason }) => ({ target, reason }));
      const passed = { ...candidate, complete: proof.complete, findings: { amendments, timing } };
      if (!needsReviewer(session, draft, proof)) return { ok: true, candidate: passed };
      const evidence = { entry, snapshot, proof, timing, alreadyBuilt: isAlreadyBuilt(session, draft) };
      const { ok, detail } = await rule(session, 5, () => review(session, evidence, trial.stage));
      const findings = { ...passed.findings, verdict: { approve: ok, reason: detail } };
      return ok ? { ok, candidate: { ...passed, findings } } : { ok, detail };
    });
  });
}

function isAlreadyBuilt({ job }: Session, draft: Draft): boolean {
  return draft.proposals.alreadyBuilt || job.feature?.claimed === true;
}

function needsReviewer(session: Session, draft: Draft, proof: Proof): boolean {
  const { config, job } = session;
  const unusual = isAlreadyBuilt(session, draft) || amendmentsOf(draft).length > 0 || !job.feature;
  const hasClaimToJudge = proof.looks.some(({ claim }) => claim !== END_OF_CHECK);
  return config.reviewer === "always" || unusual || hasClaimToJudge;
}
