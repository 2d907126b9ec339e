import { maskSecrets } from "../../platform/secrets.ts";
import { clip, oneLine, printable } from "../../platform/text.ts";
import { setPasses } from "../../project/plan/edit.ts";
import type { Plan } from "../../project/plan/plan.ts";
import type { SessionRecord } from "../../project/records.ts";
import { makeRecord } from "../../project/records.ts";
import { spendOf } from "../../trace/spend.ts";
import type { Session } from "../session.ts";

export type RecordFields = Partial<SessionRecord> & Pick<SessionRecord, "outcome">;

/** The session's record as of now, small and free of secrets. */
export function recordOf(session: Session, records: SessionRecord[], fields: RecordFields): SessionRecord {
  const { id, job, trace, secrets } = session;
  const spend = spendOf(trace.events);
  const safe = maskSecrets(fields, secrets);
  return makeRecord(records, {
    id,
    kind: job.waiting ? "decision" : job.kind,
    role: job.kind === "specialist" ? job.role : undefined,
    feature: job.feature?.id,
    wording: job.feature?.wording,
    started: new Date(trace.events[0]?.t ?? Date.now()).toISOString(),
    base: job.base,
    ...spend,
    cost_usd: Number(spend.cost_usd.toFixed(6)),
    demoted: fields.outcome === "interrupted" ? undefined : maskSecrets(job.demoted, secrets),
    rejections: trace.saved<string[]>("rejected")?.length,
    ...safe,
    summary: clip(safe.summary ?? "", 2000),
    lessons: safe.lessons?.slice(0, 10).map((lesson) => clip(lesson, 1000)),
    reflection: safe.reflection && clip(safe.reflection, 2500),
    question: safe.question && clip(safe.question, 2000),
    verdict: safe.verdict && { ...safe.verdict, reason: clip(safe.verdict.reason, 2000) },
  });
}

/** The plan with the features that the session found broken set to failing. */
export function withDemotions({ job }: Session, plan: Plan): Plan {
  return job.demoted.reduce((rest, { feature }) => flip(rest, feature, false), plan);
}

/** A person may have deleted the feature meanwhile. */
export function flip(plan: Plan, id: string | undefined, passes: boolean): Plan {
  return id !== undefined && plan.features.some((feature) => feature.id === id) ? setPasses(plan, id, passes) : plan;
}

/** The body is indented where it could pass for one of lha's trailers. */
export function commitMessage({ secrets }: Session, subject: string, body = ""): string {
  const text = printable(clip(body, 2000)).replace(/^Lha-/gm, " Lha-");
  return maskSecrets(`${oneLine(subject, 100)}\n\n${text}`.trim(), secrets);
}
