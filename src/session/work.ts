import { z } from "zod";
import { type Agent, askAgent, runAgent } from "../agent/agent.ts";
import { readSuite } from "../checks/suite.ts";
import { clip } from "../platform/text.ts";
import { SUITE_PATHS } from "../project/layout.ts";
import { readFilesAt } from "../repo/state.ts";
import { Draft, lockReviewerChecks } from "../tools/session/draft.ts";
import { partSchema } from "../tools/session/endings.ts";
import { parseSaved } from "../trace/read.ts";
import { type Ending, withCoder } from "./coder.ts";
import { offerFromFormat1, passedInFormat1 } from "./format-1.ts";
import { featureOf, type WorkJob } from "./job.ts";
import { type Failed, failedSchema, type Offer, offerSchema, type Session } from "./session.ts";
import { submitAdvised } from "./submit.ts";
import { baseOf, prepareWorkspace } from "./workspace.ts";

const REFLECT =
  "This attempt has failed. Call no tool. In under 150 words, tell the next attempt what went wrong, what you tried, and what to do differently.";

/** The value of the tool call that ended the conversation. */
const ENDING = {
  key: "result",
  schema: z.discriminatedUnion("kind", [
    offerSchema,
    failedSchema,
    passedInFormat1,
    z.object({ kind: z.literal("gave_up"), reason: z.string() }),
    z.object({ kind: z.literal("split"), parts: z.array(partSchema) }),
    z.object({ kind: z.literal("asked"), question: z.string() }),
  ]),
};

/** A candidate with its verdict, or why there is none. */
export type WorkResult = Offer | Failed | Extract<Ending, { kind: "split" | "asked" }>;

/** The session of a coder or a specialist: it works until the gate is passed. A resume goes on where it was. */
export async function work(job: WorkJob, session: Session): Promise<WorkResult> {
  const { repository, checkout, context } = session;
  const { trace } = context;
  const base = baseOf(job, trace) ?? job.base;
  await prepareWorkspace(job, session);
  // From the commit, since the model can change the workspace's copy of the checks.
  const draft = new Draft(trace, readSuite(await readFilesAt(repository, base, SUITE_PATHS)));
  const { id, reviewerChecks } = featureOf(job) ?? {};
  if (id && reviewerChecks && !draft.proposals.reviewed) lockReviewerChecks(trace, id, reviewerChecks);

  return withCoder(job, session, { base, draft }, async (agent) => {
    const outcome = await runAgent(agent, context);
    const advised = outcome.kind === "done" ? undefined : await submitAdvised(session);
    if (advised) return advised;
    if (outcome.kind === "said") return reflect(agent, session, "The model stopped without submitting.");
    const ending = outcome.kind === "done" ? parseSaved(trace.session, ENDING, outcome.value) : outcome;
    if (ending.kind === "failed") return reflect(agent, session, ending.reason);
    if (ending.kind === "gave_up")
      return { kind: "failed", reason: `Gave up: ${ending.reason}`, reflection: ending.reason };
    return ending.kind === "passed" ? offerFromFormat1(ending, job, draft, checkout, repository) : ending;
  });
}

/** An attempt that failed without saying why is asked to, if the limits allow. */
async function reflect(agent: Agent<Ending>, { context }: Session, reason: string): Promise<Failed> {
  const lastRejection = context.trace.events.findLast((event) => event.type === "gate_rule" && !event.ok);
  const evidence = lastRejection?.type === "gate_rule" ? `The gate's last rejection: ${lastRejection.detail}` : "";
  const thoughts = await askAgent(agent, context, REFLECT);
  const reflection = [reason, thoughts && clip(thoughts, 1200), clip(evidence, 900)].filter(Boolean).join("\n");
  return { kind: "failed", reason, reflection };
}
