import { runAgent } from "../../agent/agent.ts";
import type { CheckEnvironment } from "../../checks/play/turn.ts";
import { git } from "../../platform/git.ts";
import { readRole, roleFault } from "../../session/roles.ts";
import { verdictTool } from "../../tools/session/verdict.ts";
import { Toolbox } from "../../tools/toolbox.ts";
import { type Evidence, writeReviewBrief } from "../brief/review-brief.ts";
import { cast, equip, writes } from "../equip.ts";
import type { Session } from "../session.ts";
import type { Ruling } from "./ruling.ts";

/** Rule 5: a reviewer with a fresh context looks at the work in the gate's checkout. No verdict is no approval. */
export async function review(session: Session, evidence: Evidence, stage: CheckEnvironment): Promise<Ruling> {
  const { services, workspace, context } = session;
  const role = readRole(services.repository.dir, "reviewer");
  if (writes(role)) throw roleFault(role.file, "tools: the reviewer may not write or run commands");
  const { sandbox, repo } = workspace.gate;
  const toolbox = new Toolbox({ sandbox, root: repo.dir, memory: services.memory, environment: () => stage });
  try {
    const outcome = await runAgent(
      {
        ...cast(session, role),
        id: await reviewerId(session, evidence),
        parent: "main",
        tools: equip(role, toolbox, { verdict: () => verdictTool }),
        brief: () => writeReviewBrief(session, evidence),
        finishWith: "Call verdict.",
      },
      context,
    );
    if (outcome.kind === "done") return { ok: outcome.value.approve, detail: outcome.value.reason };
    return { ok: false, detail: `The reviewer gave no verdict. ${outcome.kind === "failed" ? outcome.reason : ""}` };
  } finally {
    await toolbox.close();
  }
}

/** A resumed `submit` finds its reviewer's conversation again, but only if the files are still the same. */
async function reviewerId({ trace }: Session, { entry, snapshot }: Evidence): Promise<string> {
  const key = `${entry.id} ${await git(snapshot.checkout.repo, ["rev-parse", `${snapshot.commit}^{tree}`])}`;
  const reviews = trace.saved<string[]>("reviews") ?? [];
  if (reviews.includes(key)) return `reviewer-${reviews.indexOf(key) + 1}`;
  trace.save("reviews", [...reviews, key]);
  return `reviewer-${reviews.length + 1}`;
}
