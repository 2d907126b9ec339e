import { z } from "zod";
import { makeCandidate } from "../gate/candidate.ts";
import type { Repo } from "../platform/git.ts";
import { STATE_PATHS } from "../project/layout.ts";
import type { Draft } from "../tools/session/draft.ts";
import { setupSchema } from "../tools/session/endings.ts";
import type { Checkout } from "../workspace/checkout.ts";
import { featureOf, type PlanningJob, type WorkJob } from "./job.ts";
import type { Offer } from "./session.ts";

// A session of format 1 that was stopped between its gate and its landing has a commit with no checks, and no verdict.

export const passedInFormat1 = z.object({
  kind: z.literal("passed"),
  summary: z.string(),
  lessons: z.array(z.string()),
  candidate: z.object({
    base: z.string(),
    commit: z.string().optional(),
    findings: z.object({ verdict: z.object({ reason: z.string() }).optional() }),
  }),
});

export const plannedInFormat1 = z.object({
  kind: z.literal("planned"),
  setup: setupSchema,
  commit: z.string().optional(),
});

/** The gate judges it again, but the reviewer's approval stands and is not paid for twice. */
export async function offerFromFormat1(
  { summary, lessons, candidate: { base, commit: code, findings } }: z.infer<typeof passedInFormat1>,
  job: WorkJob,
  draft: Draft,
  checkout: Checkout,
  repository: Repo,
): Promise<Offer> {
  await checkout.reset(base, repository);
  if (code) await checkout.apply(code, repository);
  const { commit } = await checkout.snapshot(base, STATE_PATHS, draft.files);
  const { reasons, added } = draft.proposals;
  const feature = featureOf(job)?.id;
  const met = (rule: 1 | 5, detail: string) => ({ rule, ok: true, detail, ms: 0 });
  return {
    kind: "offered",
    candidate: makeCandidate({ kind: job.kind, feature, base, commit, summary, lessons, reasons, added }),
    earlier: [met(1, "As at the submission."), ...(findings.verdict ? [met(5, findings.verdict.reason)] : [])],
  };
}

export function skeletonFromFormat1(
  { setup, commit = "" }: z.infer<typeof plannedInFormat1>,
  job: PlanningJob,
  draft: Draft,
): Offer {
  const { added } = draft.proposals;
  return {
    kind: "offered",
    candidate: makeCandidate({ kind: "init", base: job.base, commit, summary: "", setup, added }),
  };
}
