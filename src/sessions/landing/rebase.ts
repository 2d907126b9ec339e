import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { readSuite } from "../../checks/suite.ts";
import { changedPaths } from "../../platform/git.ts";
import { checkPath } from "../../project/layout.ts";
import { copyCommit } from "../../workspace/clone.ts";
import { type Candidate, takeSnapshot } from "../gate/candidate.ts";
import type { GateResult } from "../gate/gate.ts";
import { prove } from "../gate/prove.ts";
import { asGate, rule } from "../gate/ruling.ts";
import { isSound } from "../gate/soundness.ts";
import type { Session } from "../session.ts";
import type { Conflict } from "./land.ts";

/** Moves a candidate onto `tip`, and holds it to rules 2 to 4 there. */
export async function rebase(session: Session, candidate: Candidate, tip: string): Promise<Candidate | Conflict> {
  const { repository } = session.services;
  const { gate } = session.workspace;
  const conflict = (reason: string): Conflict => ({ kind: "moved", tip, commit: candidate.commit, reason });
  session.emit({ type: "phase", name: "The branch has moved: rebasing" });

  await gate.reset(tip, repository);
  const marked = candidate.commit ? await gate.apply(candidate.commit, repository) : [];
  if (marked.length > 0) return conflict(`These files have merge conflicts, marked with <<<<<<<: ${marked.join(", ")}`);
  const changed = await changedPaths(repository, candidate.base, tip);
  const clashes = changed.filter((path) => path in candidate.files);
  if (clashes.length > 0) return conflict(`Your proposals would replace newer versions of: ${clashes.join(", ")}`);

  const snapshot = await takeSnapshot(gate, tip);
  await copyCommit(gate.repo, repository, snapshot.commit);
  for (const [path, text] of Object.entries(candidate.files)) {
    mkdirSync(dirname(join(gate.dir, path)), { recursive: true });
    writeFileSync(join(gate.dir, path), text ?? "");
  }
  const suite = readSuite(gate.dir);
  const rewritten = [...suite.checks.keys()].filter((id) => checkPath(id) in candidate.files);

  const result = await asGate(session, async (): Promise<GateResult> => {
    const sound = await rule(session, 4, () => isSound(session, snapshot, "code"));
    if (!sound.ok) return { ...sound, ok: false };
    return prove(session, { base: tip, snapshot, suite, rewritten }, async ({ complete }) => ({
      ok: true,
      candidate: { ...candidate, base: tip, commit: snapshot.commit, complete },
    }));
  });
  return result.ok ? result.candidate : conflict(result.detail);
}
