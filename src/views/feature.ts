import { type Coverage, coverageOf } from "../checks/coverage.ts";
import { describeStep } from "../checks/describe.ts";
import { readSuite, type Suite } from "../checks/suite.ts";
import type { Decided, Decision } from "../operations/steer/decisions.ts";
import { oneLine, plural } from "../platform/text.ts";
import type { Project } from "../project/project.ts";
import type { SessionRecord } from "../project/records.ts";
import { findUnfinished } from "../project/spending.ts";
import { type FeatureState, type FeatureStatus, findFeature, needsOf, type Status } from "../project/state.ts";
import { describeCost } from "../project/summary.ts";
import type { Spend } from "../trace/spend.ts";
import { attemptedCheck, demotionsOf, type Explanation, explain, spendOn } from "./explain.ts";
import { describeScore, type ExplainedStrength, explainStrength, strengthsOf } from "./strength.ts";
import { paragraphs } from "./terminal.ts";

/** All that is known of one feature. `lha feature show --json` prints it as it is. */
export interface FeatureDetails
  extends Pick<FeatureStatus, "id" | "category" | "description" | "state" | "steps" | "attempts" | "history">,
    Pick<Spend, "cost_usd" | "unpriced_tokens"> {
  depends_on: { id: string; state: FeatureState }[];
  why: Explanation;
  images: string[];
  /** In plain words: the stored check, or that of work which waits on a branch. */
  check: string[] | null;
  /** The check that the last attempt wrote, if that failed. */
  attempted_check: string[] | null;
  /** Each of `steps` with the expectations that cover it, if any expectation says what it covers. */
  coverage: Coverage[] | null;
  /** The steps that reviewers have added to the check, in plain words. */
  reviewer_checks: string[][];
  strength: ExplainedStrength | null;
  /** Of a journey: the session that stored it. */
  journey_of: string | null;
  /** Why it was found broken, while it waits for its repair. */
  broken: string | null;
  /** The evidence that its check is flaky. */
  flaky: string | null;
  /** The open question. */
  question: string | null;
  /** Where its work waits, or its last failed attempt is kept. */
  branch: string | null;
  /** The address of its open pull request. */
  pull_request: string | null;
  /** What a person has to do, with the command. */
  needs: string | null;
}

/** `waiting` is the suite on the branch where its work waits. */
export function featureDetails(
  project: Project,
  status: Status,
  feature: FeatureStatus,
  waiting?: Suite,
): FeatureDetails {
  const { id, category, description, state, steps, attempts, history, wait } = feature;
  const { cost_usd, unpriced_tokens } = spendOn(feature, findUnfinished(project));
  const suite = waiting ?? (project.checks.has(id) ? readSuite(project.dir) : undefined);
  const check = suite?.checks.get(id);
  const strength = waiting ? wait?.strength : strengthsOf(project.records).get(id);
  const demotion = demotionsOf(project.records).get(id);
  const dependencies = status.features.filter((other) => feature.depends_on.includes(other.id));
  return {
    id,
    category,
    description,
    state,
    why: explain(feature, demotion),
    steps,
    images: feature.images ?? [],
    depends_on: dependencies.map(({ id, state }) => ({ id, state })),
    attempts,
    cost_usd,
    unpriced_tokens,
    check: check?.steps.map(describeStep) ?? null,
    attempted_check: attemptedCheck(feature) ?? null,
    coverage: (suite && check && coverageOf(steps, check, suite.flows)) ?? null,
    reviewer_checks: check?.reviewer_checks?.map((added) => added.map(describeStep)) ?? [],
    strength: check && strength ? explainStrength(strength, check) : null,
    journey_of: project.records.findLast(({ journeys }) => journeys?.includes(id))?.id ?? null,
    broken: (feature.demoted && demotion?.reason) || null,
    flaky: feature.flaky?.evidence ?? null,
    question: wait?.question ?? null,
    branch: history.findLast(({ branch, outcome }) => branch || outcome === "passed")?.branch ?? null,
    pull_request: wait?.pull?.url ?? null,
    needs: needsOf([feature], undefined)[0]?.text ?? null,
    history,
  };
}

export function describeFeature(details: FeatureDetails): string {
  const { id, description, state, attempts, depends_on, check, coverage, strength, history, needs, why } = details;
  const spent =
    history.length > 0 || details.cost_usd > 0 ? `, ${plural(attempts, "attempt")}, ${describeCost(details)}` : "";
  const facts = labelled({
    State: state + spent,
    Category: details.category,
    Journey: details.journey_of && `stored by a specialist (lha trace ${details.journey_of})`,
    "Depends on": depends_on.map(({ id, state }) => `${id} (${state})`).join(", "),
    Pictures: details.images.join(", "),
    Flaky: details.flaky,
    Branch: details.branch,
  });
  return paragraphs([
    [`${id}: ${description}`, ...facts],
    [why.meaning, ...why.causes.map(({ label, text }) => `${label}: ${hang(text)}`)],
    section("Steps", numbered(coverage?.map(describeCoverage) ?? details.steps)),
    section("Check", check ? numbered(check) : [describeNoCheck(details)]),
    section("The check of the last attempt", numbered(details.attempted_check ?? [])),
    ...details.reviewer_checks.map((added) => section("Added to the check by a reviewer", numbered(added))),
    section(
      "Strength",
      strength ? [describeScore(strength), ...strength.survived.map(({ message }) => `- ${message}`)] : [],
    ),
    section("History", history.flatMap(describeRecord)),
    needs ? [needs] : [],
  ]);
}

/** What a person's decision changed, and what follows from it. */
export function describeDecision(decision: Decision, decided: Decided): string {
  const { before, after } = decided;
  const lines = [
    ...(decision.feature === undefined ? aboutProject(decided) : aboutFeature(decision.feature, decided)),
    before.stopped && !after.stopped && "The project is no longer stopped.",
    after.stopped && `The project is still stopped: ${after.stopped}. To go on, run: lha feature retry`,
  ];
  return `${lines.filter(Boolean).join("\n")}\n`;
}

function describeNoCheck({ state, question, branch }: FeatureDetails): string {
  if (state === "waiting" && !question) return `It is on ${branch}, which is not in this clone.`;
  return state === "claimed" ? "None yet, so the pass is a claim." : "None yet.";
}

function describeCoverage({ step, proofs }: Coverage): string {
  const lines =
    proofs.length > 0 ? proofs.map((proof) => `Proof: ${proof}`) : ["No proof: no expectation covers this step."];
  return [step.trimEnd(), ...lines].join("\n ");
}

function describeRecord(record: SessionRecord): string[] {
  const { id, kind, outcome, summary, verdict } = record;
  const session = kind === "decision" ? "" : `, ${describeCost(record)} (lha trace ${id})`;
  const details = labelled({
    Question: outcome === "asked" ? record.question : undefined,
    [outcome === "answered" ? "Answer" : "Summary"]: summary === record.question ? undefined : summary,
    Reviewer: verdict && `${verdict.approve ? "approved" : "refused"}: ${verdict.reason}`,
    Reflection: record.reflection,
    Added: record.added?.join(", "),
    Branch: record.branch,
    "Pull request": record.pull?.url,
  });
  const job = record.steadies ? " (repair of the flaky check)" : "";
  return [`${record.ended.slice(0, 16).replace("T", " ")} UTC  ${outcome}${job}${session}`, ...details.map(indent)];
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [title, ...lines.map(indent)] : [];
}

function labelled(facts: Record<string, string | null | undefined>): string[] {
  return Object.entries(facts).flatMap(([label, value]) => (value ? `${label}: ${hang(value)}` : []));
}

function numbered(lines: string[]): string[] {
  return lines.map((line, at) => `${at + 1}. ${hang(line)}`);
}

function indent(text: string): string {
  return `  ${hang(text)}`;
}

function hang(text: string): string {
  return text.trimEnd().replaceAll("\n", "\n  ");
}

function aboutProject({ changed, before }: Decided): string[] {
  if (!changed) return ["Nothing is blocked or stopped, so nothing was changed."];
  const freed = before.features
    .filter(({ state, staysFlaky }) => state === "blocked" || staysFlaky)
    .map(({ id }) => id);
  if (freed.length === 0) return ["Failed attempts no longer count."];
  return [`Unblocked ${plural(freed.length, "feature")}: ${oneLine(freed.join(", "))}`];
}

function aboutFeature(name: string, { changed, before, after }: Decided): (string | false | undefined)[] {
  const { id, state, flaky } = findFeature(after, name);
  if (!changed) return [`${id} is ${state}, and nothing was changed.`];
  const { wait } = findFeature(before, name);
  const open = state === "failing" || state === "claimed";
  const held = after.features.filter((other) => other.state === "failing" && other.depends_on.includes(id));
  return [
    open ? `${id} is open again: a later session takes it up.` : `${id} is ${state}.`,
    flaky && "Its check is flaky: a later session takes it up.",
    wait?.outcome === "waiting" && `Its verified work stays on ${wait.branch}, and lha will not land it.`,
    state === "skipped" &&
      held.length > 0 &&
      `These depend on it, and cannot start: ${oneLine(held.map(({ id }) => id).join(", "))}`,
  ];
}
