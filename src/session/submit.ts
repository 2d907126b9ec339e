import type { ToolResult } from "../agent/tool.ts";
import type { Candidate } from "../gate/candidate.ts";
import { describeRejection, imageOf } from "../gate/verdict.ts";
import { copyCommit } from "../workspace/clone.ts";
import { ADVISED, countRejection, settleAdvice } from "./checkpoints.ts";
import { type Failed, type Offer, offerOf, type Session } from "./session.ts";

const ADVICE = {
  lead: "Not reviewed yet, and not rejected: the work meets the rules so far. lha has sabotaged the check and measured the code:",
  end: "Act on what shows a real gap: strengthen the check, or mend the code. Honest work has such findings too, and may stay as it is. Then submit again, which goes to the reviewer.",
};

/** The result of `submit`: the end of the work, a rejection with its evidence, or once in a session, advice. */
export async function submit(
  candidate: Candidate,
  call: string,
  { gate, context: { trace }, config }: Pick<Session, "gate" | "context" | "config">,
): Promise<ToolResult<Offer | Failed>> {
  settleAdvice(trace);
  const verdict = await gate.judge(candidate, call, (trace.saved(ADVISED)?.call ?? call) === call);
  const accepted = verdict.deferred ? "So far, so good. The old checks are replayed next." : "The gate is passed.";
  if (verdict.passed) return { text: accepted, value: offerOf(candidate, verdict) };
  if (verdict.advice) {
    trace.save(ADVISED, { call, pending: candidate });
    return { text: [ADVICE.lead, ...verdict.advice.map((line) => `- ${line}`), "", ADVICE.end].join("\n") };
  }

  const { isLast, text } = countRejection(trace, call, config.limits.rejections);
  return {
    error: true,
    text: `Rejected. ${describeRejection(verdict)}\n\n${text}`,
    images: verdict.rules.at(-1)?.screenshots?.map(imageOf),
    value: isLast ? { kind: "failed", reason: text } : undefined,
  };
}

/** Advice must cost no work. If a session ends before it submits again, what it did submit goes on to the reviewer. */
export async function submitAdvised({ gate, context, repository, checkout }: Session): Promise<Offer | undefined> {
  const { call, pending } = context.trace.saved(ADVISED) ?? {};
  if (!pending || call === undefined) return undefined;
  await copyCommit(repository, checkout.repo, pending.commit);
  const verdict = await gate.judge(pending, call);
  return verdict.passed ? offerOf(pending, verdict) : undefined;
}
