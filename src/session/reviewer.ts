import { runAgent } from "../agent/agent.ts";
import type { Step } from "../checks/schema.ts";
import type { Evidence, Review } from "../gate/review.ts";
import { verdictTool } from "../tools/session/endings.ts";
import { toCheck } from "../tools/session/proposals.ts";
import { Toolbox } from "../tools/toolbox.ts";
import type { Trace } from "../trace/trace.ts";
import { writeReviewBrief } from "./brief/review-brief.ts";
import { REVIEWS } from "./checkpoints.ts";
import { featureOf, type Job } from "./job.ts";
import { roleFault, toolsOf, writes } from "./roles.ts";
import type { Session } from "./session.ts";

/** Rule 5: a conversation with a fresh context looks at the work in the gate's checkout. No verdict is no approval. */
export function reviewer(
  job: Job,
  call: string,
  { repository, files, roles, memory, context }: Pick<Session, "repository" | "files" | "roles" | "memory" | "context">,
): Review {
  const { trace } = context;
  return async (evidence) => {
    const role = roles.read("reviewer");
    if (writes(role)) throw roleFault(role.file, "tools: the reviewer may not write or run commands");
    const { sandbox, environment } = evidence;
    const toolbox = new Toolbox({ sandbox, root: sandbox.area.tree, memory, environment: () => environment });
    const { signal = context.stop.now } = environment;
    const id = conversationAbout(`${call} ${evidence.fingerprints.candidate}`, trace);
    // Also for a resumed conversation, whose brief names a file that is written with it.
    const brief = await writeReviewBrief(job, evidence, { repository, files, roles, trace });
    const outcome = await runAgent(
      {
        ...roles.agentOf(role),
        id,
        parent: "main",
        tools: toolsOf(role, toolbox, { verdict: () => verdictTool((steps) => readSteps(steps, job, evidence)) }),
        brief: async () => brief,
        finishWith: "Call verdict.",
      },
      {
        ...context,
        host: context.host && { ...context.host, sandbox },
        meter: context.meter.forReviewer(id),
        stop: { ...context.stop, now: signal },
      },
    )
      .catch((error: unknown) => {
        if (signal.aborted && !context.stop.now.aborted && !context.stop.soon.aborted)
          trace.emit({
            type: "agent_finished",
            agent: id,
            outcome: "cancelled",
            reason: "The work failed another rule.",
          });
        throw error;
      })
      .finally(() => toolbox.close());
    if (outcome.kind === "done") {
      const { approve, reason, check } = outcome.value;
      return { ok: approve === true, detail: reason, steps: check };
    }
    return { ok: false, detail: `The reviewer gave no verdict. ${outcome.kind === "failed" ? outcome.reason : ""}` };
  };
}

function readSteps(steps: unknown, job: Job, { after }: Evidence): Step[] {
  const feature = featureOf(job);
  if (!feature) throw new Error("This work has no feature to keep a check with. Give your verdict without one.");
  return toCheck({ steps }, after.suite.flows, feature.steps).steps;
}

/** A resumed `submit` finds its reviewer's conversation again, but only if the files are still the same. */
function conversationAbout(subject: string, trace: Trace): string {
  const reviews = trace.saved(REVIEWS) ?? [];
  if (reviews.includes(subject)) return `reviewer-${reviews.indexOf(subject) + 1}`;
  trace.save(REVIEWS, [...reviews, subject]);
  return `reviewer-${reviews.length + 1}`;
}
