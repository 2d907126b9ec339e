import { RULES } from "../gate/verdict.ts";
import { plural } from "../platform/text.ts";
import type { Demotion, SessionRecord } from "../project/records.ts";
import { Spending, type UnfinishedSession } from "../project/spending.ts";
import type { FeatureState, FeatureStatus } from "../project/state.ts";
import type { Spend } from "../trace/spend.ts";

/** Why a feature is in its state. The terminal and the page both tell it from this. */
export interface Explanation {
  /** Tells the kinds of `failing` apart. */
  remark?: "broken" | "reopened" | "not tried yet";
  meaning: string;
  /** What keeps it from passing, the latest first. */
  causes: Cause[];
}

export interface Cause {
  label: string;
  text: string;
  when: string;
  /** It is a program's output, and no sentence. */
  isOutput?: boolean;
}

export type DatedDemotion = Demotion & { when: string; seq: number };

export const MEANINGS: Record<FeatureState, string> = {
  passing: "lha has seen its check pass",
  claimed: "the plan says that it passes, but lha has not seen that",
  waiting: "for a review or an answer",
  blocked: "too many attempts have failed",
  skipped: "a person has left it out",
  failing: "not built yet, or broken",
};

const REOPENINGS: Partial<Record<SessionRecord["outcome"], string>> = {
  undone: "Undone",
  changed: "A change was asked for",
  rejected: "Turned down",
  conflict: "It could not land",
};

export function explain(feature: FeatureStatus, demotion: DatedDemotion | undefined): Explanation {
  const { state, wait, history } = feature;
  if (state === "passing") return { meaning: "lha has seen its check pass, and its work has landed.", causes: [] };
  if (wait) return { meaning: describeWait(wait), causes: [] };
  const lastPass = history.findLastIndex(({ outcome }) => outcome === "passed");
  const recent = history.slice(lastPass + 1);
  if (state === "skipped") {
    const skip = recent.findLast(({ outcome }) => outcome === "skipped");
    const causes = skip?.summary ? [{ label: "Skipped", text: skip.summary, when: skip.ended }] : [];
    return { meaning: "It is left out until a person retries it.", causes };
  }

  const failure = recent.findLast(({ outcome }) => outcome === "failed");
  const reopening = recent.findLast(({ outcome }) => REOPENINGS[outcome]);
  const broken = demotion && demotion.seq > (history[lastPass]?.seq ?? 0) ? demotion : undefined;
  const causes = recent
    .toReversed()
    .flatMap((record) => (record === failure || record === reopening ? causesIn(record) : []));
  if (broken) causes.push(...causesOfBreak(broken));
  const failed = plural(feature.failures, "attempt");
  if (state === "blocked")
    return { meaning: `${failed} failed, which is the limit, so it waits for a person.`, causes };
  if (state === "claimed")
    return { meaning: "The plan says that it passes, but lha has not seen that. A session will check it.", causes };
  if (feature.demoted) return { remark: "broken", meaning: "It worked before, and its check fails now.", causes };
  if (feature.failures > 0) return { meaning: `It is not built yet: ${failed} failed.`, causes };
  if (reopening || lastPass >= 0) return { remark: "reopened", meaning: "It was built, and is open again.", causes };
  if (history.some(({ kind }) => kind !== "decision")) return { meaning: "Work on it has begun.", causes };
  return { remark: "not tried yet", meaning: "No session has finished an attempt at it yet.", causes };
}

/** In plain words, the check that a failed attempt wrote and that was never stored, if no work has passed since. */
export function attemptedCheck({ history }: FeatureStatus): string[] | undefined {
  return history.findLast(({ outcome }) => ["failed", "passed", "waiting"].includes(outcome))?.check;
}

/** By feature, the last time that it was found broken. That may be in the record of a session on another. */
export function demotionsOf(records: readonly SessionRecord[]): Map<string, DatedDemotion> {
  return new Map(
    records.flatMap(({ demoted = [], started, seq }) =>
      demoted.map((one) => [one.feature, { ...one, when: started, seq }]),
    ),
  );
}

/** With what its running or interrupted session has spent beyond any record. */
export function spendOn({ id, history }: FeatureStatus, unfinished: readonly UnfinishedSession[]): Spend {
  const spending = new Spending();
  spending.countRecords(history);
  for (const session of unfinished) if (session.feature === id) spending.count(session.id, session.spend);
  return spending.total();
}

function describeWait({ outcome, approved, waits_for }: NonNullable<FeatureStatus["wait"]>): string {
  if (outcome === "asked") return "Its coder has a question, and waits for the answer.";
  const obstacle = approved
    ? "It is approved, and lands next."
    : waits_for === "edits"
      ? "It would overwrite uncommitted edits."
      : "It waits for a person's review.";
  return `Its work has passed the gate, and has not landed yet. ${obstacle}`;
}

function causesIn({ outcome, objection, reflection, summary, ended: when }: SessionRecord): Cause[] {
  if (outcome !== "failed")
    return [{ label: REOPENINGS[outcome] ?? "", text: summary || "No reason was given.", when }];
  const attempt = { label: "The last attempt", text: reflection ?? summary, when };
  if (!objection) return [attempt];
  const isVeto = objection.rule === RULES[5];
  const label = isVeto ? "The reviewer did not agree" : `Not met: ${objection.rule}`;
  // A reflection ends by quoting the objection, for the next coder.
  const text = attempt.text.replace(/\nThe gate's last rejection: .*/s, "");
  return [
    { label, text: objection.detail, when, isOutput: !isVeto },
    { ...attempt, text },
  ];
}

function causesOfBreak({ reason, commits, when }: DatedDemotion): Cause[] {
  const broken = { label: "Broken", text: reason, when, isOutput: true };
  return commits.length > 0
    ? [broken, { ...broken, label: "Commits since it passed", text: commits.join("\n") }]
    : [broken];
}
